import pytest

from tests.clients.lab import PUBLIC_KEY, SECRET_KEY, experiment_site
from tests.servers import Service
from tests.workbench.browsers import browser

__all__ = ["browser"]


@pytest.fixture(scope="session")
def site():
    with experiment_site() as origin:
        yield origin


@pytest.fixture(scope="session")
def lab(tmp_path_factory, site):
    """A service as a lab would share it: a secret key for scripts, and a public one for its experiment's origin."""
    keys = {"api_keys": f"lab:{SECRET_KEY}", "public_keys": f"study:{PUBLIC_KEY}:{site}"}
    with Service(tmp_path_factory.mktemp("lab"), **keys) as service:
        service.http.headers["Authorization"] = f"Bearer {SECRET_KEY}"
        yield service
