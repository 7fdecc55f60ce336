from tests.checks.conftest import cli, site

__all__ = ["cli", "site"]
