"""The examples in the docs run, their links lead somewhere, and the wheel is whole."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from spamloop import Filter

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_readme_runs_as_written(tmp_path):
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, input="", capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    (session,) = blocks(ROOT / "README.md", "console")
    printed = [run("sh", "-c", line.removeprefix("$ ")) for line in session.splitlines()]
    assert printed[0].startswith(("spam", "review"))
    assert "often abused ending" in printed[0]
    assert '"route": "inbox"' in printed[1]
    assert (tmp_path / "report.html").is_file()
    (example,) = blocks(ROOT / "README.md", "python")
    assert re.match(
        r"m1 (inbox|review|spam) [\d.]+ The model.*\n.*1 spam", run(sys.executable, "-c", example)
    )


def test_the_library_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(blocks(ROOT / "docs" / "library.md", "python")[0], {})
    assert "read as" in capsys.readouterr().out


def test_every_public_method_is_documented():
    manual = (ROOT / "docs" / "library.md").read_text(encoding="utf-8")
    methods = [name for name in vars(Filter) if name[0] != "_" and callable(getattr(Filter, name))]
    assert [name for name in methods if f"{name}(" not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.is_file(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if name.startswith("spamloop/")}
    files = (path for path in (ROOT / "spamloop").rglob("*") if path.is_file())
    assert packed == {
        path.relative_to(ROOT).as_posix() for path in files if "__pycache__" not in path.parts
    }
