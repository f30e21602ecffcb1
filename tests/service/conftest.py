import pytest


@pytest.fixture
def faulty(running):
    """The module's `FaultyService`, whole again after the last test."""
    running.reset()
    yield running
    running.go()
