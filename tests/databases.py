"""Databases of both kinds. A test that takes `address` runs on each, PostgreSQL as `cluster`."""

import shutil
from contextlib import closing

import pytest

from spamloop import Filter
from spamloop.clock import ManualClock
from spamloop.datasets.corpus import builtin_corpus
from spamloop.storage.copy import copy_installation
from spamloop.storage.database import Database
from tests.servers import Postgres


def copy(source, target):
    with closing(Database(source, create=False)) as old, closing(Database(target)) as new:
        return copy_installation(old, new, lambda done, total: None)


@pytest.fixture(scope="session")
def postgres():
    with Postgres(fsync=False) as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.cluster)])
def empty_address(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "spamloop.db")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="session")
def trained_file(tmp_path_factory):
    """One model and no traffic. Copy it before changing it."""
    corpus, file = builtin_corpus(), tmp_path_factory.mktemp("trained") / "trained.db"
    with Filter.open(file, clock=ManualClock()) as spam_filter:
        spam_filter.train(corpus.texts[::12], corpus.labels[::12])
    return file


@pytest.fixture
def address(empty_address, trained_file):
    if "://" in empty_address:
        copy(trained_file, empty_address)
    else:
        shutil.copy(trained_file, empty_address)
    return empty_address


@pytest.fixture
def postgres_address(postgres, trained_file):
    address = postgres.new_database()
    copy(trained_file, address)
    return address
