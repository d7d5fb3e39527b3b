import subprocess
import sys

import pytest

from spamloop.errors import InputError
from tests.files.bombs import BOMBS, ROW, workbook

# A process of its own, so that its peak of memory is the reader's alone.
READ = """
import re, sys
from pathlib import Path
from spamloop.errors import InputError
from spamloop.files import read_messages
for name in sys.argv[1:]:
    try:
        print(name, "gave", len(next(read_messages(name))))
    except InputError as error:
        print(error)
print(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_small_files_that_unpack_too_far_are_refused_before_any_message(files, request):
    paths = [files.write(name, make()) for name, make in BOMBS.items()]
    command = [sys.executable, "-c", READ, *paths]
    done = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, check=True)
    *refusals, peak_kb = done.stdout.decode().splitlines()
    assert len(refusals) == len(BOMBS)
    for refusal in refusals:
        assert "the limit" in refusal
    assert int(peak_kb) < 400_000


def test_a_workbook_may_share_a_string_within_the_limit(files):
    assert files.texts("a.xlsx", workbook(ROW * 3, shared="hi you")) == ["hi you"] * 3


def test_styles_have_a_limit_of_their_own_in_a_larger_workbook(files):
    styles = "".join(f'<xf numFmtId="{n}"/>' for n in range(200_001))
    with pytest.raises(InputError, match="styles are over the limit"):
        files.texts("a.xlsx", workbook(ROW, styles=styles))
