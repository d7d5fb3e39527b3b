import resource
from contextlib import contextmanager

import pytest

from spamloop.atomic import replacing
from spamloop.files.export import write_export


@contextmanager
def room_for(size):
    """Writing past `size` bytes fails, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".json", ".xlsx"])
def test_a_full_disk_leaves_the_old_export_and_no_half_one(tmp_path, suffix):
    old, new = tmp_path / f"old{suffix}", tmp_path / f"new{suffix}"
    old.write_text("labels")
    for path in (old, new):
        with pytest.raises(OSError, match=path.name), room_for(2000):
            write_export(path, ["text"], [["x" * 3000]])
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "labels")


def test_a_replaced_file_keeps_its_permissions_and_its_link(tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.touch(0o600)
    link.symlink_to(file)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (link.is_symlink(), file.read_text()) == (True, "new")
    assert file.stat().st_mode & 0o777 == 0o600
