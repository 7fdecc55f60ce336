import logging
from contextlib import closing

import pytest

from tests.doctor.site import Site


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.root, "handlers", [])  # The command sets its own.
    with closing(Site(tmp_path)) as site:
        yield site
