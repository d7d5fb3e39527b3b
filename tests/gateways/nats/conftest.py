import itertools
from contextlib import ExitStack

import pytest

from tests.jetstream import Gateway, WorkerProcess
from tests.servers import Nats

_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def broker():
    with Nats() as server:
        yield server


@pytest.fixture
def gateway(broker):
    return Gateway(broker, f"test{next(_numbers)}")


@pytest.fixture
def start_worker(gateway, postgres_address, tmp_path):
    def start(settings="", *options):
        config = tmp_path / f"{next(_numbers)}.toml"
        config.write_text(settings)
        worker = WorkerProcess(gateway.url, postgres_address, "--config", config, *options)
        return workers.enter_context(worker)

    with ExitStack() as workers:
        yield start
