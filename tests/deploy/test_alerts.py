import re
import subprocess
import time
from collections import Counter, defaultdict
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from random import Random

import pytest
import yaml

from snowstream.brokers import connect
from snowstream.brokers.interface import Outgoing
from snowstream.clock import Clock
from snowstream.config import Config
from snowstream.monitoring.metrics import SERIES, ViewCollector
from snowstream.service.service import Service
from tests.deploy.tools import DEPLOY, ROOT, read_yaml, run_tool
from tests.support.admin import wait_until
from tests.support.commands import COMMAND

RULES = DEPLOY / "prometheus/alerts.yml"
CASES = sorted(Path(__file__).parent.glob("alerts_*.yml"))
ALERTS = [
    rule for group in read_yaml(RULES)["groups"] for rule in group["rules"] if "alert" in rule
]
SCRAPE_SECONDS = 15


@pytest.mark.parametrize("cases", CASES, ids=lambda path: path.stem)
def test_alerts_fire_and_stay_quiet(cases):
    run_tool("promtool", "test", "rules", cases)


@pytest.mark.parametrize("rule", ALERTS, ids=lambda rule: rule["alert"])
def test_an_alert_has_cases_and_a_runbook_entry(rule):
    page, _, anchor = rule["annotations"]["runbook"].partition("#")
    assert anchor == rule["alert"].lower()
    assert f"\n## {rule['alert']}\n" in (ROOT / page).read_text()
    assert any(rule["alert"] in cases.read_text() for cases in CASES)


@pytest.mark.parametrize("path", [RULES, ROOT / "docs/runbook.md"], ids=lambda path: path.name)
def test_only_series_that_exist_are_named(path):
    exported = {each.name + ("_total" if each.kind == "counter" else "") for each in SERIES}
    exported |= {f"http_request_duration_seconds_{part}" for part in ("bucket", "count")}
    named = set(re.findall(r"\bsnowstream_(\w+)", path.read_text()))
    assert named
    assert named <= exported


def test_noise_in_what_is_predicted_raises_nothing(tmp_path):
    """Twenty labels, from common to a few an hour, drawn at random for eight hours."""
    random, minutes = Random(0), 480
    shares = [0.65**label for label in range(20)]
    draws = [Counter(random.choices(range(20), shares, k=500)) for _ in range(minutes)]
    series = [
        {
            "series": f'snowstream_predictions_total{{role="serving", label="{label}"}}',
            "values": " ".join(map(str, accumulate(each[label] for each in draws))),
        }
        for label in range(20)
    ]
    at, judged = f"{minutes}m", [{"labels": "{}", "value": 40}]
    expectations = [
        {"expr": f'max_over_time(ALERTS{{label!=""}}[{at}])', "eval_time": at},
        {"expr": "count(snowstream:prediction_share:past)", "eval_time": at, "exp_samples": judged},
    ]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": expectations}
    cases = {"rule_files": [str(RULES)], "evaluation_interval": "2m", "tests": [test]}
    (tmp_path / "cases.yml").write_text(yaml.safe_dump(cases))
    run_tool("promtool", "test", "rules", tmp_path / "cases.yml")


class SkippingClock(Clock):
    skipped = 0

    def monotonic(self):
        return time.monotonic() + self.skipped


def scrape_while_feeding(folder, batches):
    """What the service exports after each batch, as the values of each series."""
    config = Config(broker={"path": folder / "broker.db"}, snapshots={"path": folder})
    values, clock = defaultdict(list), SkippingClock()
    service = Service(config, clock=clock)
    with closing(service), closing(connect(config.broker)) as broker:
        wait_until(lambda: service.turn(0) is not None and service.role == "serving")
        for batch in batches:
            broker.send(config.topic_names.examples[0], [Outgoing(None, line) for line in batch])
            wait_until(lambda: not service.turn(0) and service.is_idle())
            clock.skipped += 1  # The view is made again only when it is old.
            service.turn(0)
            for metric in ViewCollector(lambda: service.view).collect():
                for name, labels, value, *_ in metric.samples:
                    listed = ",".join(f'{key}="{text}"' for key, text in labels.items())
                    values[f"{name}{{{listed}}}"].append(float(value))
    return values


def test_the_demos_drift_raises_the_mistake_alert_and_no_other(tmp_path):
    [feed] = read_yaml("compose/compose.yaml")["services"]["feed"]["command"]
    rate, drift_every = map(int, re.search(r"--rate (\d+) --drift-every (\d+)", feed).groups())
    drift_at, size = drift_every // rate, rate * SCRAPE_SECONDS
    flags = ["--count", str((drift_at + 600) * rate), "--drift-every", str(drift_every)]
    tickets = subprocess.check_output([*COMMAND, "generate", *flags]).splitlines()
    batches = [[], *(tickets[start : start + size] for start in range(0, len(tickets), size))]
    series = [
        {
            "series": name,
            "values": " ".join(["_"] * (len(batches) - len(seen)) + [*map(str, seen)]),
        }
        for name, seen in scrape_while_feeding(tmp_path, batches).items()
        if "timestamp" not in name and "cloud" not in name
    ]
    firing = 'group by (alertname) (ALERTS{alertstate="firing"})'
    raised = [{"labels": '{alertname="SnowstreamMistakeRateUp"}', "value": 1}]
    was_judged = [{"labels": "{}", "value": 1}]
    expectations = [
        (f"max_over_time(ALERTS[{drift_at}s])", drift_at, []),
        ("count(snowstream:mistake_ratio:threshold)", drift_at - 300, was_judged),
        (firing, drift_at + 270, raised),
        (firing, drift_at + 600, []),
    ]
    test = {
        "interval": f"{SCRAPE_SECONDS}s",
        "input_series": series,
        "promql_expr_test": [
            {"expr": query, "eval_time": f"{at}s", "exp_samples": samples}
            for query, at, samples in expectations
        ],
    }
    cases = {"rule_files": [str(RULES)], "evaluation_interval": "30s", "tests": [test]}
    (tmp_path / "cases.yml").write_text(yaml.safe_dump(cases))
    run_tool("promtool", "test", "rules", tmp_path / "cases.yml")
