"""Files, saved models and `doctor`, for tags, numbers and several targets."""

import csv
import json
import re
import shlex
from collections import Counter
from pathlib import Path

import pytest

from snowstream.checks.tasks import task_cautions
from tests.checks.site import LABELS
from tests.envelopes.events import event
from tests.service.rig import TARGETS, tickets, without_label

TICKETS = tickets(300, targets=True)
SET_TARGETS = f"--set=targets={json.dumps(TARGETS)}"
PAGE = Path(__file__).parents[2] / "docs/targets.md"


def write(name, messages):
    Path(name).write_text("".join(json.dumps(message) + "\n" for message in messages))
    return name


def one_target(name):
    return [f"--set=input.label={name}", f"--set=input.task={TARGETS[name]['task']}"]


def test_the_page_runs_as_it_is_printed(cli):
    page, shown = PAGE.read_text(), ""
    Path("config.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    for line in re.findall(r"^snowstream (.*)", page, re.MULTILINE):
        command, _, file = line.partition(" > ")
        printed = cli(*shlex.split(command)).out
        if file:
            Path(file).write_text(printed)
        shown += "" if file else printed
    for said in ("Accuracy ", "Micro-F1 ", "Mean absolute error ", "90% interval: ", "higher"):
        assert said in shown
    example = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    written = json.loads(Path("predictions.jsonl").read_text().splitlines()[0])
    assert written.keys() == example.keys()
    for name, answer in example["targets"].items():
        assert written["targets"][name].keys() - {"actual"} == answer.keys()
    report = Path("report.html").read_text()
    assert all(f"{name} over time" in report for name in ("Accuracy", "F1", "absolute error"))
    assert Counter(re.findall(r'<clipPath id="(.*?)"', report)).most_common(1)[0][1] == 1


def test_a_target_scores_as_it_does_alone(cli):
    file = write("t.jsonl", TICKETS)
    together = cli.json("train", file, "--out", "all", "--rounds=2", SET_TARGETS)
    assert (together["examples"], together["learned"]) == (300, 900)
    tested = cli.json("test", "all", file)
    assert tested["digest"] == together["digest"]
    for name, key in (("tags", "micro_f1"), ("hours", "mean_absolute_error")):
        own = write("own.jsonl", [without_label(x, set(TARGETS) - {name}) for x in TICKETS])
        alone = cli.json("train", own, "--out", name, "--rounds=2", *one_target(name))
        assert together["targets"][name].items() <= alone.items()
        assert cli.json("test", name, own)[key] == tested["targets"][name][key] != alone[key]
        assert cli("inspect", name).out and cli("explain", name, '{"text": "slow"}').out
    assert "only for a model of `task: class`" in cli("export", "tags", status=2).err


def test_the_parts_of_a_number_add_up_to_it(cli):
    cli("train", write("t.jsonl", TICKETS), "--out", "model", SET_TARGETS)
    hours = cli.json("explain", "model", json.dumps(TICKETS[0]))["targets"]["hours"]
    total = hours["rest"] + sum(each["part"] for each in hours["features"])
    predicted = json.loads(cli("predict", "model", "t.jsonl").out.splitlines()[0])
    assert total == pytest.approx(predicted["targets"]["hours"]["prediction"])


@pytest.mark.parametrize(
    ("separator", "spell_tags", "spell_hours"),
    [
        (",", json.dumps, str),
        (",", str, str),
        (",", "|".join, str),
        (";", ", ".join, "{:,}".format),
    ],
)
def test_a_table_teaches_what_its_messages_do(cli, separator, spell_tags, spell_hours):
    rows = [x | {"hours": x["hours"] * 100 + 0.5} for x in TICKETS[:80]]
    with Path("t.csv").open("w", newline="") as stream:
        table = csv.DictWriter(stream, list(rows[0]), delimiter=separator)
        table.writeheader()
        for row in rows:
            hours = spell_hours(row["hours"])
            hours = hours.translate(str.maketrans(",.", ".,")) if separator == ";" else hours
            table.writerow(row | {"tags": spell_tags(row["tags"]), "hours": hours})
    files = ("t.csv", write("t.jsonl", rows))
    table, messages = (cli.json("train", file, "--out", "m", SET_TARGETS) for file in files)
    assert (table["learned"], table["digest"]) == (240, messages["digest"])


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("t.svm", "1,2 1:1\n2 2:1\n"),
        ("t.vw", "1,2 | a\n2 | b\n"),
        ("t.txt", "__label__1 __label__2 a\n__label__2 b\n"),
        ("t.csv", "label,label,text\n1,2,a\n2,,b\n"),
    ],
)
def test_other_tools_files_of_tags(cli, name, lines):
    Path(name).write_text(lines)
    result = cli.json("train", name, "--out", "model", "--set=input.task=tags")
    assert {x["label"]: x["examples"] for x in result["by_label"]} == {"1": 1, "2": 2}


