import shutil

import pytest
from playwright.sync_api import sync_playwright

# No name resolves, and the tests' servers are reached by their loopback address.
NO_NETWORK = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("install Chromium, so that `chromium` is on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=NO_NETWORK) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A new tab. `page.faults` gathers console errors, exceptions, dialogs and failed requests."""
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.faults = faults = []
        page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("requestfailed", lambda request: faults.append(request.url))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield page
