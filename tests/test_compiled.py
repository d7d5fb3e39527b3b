"""Faults of the disk cache, with a kernel small enough to compile again and again."""

import errno
import importlib
import os
import sys

import numba
import pytest

from spamloop import compiled

SOURCE = """
from spamloop.compiled import kernel

@kernel
def halved(number):
    if number < 0:
        raise ValueError("negative")
    return number // 2
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Loads the kernel as a new process would, and says whether it had to be compiled."""
    (tmp_path / "small.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(compiled.waiting, "told", True)

    def compilations():
        sys.modules.pop("small", None)
        halved = importlib.import_module("small").halved
        with numba.core.event.install_recorder("numba:compile") as recorder:
            assert [halved(84), halved(7)] == [42, 3]
            with pytest.raises(ValueError, match="negative"):
                halved(-1)
        begun = (each.data["dispatcher"] for _, each in recorder.buffer if each.is_start)
        return sum(each.__name__ == "halved" for each in begun)

    return compilations


def zeroed_within(content):
    return content[:500] + bytes(500) + content[1000:]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[:99], zeroed_within])
def test_a_damaged_cache_costs_one_compilation_and_is_mended(start, tmp_path, suffix, damage):
    assert start() == 1
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [start(), start()] == [1, 0]


def fail_with(code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.mark.parametrize("damaged", [False, True])
def test_a_full_disk_costs_a_compilation_at_each_start(start, tmp_path, monkeypatch, damaged):
    if damaged:
        start()
        next(tmp_path.rglob("*.nbi")).write_bytes(b"junk")
    monkeypatch.setattr(os, "replace", fail_with(errno.ENOSPC))
    assert [start(), start()] == [1, 1]


def test_an_index_that_can_be_neither_read_nor_removed_is_done_without(start, tmp_path):
    start()
    (index,) = tmp_path.rglob("*.nbi")
    index.unlink()
    index.mkdir()
    assert start() == 1
