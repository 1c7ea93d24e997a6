import os
import shutil
from contextlib import contextmanager

import pytest
lazy from playwright.sync_api import sync_playwright

from studies.browser import QUIET


@pytest.fixture(scope="session")
def program():
    """Finds a program on PATH. Without it a test is skipped, or in CI fails."""

    def find(name):
        return shutil.which(name) or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no {name} on PATH")

    return find


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def _visitor(browser):
    """Opens a file. The test fails if the page logs anything, throws or makes a request."""
    context, faults = browser.new_context(offline=True), []
    context.set_default_timeout(20_000)

    def open_page(path, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda r: r.url == path.as_uri() or r.url.startswith("blob:") or faults.append(r.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert faults == []


@pytest.fixture
def visit(browser):
    with _visitor(browser) as open_page:
        yield open_page


@pytest.fixture(scope="module")
def visit_once(browser):
    """For a page that a module's tests share."""
    with _visitor(browser) as open_page:
        yield open_page
