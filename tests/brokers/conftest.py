import pytest

from tests.brokers.secured import secured_kafka


@pytest.fixture(scope="package")
def secured(new_kafka, tmp_path_factory):
    with secured_kafka(new_kafka, tmp_path_factory.mktemp("secrets")) as secured:
        yield secured
