import pytest

from tests.checks.conftest import site
from tests.service.conftest import any_rig, rig
from tests.support.registries import MockRegistry

__all__ = ["any_rig", "rig", "site"]


@pytest.fixture
def registry():
    with MockRegistry() as registry:
        yield registry
