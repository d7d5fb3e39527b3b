"""Headless Chromium for tests of pages: the `browser` and `page` fixtures."""

import os
import shutil

import pytest


# Playwright runs an event loop in this thread, which would break later tests that use asyncio.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import Error, sync_playwright

    installed = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        try:
            chromium = playwright.chromium.launch(executable_path=installed)
        except Error as error:
            give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            give_up(
                "no Chromium: install it, or run `playwright install chromium` "
                f"({error.message.splitlines()[0]})"
            )
        yield chromium
        chromium.close()


@pytest.fixture(scope="module")
def _window(browser):
    """Shared, since opening one costs more than most tests. The blank tab keeps it open."""
    with browser.new_context() as context:
        context.set_default_timeout(15_000)
        context.new_page()
        yield context


@pytest.fixture
def page(_window):
    """A fresh tab, with no cookies. The test fails if a script on it throws."""
    errors = []
    _window.clear_cookies()
    with _window.new_page() as tab:
        tab.on("pageerror", lambda error: errors.append(error.message))
        yield tab
    assert not errors
