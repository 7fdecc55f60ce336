"""Brokers for every test. Kafka is shared, so tests take their names from `unique_name`."""

import logging
import os
from contextlib import closing
from types import SimpleNamespace

import pytest

from snowstream.brokers import BrokerSettings, connect
from tests.support.admin import admin_for
from tests.support.kafka import LIGHT_JVM, LocalKafka, free_port, missing_tools
from tests.support.proxy import Proxy

# Or scikit-learn skips one of its checks. SciPy reads it as it is imported.
os.environ["SCIPY_ARRAY_API"] = "1"

KAFKA_CLIENTS = ["kafka-python", "confluent"]

# Their tests mostly start processes, or wait for sessions and deadlines.
SLOW_FOLDERS = {"chaos", "commands"}
SLOW_FILES = {
    *("test_groups", "test_placement", "test_sharing", "test_simulation"),
    *("test_upgrades", "test_http", "test_child", "test_serving"),
}


def is_quick(item):
    """Whether a test needs neither Kafka nor an outside tool, and is not marked `slow`."""
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    module = getattr(item, "module", None)
    return not (
        {"kafka", "new_kafka"}.intersection(item.fixturenames)
        or any(isinstance(value, str) and value in KAFKA_CLIENTS for value in parameters)
        or any(hasattr(module, name) for name in ("find_tool", "run_tool"))
        or item.get_closest_marker("slow")
        or item.path.parent.name in SLOW_FOLDERS
        or item.path.stem in SLOW_FILES
    )


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in filter(is_quick, items):
        item.add_marker("quick")
    # Chaos tests send at a fixed rate, so side by side they starve each other, and take far longer.
    for item in items:
        is_chaos = item.path.parent.name == "chaos"
        item.add_marker(pytest.mark.xdist_group("chaos" if is_chaos else item.path.stem))
    # The longest go first, or they would leave the other workers idle at the end.
    items.sort(key=lambda x: (x.path.parent.name != "chaos", x.path.stem != "test_simulation"))


@pytest.fixture
def caplog(caplog):
    """Without kafka-python's own lines: a client of an earlier test may still be ending."""
    with caplog.filtering(lambda record: not record.name.startswith("kafka.")):
        yield caplog


@pytest.fixture
def own_logging(monkeypatch):
    """For a command called in this process: it sets up logging, which other tests share."""
    monkeypatch.setattr(logging.root, "handlers", [])
    loggers = map(
        logging.getLogger, (None, "snowstream", "snowstream.journal", "snowstream.service")
    )
    levels = {logger: logger.level for logger in loggers}
    yield
    for logger, level in levels.items():
        logger.setLevel(level)


@pytest.fixture(scope="session")
def new_kafka(tmp_path_factory):
    """Makes a `LocalKafka` of the test's own, not yet started."""
    if missing := missing_tools():
        reason = f"real Kafka needs Java 17 and Maven, and {' and '.join(missing)} cannot be found"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    def make(**options):
        return LocalKafka(tmp_path_factory.mktemp("kafka"), jvm_options=LIGHT_JVM, **options)

    return make


@pytest.fixture(scope="session")
def kafka(request):
    """The shared broker, at `kafka.servers`. SNOWSTREAM_TEST_KAFKA=host:port names another."""
    if servers := os.environ.get("SNOWSTREAM_TEST_KAFKA"):
        yield SimpleNamespace(servers=servers)
        return
    quick_compaction = {"log.cleaner.backoff.ms": 200}
    with request.getfixturevalue("new_kafka")(settings=quick_compaction) as broker:
        yield broker


@pytest.fixture(scope="session")
def _kafka_behind_proxy(new_kafka):
    port = free_port()
    with Proxy(port) as proxy, new_kafka(port=port, advertised=proxy.address) as broker:
        yield SimpleNamespace(kafka=broker, proxy=proxy, servers=proxy.address)


@pytest.fixture
def faulty(_kafka_behind_proxy):
    """A second broker, `.kafka`, behind `.proxy` at `.servers`. Leave the broker running."""
    yield _kafka_behind_proxy
    _kafka_behind_proxy.proxy.restore()


@pytest.fixture(params=KAFKA_CLIENTS)
def client(request):
    return request.param


@pytest.fixture
def kafka_settings(kafka, client):
    return BrokerSettings(servers=kafka.servers, client=client, session_timeout=6)


@pytest.fixture(params=["embedded", *KAFKA_CLIENTS])
def broker_settings(request, tmp_path):
    if request.param == "embedded":
        return BrokerSettings(path=tmp_path / "broker.db", session_timeout=6)
    servers = request.getfixturevalue("kafka").servers
    return BrokerSettings(servers=servers, client=request.param, session_timeout=6)


@pytest.fixture
def broker(broker_settings):
    with closing(connect(broker_settings)) as broker:
        yield broker


@pytest.fixture
def admin(broker_settings):
    with closing(admin_for(broker_settings)) as admin:
        yield admin
