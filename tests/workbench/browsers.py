"""Headless Chromium, for tests and benchmarks."""

import os
import shutil
from contextlib import contextmanager

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
"""Chromium will not start its sandbox as root."""
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_FRUGAL = [
    "--in-process-gpu",
    "--enable-features=NetworkServiceInProcess2",
    # The address bar's own web pages. This takes the place of Playwright's list, so the rest are from that.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,AvoidUnnecessaryBeforeUnloadCheckSync,PaintHolding,"
    "HttpsUpgrades,LensOverlay,MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,AimEnabled,PreconnectToSearch",
]
"""These save a third of a test's processor time. Benchmarks go without, as users do."""


@contextmanager
def chromium(*switches):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        args = [*_QUIET, *switches]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=args, chromium_sandbox=not _ROOT)
        yield browser
        browser.close()


def chromium_or_skip():
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH, so nothing is tested in a browser")
    with chromium(*_FRUGAL) as launched:
        yield launched


@pytest.fixture(scope="module")
def browser():
    yield from chromium_or_skip()


@contextmanager
def tab(browser, **options):
    """A fresh page. An exception in it, or a breach of its content policy, is an error here."""
    faults = []
    with browser.new_context(**{"viewport": {"width": 1360, "height": 1000}, **options}) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda entry: is_fault(entry) and faults.append(entry.text))
        try:
            yield page
        finally:
            assert not faults, faults


def refuse_storage(page):
    """From its next load, as when a browser blocks the site's data."""
    page.add_init_script(
        """for (const area of ["localStorage", "sessionStorage", "indexedDB"]) {
            Object.defineProperty(window, area, { get() { throw new DOMException("Denied.", "SecurityError"); } });
        }"""
    )


def is_fault(entry):
    return entry.type == "error" and not entry.text.startswith("Failed to load resource")
