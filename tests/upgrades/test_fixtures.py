"""What each release stored opens whole, and goes on. `write_fixtures.py` wrote it.

The rules of learning may change, and keys may be added. So equality with the release is asked only
of what is loaded and has learned nothing since, and only in the keys that the release gave. Of what
is learned afterwards, the counts and the joins must be right, and replicas must agree.
"""

import json
import pickle
import shutil
from collections import Counter
from pathlib import Path

import msgpack
import pytest

from snowstream import Network
from snowstream.model.saved import load_saved

# These follow from the input alone, whatever the rules of learning are.
INPUT_COUNTS = ("examples", "learned", "scored", "rejected", "late_labels", "pending")


def as_said(value, said):
    """The value, less the keys at any depth that the release did not give."""
    if isinstance(value, dict) and isinstance(said, dict):
        return {key: as_said(value[key], said[key]) for key in said if key in value}
    if isinstance(value, list) and isinstance(said, list) and len(value) == len(said):
        return list(map(as_said, value, said))
    return value


def assert_as_said(value, said):
    if isinstance(said, dict) and said.get("calibration_error"):
        # From Python 3.12 on, `sum` rounds its floats otherwise.
        said = said | {"calibration_error": pytest.approx(said["calibration_error"], rel=1e-12)}
    assert as_said(value, said) == said


def pick(result, keys):
    return {key: result[key] for key in keys}


def read_rows(name):
    with Path(name).open("rb") as file:
        return list(msgpack.Unpacker(file) if name.endswith(".msgpack") else map(json.loads, file))


def assert_opens_whole(cli, path, held_out, said):
    assert_as_said(cli.json("inspect", path, "--top", 3), said["inspect"])
    scores = cli.json("test", path, held_out, "--predictions", "predictions.jsonl")
    assert_as_said(scores, said["test"])
    assert_as_said(read_rows("predictions.jsonl"), said["predictions"])


def run(cli, model, *flags):
    return cli.json("run", "--until-idle", "--set", f"model={model}", *flags)


def run_on_empty_disk(cli, model):
    shutil.rmtree("empty", ignore_errors=True)
    return run(cli, model, "--set", "snapshots.path=empty")


def send(cli, rows, *flags):
    cli("send", "-", *flags, stdin="\n".join(map(json.dumps, rows)).encode())


def tail(cli, *topic):
    return [json.loads(line) for line in cli("tail", *topic, "--until-idle").out.splitlines()]


def send_held_out(cli):
    cli("send", "held-out.jsonl")
    return [row["id"] for row in read_rows("held-out.jsonl")]


def assert_answered_once(cli, ids):
    assert Counter(prediction["id"] for prediction in tail(cli)) == Counter(ids)


def assert_caught_up(result, pipeline):
    assert_as_said(result, pick(pipeline["caught_up"], INPUT_COUNTS))


def assert_replicas_agree(first, second):
    keys = (*INPUT_COUNTS, "digest", "mistakes")
    assert pick(first, keys) == pick(second, keys)


def assert_waiting_examples_join(cli, pipeline, model):
    labels, examples = pipeline["labels_to_come"], pipeline["examples_to_come"]
    send(cli, labels, "--topic", "snowstream-labels")
    send(cli, examples)
    before, after = pipeline["caught_up"], run(cli, model)
    outcomes = Counter(before["late_labels"])
    outcomes.update(joined=len(labels), early=len(examples))
    assert_as_said(after["late_labels"], dict(outcomes))
    assert after["learned"] == before["learned"] + len(labels) + len(examples)
    assert after["pending"] == 0
    return after


def shadow_of(pipeline):
    [shadow] = set(pipeline["models"]) - {pipeline["serving"]}
    return shadow


def test_a_saved_model_opens_whole(cli, model):
    assert_opens_whole(cli, "model", model["held_out"], model)


def test_a_saved_model_is_whole_when_python_has_saved_it_again(cli, model):
    network = Network.load("model")
    assert network.digest() == model["inspect"]["digest"]
    assert network.labels == model["inspect"]["labels"]
    assert_as_said(network.settings, model["inspect"]["settings"])
    network.save("again")
    assert_opens_whole(cli, "again", model["held_out"], model)


