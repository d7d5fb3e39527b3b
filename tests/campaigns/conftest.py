from tests.storage.conftest import clock, f, holding, opened  # noqa: F401
