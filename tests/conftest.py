import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.browser", "tests.databases", "tests.texts"]

ROOT = Path(__file__).parent.parent

os.environ["SPAMLOOP_OFFLINE"] = "1"
# Workers share the cores, and idle BLAS threads spin.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("SPAMLOOP_DB", None)
os.environ.pop("SPAMLOOP_NOTIFY", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the kill tests at full length")


@pytest.fixture(scope="session", autouse=True)
def fits_are_kept():
    """Many tests train on the same few files."""
    from spamloop.retrain import candidate

    candidate.KEPT_FITS = 24


@pytest.fixture
def long_run(request):
    return request.config.getoption("--long")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real corpora, which is never committed."""
    for folder in (ROOT / "data", ROOT.parent / "shared" / "data"):
        if (folder / "SMSSpamCollection").is_file() and (folder / "youtube").is_dir():
            return folder
    missing = "the real corpora are in neither data/ nor ../shared/data"
    assert os.environ.get("CI") != "true", missing
    pytest.skip(missing)
