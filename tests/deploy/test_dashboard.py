"""Real Prometheus scrapes two replicas and a shadow, and answers the dashboard's queries."""

import json
import math
import re
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from itertools import islice
from string import Template
from types import SimpleNamespace
from urllib.error import URLError
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
import yaml

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import Outgoing
from snowstream.demo.tickets import generate_tickets
from tests.deploy.tools import DEPLOY, find_tool
from tests.service.rig import TARGETS
from tests.support.admin import wait_until
from tests.support.commands import Workspace
from tests.support.kafka import free_port

DASHBOARD = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
QUERIES = {
    f"{panel['title']}/{target['refId']}": target["expr"]
    for panel in DASHBOARD["panels"]
    for target in panel.get("targets", [])
}
VARIABLES = {
    **{"namespace": "", "pipeline": "tickets", "target": ""},
    **dict.fromkeys(["window", "__rate_interval", "__range"], "5m"),
}
# The panels of these rows need a pipeline that has such a target.
TARGET_OF_ROW = {"For tags": "tags", "For a number": "hours"}
LABELLED, WAITING = 600, 7


@contextmanager
def prometheus_for(folder, targets):
    """Each target is also scraped as another pipeline, and as a namesake in another namespace."""
    jobs = {"ours": {}, "other": {"pipeline": "other"}, "namesake": {"namespace": "staging"}}
    config = {
        "global": {"scrape_interval": "1s"},
        "scrape_configs": [
            {"job_name": job, "static_configs": [{"targets": targets, "labels": labels}]}
            for job, labels in jobs.items()
        ],
    }
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"]

    def query(expression, at=""):
        parameters = urlencode({"query": expression, "time": at})
        with urlopen(f"http://{address}/api/v1/query?{parameters}", timeout=30) as response:
            results = json.load(response)["data"]["result"]
        return [(result["metric"], float(result["value"][1])) for result in results]

    def is_scraping():
        with suppress(URLError):
            return query("count(snowstream_shards)") == [({}, len(jobs) * len(targets))]

    command = [find_tool("prometheus"), *flags, f"--web.listen-address={address}"]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            wait_until(is_scraping, 60)
            yield query
        finally:
            process.kill()


def feed(folder):
    tickets = list(islice(generate_tickets(LABELLED), LABELLED))
    waiting = [b'{"id": "w-%d", "text": "help"}' % number for number in range(WAITING + 1)]
    late = b'{"id": "w-0", "label": "billing"}'
    with closing(connect(BrokerSettings(path=folder / "state/broker.db"))) as broker:
        values = [*waiting, late, b"not JSON", *tickets]
        broker.send("tickets-examples", [Outgoing(None, value) for value in values])
        values = islice(generate_tickets(LABELLED, targets=True), LABELLED)
        broker.send("desk-examples", [Outgoing(None, value) for value in values])


def variables_of(query):
    row = ""
    for panel in DASHBOARD["panels"]:
        row = panel["title"].partition(":")[0] if panel["type"] == "row" else row
        if panel["title"] == query.rpartition("/")[0] and row in TARGET_OF_ROW:
            return VARIABLES | {"pipeline": "desk", "target": TARGET_OF_ROW[row]}
    return VARIABLES


@pytest.fixture(scope="module")
def scraped(tmp_path_factory):
    find_tool("prometheus")
    folder = tmp_path_factory.mktemp("dashboard")
    with Workspace(folder, {"name": "tickets", "snapshots": {"every": "1s"}}) as workspace:
        # The labels get their series first: Prometheus sees no increase in a first value.
        workspace.run("send", "-", stdin=b"\n".join(islice(generate_tickets(99), 99)).decode())
        workspace.run("run", "--until-idle", "--set", "metrics.port=null")
        owner = workspace.start(api__port=0)
        desk = workspace.start(name="desk", snapshots__path="desk", targets=json.dumps(TARGETS))
        workspace.run("replay", "--into", "v2", "--set", "network.learners=[{rule: winnow}]")
        owner.wait_for_role("serving")
        standby, shadow = workspace.start(snapshots__path="standby"), workspace.start(model="v2")
        replicas = [owner, standby.wait_for_role("standby"), shadow.wait_for_role("shadow")]
        replicas.append(desk.wait_for_role("serving"))
        with prometheus_for(folder, [replica.address for replica in replicas]) as query:
            urlopen(re.search(r"http://\S+/predict", owner.log)[0], b"{}", timeout=30).close()
            feed(folder)
            done = f"count(snowstream_scored_total == {LABELLED + 1})"
            wait_until(lambda: query(done) == [({}, 9)])
            wait_until(lambda: query(f"count(snowstream_scored_total == {LABELLED})") == [({}, 9)])
            now = time.time()
            yield SimpleNamespace(
                raw=lambda expression: query(expression, now),
                panel=lambda name, **given: query(
                    Template(QUERIES[name]).substitute(variables_of(name) | given), now
                ),
                desk=desk,
                owner=owner,
                shadow=shadow,
            )


def test_every_query_returns_numbers(scraped):
    answers = {name: [value for _, value in scraped.panel(name)] for name in QUERIES}
    assert len(answers) > 20
    assert not [name for name, found in answers.items() if not found or any(map(math.isnan, found))]


def test_replicas_and_other_pipelines_are_not_counted(scraped):
    owners = f'{{job="ours", instance="{scraped.owner.address}"}}'
    [(_, rate)] = scraped.raw(f"rate(snowstream_examples_total{owners}[5m])")
    assert rate > 0
    assert scraped.panel("Examples a second/A") == [({}, pytest.approx(rate))]
    assert scraped.panel("Waiting/A") == [({}, WAITING)]
    assert scraped.panel("Shards with no owner/A") == [({}, 0)]
    assert scraped.panel("Warm standbys/A") == [({}, 1)]


def test_the_shadow_is_compared_with_the_serving_model(scraped):
    main, v2 = (
        1 - replica.metric("mistakes_total") / replica.metric("scored_total")
        for replica in (scraped.owner, scraped.shadow)
    )
    assert main != v2
    shown = {labels["model"]: value for labels, value in scraped.panel("Accuracy by model/A")}
    assert shown == pytest.approx({"main": main, "v2": v2})
    lead = scraped.panel("Lead over the serving model/A")
    assert lead == [({"model": "v2"}, pytest.approx(v2 - main))]


def test_a_panel_shows_the_chosen_target_alone(scraped):
    for target in TARGETS:
        accuracy = 1 - scraped.desk.metric("mistakes_total", target=target) / LABELLED
        shown = scraped.panel("Accuracy/A", pipeline="desk", target=target)
        assert shown == [({}, pytest.approx(accuracy))]
