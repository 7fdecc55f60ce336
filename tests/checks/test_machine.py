import shutil
import socket
from types import SimpleNamespace

import pytest

from snowstream.config.schema import MetricsSettings
from snowstream.monitoring.server import serve_metrics
from snowstream.monitoring.views import ServiceView
from tests.checks.site import tickets
from tests.support.kafka import free_port


def test_a_snapshot_folder_that_cannot_be_made(site):
    problem = site.doctor("snapshots.path=config.yaml/snapshots", status=2).only("problem")
    assert "config.yaml is not a folder" in problem


@pytest.mark.parametrize(("free", "level", "status"), [(100, "problem", 1), (10**8, "warning", 0)])
def test_a_disk_that_fills(site, monkeypatch, free, level, status):
    site.send(tickets(5))
    site.serve()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    assert "lower snapshots.keep" in site.doctor(status=status).only(level)


def test_a_port_that_another_program_has(site):
    with socket.create_server(("127.0.0.1", 0)) as other:
        found = site.doctor(f"metrics.port={other.getsockname()[1]}", status=2)
    assert "Address already in use" in found.only("problem")


def test_a_port_that_is_free_or_a_replicas(site):
    port = free_port()
    assert site.doctor(f"metrics.port={port}").texts("ok", "metrics")
    with serve_metrics(MetricsSettings(port=port), lambda: ServiceView(0, None)):
        [note] = site.doctor(f"metrics.port={port}").texts("note", "metrics")
    assert "A replica has" in note


def test_a_broker_that_is_away_and_secrets_in_the_open(site):
    (site.path / "password").write_text("hunter2")
    (site.path / "password").chmod(0o644)
    login = "{protocol: SASL_PLAINTEXT, mechanism: PLAIN, username: u, password_file: password}"
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        servers = f"broker.servers=127.0.0.1:{unanswered.getsockname()[1]}"
        found = site.doctor(servers, f"broker.security={login}", status=1)
    assert "Cannot reach Kafka" in found.only("problem")
    in_clear, readable = found.texts("warning", "config")
    assert "without TLS" in in_clear
    assert "chmod o-r" in readable
    assert found.texts("ok", "disk")
