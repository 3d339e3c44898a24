import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page logs anything, or asks for any other address."""
    trouble = []
    context = browser.new_context()

    def open_page(path, width=1100):
        address = Path(path).resolve().as_uri()
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, trouble.append)
        page.on(
            "request",
            lambda ask: (
                ask.url == address or ask.url.startswith("data:") or trouble.append(ask.url)
            ),
        )
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert trouble == []
