"""The checks of the messages speak in the log of `run` and `replay`, and quote no message."""

import threading
from contextlib import closing

from snowstream.brokers import connect
from snowstream.config import load_config
from snowstream.journal.pipeline import Pipeline
from snowstream.service.advisor import MAX_PAUSE_SECONDS, Advisor
from snowstream.service.service import Service
from tests.checks.site import tickets
from tests.service.rig import SkippingClock
from tests.support.admin import wait_until

WRAPPED = [{"after": row | {"ssn": "078-05-1120"}, "op": "c"} for row in tickets(50)]


def test_replay_names_a_misspelt_path_once(site, cli):
    site.send(tickets(50))
    log = cli("replay", "--into", "main", "--set", "input.only=[txet]").err
    assert log.count("Did you mean 'text'?") == log.count("No field gives a feature") == 1


def test_run_under_the_wrong_envelope_names_the_path_and_no_value(site, cli):
    site.send([*WRAPPED, b"078-05-1120 is no map"])
    done = cli("run", "--until-idle")
    assert done.err.count("Did you mean 'after.label'?") == 1
    assert "rejected as not_a_map" in done.err
    assert "078-05" not in done.err
    assert "none of them has been scored" in done.out


def test_status_names_no_dead_model_as_serving(site, cli, monkeypatch):
    monkeypatch.setattr("snowstream.operations.models.WATCH_SECONDS", 0)
    cli("run", "--until-idle")
    assert "Serving:  unknown. main answered last" in cli("status").out
    site.send(tickets(1))
    assert "Serving:  none. main answered last" in cli("status").out


def test_a_demo_without_labels_claims_no_learning(cli):
    shown = cli("demo", "-", stdin=b'{"text": "a"}\n').out
    assert "none scored so far" in shown
    assert "Nothing was learned" in shown


def test_a_demo_needs_no_registry_where_the_config_asks_for_avro(cli):
    flags = ["--set", "output.format=avro", "--set", "registry.url=http://registry.invalid"]
    assert cli.json("demo", "-", *flags, stdin=b'{"text": "a"}\n')["examples"] == 1


def test_a_service_speaks_once_records_come_and_serves_while_a_check_hangs(site, caplog):
    config, clock = load_config(), SkippingClock()
    stop, may_check = threading.Event(), threading.Event()

    def slow_connect():
        if threading.current_thread().name == "advisor":
            may_check.wait()
        return connect(config.broker)

    def serve():
        with closing(Service(config, connect=slow_connect, clock=clock)) as service:
            services.append(service)
            service.run(stop, advise=True)

    services, thread = [], threading.Thread(target=serve)
    thread.start()
    try:
        wait_until(lambda: any(each.name == "advisor" for each in threading.enumerate()))
        site.send(WRAPPED)
        wait_until(lambda: services[0].view.shards[0].tally.totals["examples"] == 50)
        assert "after.label" not in caplog.text
        may_check.set()
        wait_until(lambda: "after.label" in caplog.text)
        site.send([{"text": "x", "label": "NA"}])
        clock.skipped += 10
        wait_until(lambda: "may stand for no label" in caplog.text)
    finally:
        may_check.set()
        stop.set()
        thread.join()


def test_checks_are_rare_and_a_finding_is_repeated_hourly(site, caplog):
    config, clock, checks = load_config(), SkippingClock(), []
    with closing(Service(config)) as service:
        pipeline = Pipeline.find(config, site.broker, clock)
        advisor = Advisor(pipeline, lambda: checks.append(1) or connect(config.broker))
        for _ in range(40):
            site.send(WRAPPED[:1])
            service.run(threading.Event(), until_idle=True)
            advisor.start_if_due(service.models)
            wait_until(lambda: all(each.name != "advisor" for each in threading.enumerate()))
            clock.skipped += MAX_PAUSE_SECONDS / 4
    assert 10 <= len(checks) <= 18
    assert caplog.text.count("after.label") == 2