def test_a_saved_model_learns_more_and_is_saved_again(cli, model):
    network, label = Network.load("model"), model["inspect"]["labels"][0]
    for _ in range(5):
        network.learn_one({"text": "unheard of"}, label)
    network.save("again")
    again = cli.json("inspect", "again")
    assert again["learned"] == model["inspect"]["learned"] + 5
    assert again["digest"] == network.digest() != model["inspect"]["digest"]
    assert_as_said(again["settings"], model["inspect"]["settings"])


def test_a_saved_model_has_no_average_precision_until_it_scores_more(cli, model):
    assert all(x["average_precision"] is None for x in cli.json("inspect", "model")["by_label"])
    network, labels = Network.load("model"), model["inspect"]["labels"][:2]
    for label in labels:
        network.learn_one({"text": "unheard of"}, label)
    network.save("again")
    by_label = cli.json("inspect", "again")["by_label"]
    assert {x["label"] for x in by_label if x["average_precision"]} == set(labels)


def test_a_saved_model_starts_a_pipeline(cli, model):
    Path("config.yaml").write_text(json.dumps(model["inspect"]["settings"]))
    sent = cli.json("send", model["held_out"])["sent"]
    replayed = cli.json("replay", "--into", "main", "--from", "model")
    assert replayed["learned"] == sent

    network = Network.load("model")
    for row, said in zip(read_rows(model["held_out"]), model["predictions"], strict=True):
        network.learn_one(row, said["actual"])
    assert replayed["digest"] == network.digest()


def network_of(learner):
    return learner if isinstance(learner, Network) else learner.network


def test_a_pickle_opens_whole(pickled):
    learner = pickle.loads(Path("pickle").read_bytes())
    network, held_out = network_of(learner), pickled["held_out"]
    assert type(learner).__name__ == pickled["class"]
    assert (network.digest(), network.labels) == (pickled["digest"], pickled["labels"])
    assert_as_said(network.settings, pickled["settings"])
    assert [learner.predict_one(fields) for fields in held_out] == pickled["predictions"]
    probabilities = [learner.predict_proba_one(fields) for fields in held_out]
    assert probabilities == [dict(pairs) for pairs in pickled["probabilities"]]


def test_a_pickle_learns_more_and_is_pickled_again(pickled):
    learner = pickle.loads(Path("pickle").read_bytes())
    for fields in pickled["held_out"]:
        learner.learn_one(fields, "new")
    again = pickle.loads(pickle.dumps(learner))
    assert network_of(again).digest() == network_of(learner).digest() != pickled["digest"]
    assert network_of(again).labels == [*pickled["labels"], "new"]
    assert_as_said(network_of(again).settings, pickled["settings"])
    fields = pickled["held_out"][0]
    assert again.predict_proba_one(fields) == learner.predict_proba_one(fields)


def test_a_pipelines_snapshots_open_whole(cli, pipeline):
    for path, said in pipeline["snapshots"].items():
        assert_opens_whole(cli, path, "held-out.jsonl", said)
    for name, said in pipeline["models"].items():
        assert_as_said(cli.json("inspect", f"state/snapshots/{name}", "--top", 3), said)


def test_status_and_tail_read_a_pipeline_as_it_was_left(cli, pipeline):
    assert_as_said(cli.json("status"), pipeline["status"])
    assert_as_said(tail(cli), pipeline["predictions"])
    assert_as_said(tail(cli, "snowstream-rejects"), pipeline["rejects"])


def test_doctor_finds_no_problem_before_or_after_a_pipeline_runs(cli, pipeline):
    for name in pipeline["models"]:
        assert cli.json("doctor", "--set", f"model={name}")["problems"] == 0
        run(cli, name)
        assert cli.json("doctor", "--set", f"model={name}")["problems"] == 0


def test_compare_brings_both_models_to_the_journals_end(cli, pipeline):
    scored = sum(shard["counts"]["scored"] for shard in pipeline["status"]["shards"])
    compared = cli.json("compare", "main", "second")
    assert [scores["scored"] for scores in compared["models"].values()] == [scored, scored]
    run(cli, pipeline["serving"])
    assert cli.json("compare", "main", "second")["examples"] == pipeline["caught_up"]["scored"]


