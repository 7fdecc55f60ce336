import pytest

from tests.support.commands import Workspace
from tests.support.kafka import unique_name


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path, {"metrics": {"port": None}}) as workspace:
        yield workspace


@pytest.fixture
def any_workspace(tmp_path, broker_settings):
    """On each of the three brokers."""
    broker = broker_settings.model_dump(mode="json", exclude_unset=True)
    config = {"name": unique_name(), "broker": broker, "metrics": {"port": None}}
    with Workspace(tmp_path, config) as workspace:
        workspace.name = config["name"]
        yield workspace
