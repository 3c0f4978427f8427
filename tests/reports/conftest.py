"""Headless browsers: Chromium, and for the tests that ask for `both_browsers` also Firefox."""

import os
import shutil
from contextlib import ExitStack, closing
from functools import cache

import pytest

import mofn

CHROMIUM = os.environ.get("MOFN_CHROMIUM") or shutil.which("chromium") or shutil.which("chrome")
FIREFOX = os.environ.get("MOFN_FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
DEVICES = {
    "laptop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 844}, "has_touch": True},
}


def pytest_generate_tests(metafunc):
    if "both_browsers" in metafunc.fixturenames:
        kinds = ["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
        metafunc.parametrize("kind", kinds)


@pytest.fixture
def kind():
    return "chromium"


@pytest.fixture
def both_browsers(kind):
    """Playwright can emulate neither touch nor paper in Firefox, so not every test asks for it."""


@pytest.fixture(scope="module")
def new_tab():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver, ExitStack() as running:

        @cache
        def browser(kind):
            if not (path := FIREFOX if kind == "firefox" else CHROMIUM):
                pytest.skip(f"needs {kind} on PATH, or MOFN_{kind.upper()}")
            options = {"channel": "moz-firefox"} if kind == "firefox" else {"args": QUIET}
            started = getattr(driver, kind).launch(executable_path=path, **options)
            return running.enter_context(closing(started))

        yield lambda kind, device: browser(kind).new_page(**DEVICES[device])


@pytest.fixture(scope="module")
def tabs():
    return {}


@pytest.fixture
def show(new_tab, kind, tabs, tmp_path):
    """Open a base's report. A script's error, or a request for anything else, fails the test."""
    faults, opened = [], []

    def open_report(kb, rows=None, *, device="laptop", **options):
        if (kind, device) not in tabs:
            tab, seen = new_tab(kind, device), []
            tab.set_default_timeout(20_000)
            tab.on("pageerror", lambda error: seen.append(error.stack))
            tab.on("request", lambda r: r.url.startswith(("file:", "data:")) or seen.append(r.url))
            tabs[kind, device] = tab, seen
        tab, seen = tabs[kind, device]
        faults.append(seen)
        path = tmp_path / f"report{len(opened)}.html"
        opened.append(path.write_text(mofn.report(kb, rows, **options)))
        tab.bring_to_front()
        tab.goto(path.as_uri())
        return tab

    yield open_report
    found = [fault for seen in faults for fault in seen]
    for seen in faults:
        seen.clear()
    assert found == []
