"""The real app on loopback, and browsers to use it with."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

import pytest
from playwright.sync_api import TimeoutError as BrowserTimeoutError
from playwright.sync_api import expect, sync_playwright

from db.studies import get_study
from tests.support import forking
from tests.support.studies import join

os.environ["STREAMLIT_SERVER_HEADLESS"] = "true"
PATIENCE_MS = 60_000
# Reduced motion stops Streamlit's animations, which cost time. Judgedrift's own styles ignore it.
LAPTOP = {"viewport": {"width": 1366, "height": 768}, "reduced_motion": "reduce"}
PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}
# Without one of these marks, `visit` is Chromium on a laptop. A phone differs in layout and touch,
# and Firefox in keys, storage and timing.
also_on_a_phone = pytest.mark.parametrize("device", ["laptop", "phone"])
also_in_firefox = pytest.mark.parametrize("device", ["laptop", "firefox"])
on_every_device = pytest.mark.parametrize("device", ["laptop", "phone", "firefox"])
expect.set_options(timeout=PATIENCE_MS)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """A command that serves on a port of its own. The port goes last on its command line."""

    def __init__(self, folder, command=None, env=None):
        self.folder, self.env, self.port = folder, env or {}, free_port()
        self.command = command or [*forking.JUDGEDRIFT, "serve", "--port"]
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / f"server-{self.port}.log"

    def start(self):
        self.process = self._launch()
        deadline = time.monotonic() + 180
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                build_opener(ProxyHandler({})).open(f"{self.url}/_stcore/health", timeout=5).close()
            except OSError:
                time.sleep(0.03)
            else:
                return self
        self.kill()
        raise AssertionError(f"The server did not start:\n{self.log.read_text()}")

    def _launch(self):
        command = [*self.command, str(self.port)]
        if command[:3] == forking.JUDGEDRIFT and forking.is_possible(self.env):
            return forking.Command(command[3:], self.folder, self.log, self.log, self.env)
        with self.log.open("a") as log:
            return subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


def find_chromium():
    names = [
        os.environ.get("JUDGEDRIFT_TEST_CHROMIUM"),
        "chromium-headless-shell",  # It has no toolbar to draw, so it does far less work.
        "chromium",
        "chromium-browser",
        "google-chrome",
    ]
    return next(filter(None, map(shutil.which, filter(None, names))), None)


def launch_chromium(playwright, *flags):
    return playwright.chromium.launch(
        executable_path=find_chromium(), args=["--disable-gpu", "--disable-quic", *flags]
    )


@contextmanager
def launched_chromium():
    with sync_playwright() as playwright, launch_chromium(playwright) as browser:
        yield browser


def new_page(browser, **options):
    """A browser of its own, with no cookies or storage. `page.requested` lists every URL."""
    context = browser.new_context(**LAPTOP | options)
    context.set_default_timeout(PATIENCE_MS)
    page = context.new_page()
    page.requested = []
    context.on("request", lambda request: page.requested.append(request.url))
    return page


def enter(page, server, name):
    page.goto(server.url)
    page.get_by_label("Your name").press_sequentially(name)  # React misses `fill` in Firefox.
    page.get_by_label("Your name").press("Enter")
    expect(page.get_by_role("button", name="Switch")).to_be_visible()
    settle(page)
    return page


def resume(page, server, study, name, title):
    """Open a page in a tab that remembers its person, which spares the first screen and a menu."""
    join(study, name)
    caller = json.dumps({"study": get_study(study).uid, "person": name})
    page.add_init_script(f"sessionStorage['judgedrift:caller'] ??= {json.dumps(caller)}")
    page.goto(f"{server.url}/{'' if title == 'Label' else title.lower()}")
    expect(page.get_by_role("button", name="Switch")).to_be_visible()
    settle(page)
    return page


def settle(page):
    """Wait until Streamlit has finished running the page."""
    idle = page.locator('[data-testid="stApp"][data-test-script-state="notRunning"]')
    for _ in range(2):
        page.wait_for_timeout(150)
        idle.wait_for()


def next_frame(page):
    """Wait until the browser has painted again."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")


def page_links(page):
    """Yields the bar's links, and then each menu's while it is open."""
    if page.viewport_size == PHONE["viewport"]:
        page.get_by_test_id("stExpandSidebarButton").click()
        expect(page.get_by_role("button", name="Switch")).to_be_hidden()
        yield page.get_by_test_id("stSidebarNavLink")
        return
    links = page.get_by_test_id("stTopNavLink")
    links.first.wait_for(state="attached")
    yield links
    for menu in page.get_by_test_id("stTopNav").get_by_role("button").all():
        menu.click()
        links = page.get_by_test_id("stTopNavDropdownLink")
        links.first.wait_for()
        yield links
        menu.click()
        expect(links).to_have_count(0)


def go_to(page, title):
    found = (links.filter(has_text=title) for links in page_links(page))
    next(link for link in found if link.count()).last.click()
    settle(page)


@contextmanager
def popover(page, name):
    button = page.get_by_test_id("stPopoverButton").filter(has_text=name)
    button.click()
    yield page.get_by_test_id("stPopoverBody")
    button.click()
    expect(page.get_by_test_id("stPopoverBody")).to_have_count(0)


def download_report(page, form="JSON"):
    settle(page)
    with popover(page, "Download") as body, page.expect_download() as started:
        body.get_by_role("button", name=form).click()
    return started.value.path().read_bytes()


def pick(page, title, option):
    """Choose from a drop-down. A late scroll or rerun can close its list, so it is opened again."""
    settle(page)
    wanted = page.get_by_role("option", name=option, exact=True)
    box = page.get_by_role("combobox", name=title).first
    waits_ms = (2_000, 5_000, 10_000, 20_000)
    for wait_ms in waits_ms:
        if not wanted.is_visible():
            box.hover()  # Scrolls to it, and the browser reports that scroll by the next frame.
            next_frame(page)
            box.click()
        try:
            wanted.click(timeout=wait_ms)
            break
        except BrowserTimeoutError:
            if wait_ms == waits_ms[-1]:
                raise
    settle(page)


@pytest.fixture(scope="session")
def _playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session")
def browser(_playwright):
    if not find_chromium():
        pytest.skip("Chromium is not on PATH, and JUDGEDRIFT_TEST_CHROMIUM does not name it")
    # A test's page is gone before V8's optimising compilers have paid for themselves.
    with launch_chromium(_playwright, "--js-flags=--no-maglev --no-turbofan") as launched:
        yield launched


@pytest.fixture(scope="module")
def firefox(_playwright):
    """An ordinary Firefox, which Playwright drives through WebDriver BiDi."""
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    with _playwright.firefox.launch(channel="moz-firefox", executable_path=path) as launched:
        yield launched


@pytest.fixture
def device():
    return "laptop"


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture
def visit(browser, server, device, request):
    """`visit("Ada")` opens the app in a separate browser, and types that name.

    `visit("Ada", "Report")` goes straight to that page of the `study` fixture.
    """
    pages = []
    if device == "firefox":
        browser = request.getfixturevalue("firefox")

    def open_as(name, title=None, **options):
        pages.append(new_page(browser, **(PHONE if device == "phone" else {}) | options))
        if title:
            return resume(pages[-1], server, request.getfixturevalue("study"), name, title)
        return enter(pages[-1], server, name) if name else pages[-1]

    yield open_as
    for page in pages:
        page.context.close()
    own = (server.url, "blob:", "data:")
    assert [url for page in pages for url in page.requested if not url.startswith(own)] == []