def test_a_table_of_predictions_has_columns_for_each_target(cli):
    cli("train", write("t.jsonl", TICKETS), "--out", "model", SET_TARGETS)
    cli("predict", "model", "t.jsonl", "--out", "p.csv", "--set=output.reasons=1")
    row = next(csv.DictReader(Path("p.csv").read_text().splitlines()))
    assert float(row["hours.low"]) < float(row["hours.prediction"]) < float(row["hours.high"])
    assert json.loads(row["tags.actual"]) == sorted(TICKETS[0]["tags"])
    assert row["team.reason_1.field"] == "text"


def test_train_names_a_target_without_labels_a_leak_and_the_wrong_task(cli):
    rows = [x | {"minutes": x["hours"] * 60, "tags": "|".join(x["tags"])} for x in TICKETS]
    targets = {"hours": {"task": "number"}, "tags": {}, "typo": {}}
    said = cli("train", write("t.jsonl", rows), "--out", "m", f"--set=targets={targets}").out
    assert "Target hours: The field 'minutes' looks like a leak" in said
    assert "set targets.tags.task to tags" in said
    assert "Target typo: No row has a label at 'typo'" in said
    said = cli("train", "t.jsonl", "--out", "m", "--set=input.label=hours").out
    assert "set input.task to number" in said


@pytest.mark.parametrize(
    ("labels", "advised"),
    [
        (range(77), None),
        (range(1, 101), None),
        ([0.5 * stars for stars in range(1, 11)], None),
        ([200, 301, 404, 500], None),
        (["Smith, J", "Jones, K", "Lee, A", "Lee"], None),
        (range(18, 90), "number"),
        ([0.1 + hours for hours in range(20)], "number"),
        (["a", "b", "c", "a|b", "b|c", "a|b|c"], "tags"),
        (["['a']", "['a', 'b']", "[]"], "tags"),
    ],
)
def test_which_classes_look_like_something_else(labels, advised):
    cautions = task_cautions(dict.fromkeys(map(str, labels), 5))
    assert [each.split()[-1] for each in cautions] == [f"{advised}."] * bool(advised)


def test_doctor_is_content_with_three_targets_and_says_which_task_a_label_needs(site):
    site.send([without_label(ticket, ["hours"]) for ticket in TICKETS])
    site.send([{"id": x["id"], "hours": x["hours"]} for x in TICKETS], LABELS)
    found = site.doctor(f"targets={TARGETS}")
    assert found.texts("warning") == []
    assert found["labels"]["targets"]["hours"]["with_label"] == 300
    assert "Labels of tags: " in site.show(f"targets={TARGETS}")
    wrong = site.doctor(f"targets={TARGETS | {'hours': {}}}")
    assert "set targets.hours.task to number" in wrong.only("warning")
    assert "to tags" in site.doctor("input.label=tags", status=2).texts("problem")[-1]


def test_what_a_tags_threshold_gave_is_what_was_written(cli):
    cli("train", write("t.jsonl", TICKETS[:100]), "--out", "model", SET_TARGETS)
    flags = ["--predictions=p.jsonl", "--set=targets.tags.thresholds.urgent=0.02"]
    targets = cli.json("test", "model", write("u.jsonl", TICKETS[100:]), *flags)["targets"]
    answers = [json.loads(x)["targets"]["tags"] for x in Path("p.jsonl").read_text().splitlines()]
    given = ["urgent" in x["actual"] for x in answers if "urgent" in x["prediction"]]
    [found] = targets["tags"]["thresholds"]
    assert (found["predicted"], found["precision"]) == (len(given), sum(given) / len(given))
    assert targets["team"]["thresholds"] == []


def test_the_advice_for_change_events_is_a_config_that_targets_take(site):
    site.send([event("c", ticket) for ticket in TICKETS[:30]])
    said = site.doctor("targets={team: {label: after.team}}").texts("warning")
    assert any("`input: {envelope: debezium}`" in text for text in said)