@pytest.mark.parametrize("first_run", [run, run_on_empty_disk])
def test_a_pipeline_answers_its_unread_and_new_input_once(cli, pipeline, first_run):
    serving = pipeline["serving"]
    result = first_run(cli, serving)
    assert result["role"] == "serving"
    assert_caught_up(result, pipeline)

    new_ids = send_held_out(cli)
    assert run(cli, serving)["learned"] == result["learned"] + len(new_ids)
    assert_answered_once(cli, pipeline["example_ids"] + new_ids)
    rejects = tail(cli, "snowstream-rejects")
    assert sorted(reject["key"] for reject in rejects) == sorted(pipeline["rejected_ids"])
    assert cli.json("status")["lag"] == 0
    settings = cli.json("inspect", f"state/snapshots/{serving}")["settings"]
    assert_as_said(settings, pipeline["models"][serving]["settings"])


def test_each_shard_of_a_pipeline_now_learns_every_new_label(cli, pipeline):
    def steps():
        run(cli, pipeline["serving"])
        folder = Path("state/snapshots", pipeline["serving"])
        return [model.fold.core.learned for model in load_saved(folder)]

    before, new_ids = steps(), send_held_out(cli)
    assert steps() == [count + len(new_ids) for count in before]


def test_waiting_examples_and_early_labels_join(cli, pipeline):
    assert_waiting_examples_join(cli, pipeline, pipeline["serving"])


def test_replicas_with_an_old_disk_and_with_an_empty_one_agree(cli, pipeline):
    serving = pipeline["serving"]
    shutil.copytree("state/snapshots", "old")
    send_held_out(cli)
    owner = run(cli, serving)
    assert owner["digest"] != pipeline["models"][serving]["digest"]
    assert_replicas_agree(run(cli, serving, "--set", "snapshots.path=old"), owner)
    assert_replicas_agree(run_on_empty_disk(cli, serving), owner)


def test_the_shadow_follows_and_can_be_promoted(cli, pipeline):
    serving, shadow = pipeline["serving"], shadow_of(pipeline)
    assert run(cli, shadow)["role"] == "shadow"
    assert len(tail(cli)) == len(pipeline["predictions"])
    run(cli, serving)
    assert_caught_up(run(cli, shadow), pipeline)

    cli("promote", shadow)
    promoted = assert_waiting_examples_join(cli, pipeline, shadow)
    assert promoted["role"] == "serving"
    new_ids = [example["id"] for example in pipeline["examples_to_come"]]
    assert_answered_once(cli, pipeline["example_ids"] + new_ids)
    assert {each["model"] for each in tail(cli) if each["id"] in new_ids} == {shadow}
    assert_replicas_agree(run_on_empty_disk(cli, shadow), promoted)
    assert run(cli, serving)["role"] == "shadow"


@pytest.mark.parametrize("source", ["the topics", "the oldest snapshot", "the newest snapshots"])
def test_a_replay_makes_a_model_that_can_serve(cli, pipeline, source):
    flags = {
        "the topics": [],
        "the oldest snapshot": ["--from", pipeline["oldest_snapshot"]],
        "the newest snapshots": ["--from", "state/snapshots/main"],
    }
    replayed = cli.json("replay", "--into", "third", *flags[source])
    assert replayed["examples"] == len(pipeline["predictions"])
    cli("promote", "third")
    served = assert_waiting_examples_join(cli, pipeline, "third")
    assert served["role"] == "serving"
    assert_replicas_agree(run_on_empty_disk(cli, "third"), served)


def test_an_unfinished_replay_goes_on(cli, pipeline):
    replay = cli("replay", "--into", "unfinished", "--json")
    assert "from where it stopped" in replay.err
    assert json.loads(replay.out)["examples"] == len(pipeline["predictions"])
    run(cli, pipeline["serving"])
    assert_caught_up(run(cli, "unfinished"), pipeline)
