import pytest

from tests.workbench.browsers import browser, tab
from tests.workbench.driver import Workbench

__all__ = ["browser"]


@pytest.fixture(scope="module")
def shared_tab(browser):
    """Opening a tab takes longer than most tests."""
    with tab(browser) as page:
        yield page


@pytest.fixture
def bench(shared_tab, embedded):
    yield Workbench(shared_tab, embedded.url + "/")
    shared_tab.unroute_all()
    shared_tab.evaluate("sessionStorage.clear()")
