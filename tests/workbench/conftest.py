import pytest

from tests.workbench.browsers import chromium_or_skip, tab
from tests.workbench.driver import Workbench

UNPAINTED = """
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("html, dialog, ::backdrop { opacity: 0 !important }");
    document.adoptedStyleSheets = [sheet];
"""
"""All is still laid out and can be clicked. No test looks at pixels, and painting them is a quarter of the work."""


@pytest.fixture(scope="package")
def browser():
    yield from chromium_or_skip()


@pytest.fixture(scope="package")
def shared_bench(browser, embedded):
    """Opening a tab takes longer than most tests."""
    with tab(browser, reduced_motion="reduce") as page:
        page.context.add_init_script(UNPAINTED)
        yield Workbench(page, embedded.url + "/")


@pytest.fixture
def bench(shared_bench):
    """With whatever the last test left on the page."""
    yield shared_bench
    shared_bench.page.unroute_all()
    shared_bench.page.evaluate(
        """() => {
            for (const button of document.querySelectorAll("dialog[open] .buttons :first-child")) button.click();
            document.querySelector("#tool input").click();
            document.querySelector("#question details").open = false;
            scrollTo(0, 0);
        }"""
    )
