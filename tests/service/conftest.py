from contextlib import closing

import pytest

from snowstream.brokers import BrokerSettings
from tests.service.rig import Rig
from tests.support.admin import admin_for


@pytest.fixture
def rig(tmp_path):
    with closing(Rig(BrokerSettings(path=tmp_path / "broker.db"), tmp_path)) as rig:
        yield rig


@pytest.fixture
def any_rig(broker_settings, tmp_path):
    """On each of the three brokers."""
    with closing(Rig(broker_settings, tmp_path)) as rig:
        yield rig


@pytest.fixture
def embedded_admin(rig):
    with closing(admin_for(rig.config().broker)) as admin:
        yield admin
