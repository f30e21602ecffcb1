import pytest

from tests.workbench.browsers import browser, tab
from tests.workbench.driver import Workbench

__all__ = ["browser"]


@pytest.fixture
def bench(browser, embedded):
    with tab(browser) as page:
        yield Workbench(page, embedded.url)
