from contextlib import closing

import pytest

from tests.checks.site import Site
from tests.files.conftest import cli

__all__ = ["cli"]


@pytest.fixture
def site(tmp_path, monkeypatch, own_logging):
    monkeypatch.chdir(tmp_path)
    with closing(Site(tmp_path)) as site:
        yield site
