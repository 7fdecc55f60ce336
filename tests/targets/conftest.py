from tests.checks.conftest import site
from tests.files.conftest import cli
from tests.service.conftest import rig

__all__ = ["cli", "rig", "site"]
