import re

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks import browser

expect.set_options(timeout=30_000)
SPACE_HEADER = re.compile(r"https://(huggingface\.co/api/|fonts\.googleapis\.com/)")
"""What Gradio's own page asks for on a Space, to draw the Space's header."""


class App:
    """`python app.py` in a process of its own."""

    def __init__(self, home):
        self.home, self.port, self.process = home, browser.free_port(), None

    def start(self, *arguments, **variables):
        self.process, self.url = browser.start_app(*arguments, port=self.port, home=self.home, **variables)
        return self.url

    def address_of(self, folder):
        from spectro.store import recent

        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SPECTRO_HOME", str(self.home))
            return f"http://127.0.0.1:{self.port}/?project={recent.remember(folder)}"

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.communicate(timeout=30)


@pytest.fixture(scope="module")
def app(tmp_path_factory, encoders):
    running = App(tmp_path_factory.mktemp("home"))
    running.start()
    yield running
    running.stop()


@pytest.fixture
def own_app(tmp_path):
    idle = App(tmp_path / "home")
    yield idle
    idle.stop()


@pytest.fixture(scope="package")
def chromium():
    with sync_playwright() as playwright:
        yield browser.chromium(playwright)


@pytest.fixture
def new_page(chromium):
    """Each is another person's browser. A script error fails the test, and so does asking another host for anything."""
    faults, contexts = [], []

    def note(request, *, https):
        if "//127.0.0.1:" not in request.url and request.url.startswith("http"):
            faults.extend([request.url] * (not https or not SPACE_HEADER.match(request.url)))

    def opened(*, https=False):
        # A Space's front door adds this header, which the relay before a test's Space cannot.
        options = {"ignore_https_errors": True, "extra_http_headers": {"X-Forwarded-Proto": "https"}} if https else {}
        contexts.append(context := chromium.new_context(viewport={"width": 1280, "height": 640}, **options))
        context.set_default_timeout(60_000)
        context.on("requestfailed", lambda request: note(request, https=https))
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: dialog.accept())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()
