from contextlib import ExitStack
from itertools import count

import pytest

from tests.chaos.cluster import Cluster
from tests.chaos.fleet import Fleet
from tests.support.kafka import LIGHT_JVM


@pytest.fixture(scope="package")
def new_cluster(new_kafka, tmp_path_factory):
    """Like `new_kafka`, it skips the test where there is no Java."""

    def make(settings=None):
        return Cluster(tmp_path_factory.mktemp("kafka"), settings=settings, jvm_options=LIGHT_JVM)

    return make


@pytest.fixture(scope="package")
def cluster(new_cluster):
    with new_cluster() as cluster:
        yield cluster


@pytest.fixture
def new_fleet(tmp_path):
    numbers = count()
    with ExitStack() as fleets:

        def make(cluster, client, **config):
            path = tmp_path / f"{client}-{next(numbers)}"
            return fleets.enter_context(Fleet(cluster.servers, path, client, **config))

        yield make
