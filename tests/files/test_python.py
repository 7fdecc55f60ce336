import copy
import pickle
import subprocess
import sys
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import pytest

from snowstream import Network
from snowstream.errors import Rejected, UsageError
from tests.files.examples import read_rows, tickets, write_rows


def taught(network, rows):
    for row in rows:
        network.learn_one({"size": row["size"], "text": row["text"]}, row["label"])
    return network


def test_it_learns_predicts_and_counts_as_train_does(cli):
    rows = tickets(300)
    trained = cli.json("train", write_rows("a.jsonl", rows), "--out", "trained")
    network, mistakes = Network(), 0
    for row in rows:
        mistakes += network.predict_one(row) != row["label"]
        network.learn_one(row, row["label"])
    assert (network.digest(), mistakes) == (trained["digest"], trained["mistakes"])
    assert taught(Network(), rows).digest() == Network.load("trained").digest() == trained["digest"]
    network.save("saved")
    assert cli.json("inspect", "saved") == cli.json("inspect", "trained")


def test_a_saved_network_gives_the_command_the_same_probabilities(cli):
    network, rows = taught(Network(), tickets(100)), tickets(20, seed=1)
    network.save("saved")
    cli("test", "saved", write_rows("a.jsonl", rows), "--predictions", "out")
    for row, answer in zip(rows, read_rows("out"), strict=True):
        expected = {each["label"]: each["confidence"] for each in answer["top"]}
        assert network.predict_proba_one(row) == pytest.approx(expected, abs=1e-6)
        assert network.predict_one(row) == answer["prediction"]


def test_a_map_that_changes_between_calls_is_read_anew():
    network, plain, x = Network(), Network(), {}
    for row in tickets(50):
        network.predict_one(x)
        x.update(size=row["size"], text=row["text"])
        for each in (network, plain):
            each.learn_one(x, row["label"])
        assert network.predict_proba_one(x) == copy.copy(plain).predict_proba_one(x)
    assert network.digest() == plain.digest()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_goes_on_alike_and_apart(duplicate):
    network = taught(Network(max_links=5000), tickets(100))
    before, twin = network.digest(), taught(duplicate(network), tickets(50, seed=1))
    assert network.digest() == before
    assert taught(network, tickets(50, seed=1)).digest() == twin.digest()
    assert twin.settings == network.settings


def test_labels_are_text_as_in_messages():
    network = Network()
    for label in (1, 1.0, "1", True, "true", None, "", float("nan"), 2.5):
        network.learn_one({"a": 1}, label)
    assert network.labels == ["1", "true", "2.5"]


@pytest.mark.parametrize(
    ("x", "y"),
    [({"a": 1}, "c"), ({"a": 1}, ["a"]), ({"a": object()}, "a"), ("text", "a"), (None, "a")],
)
def test_what_is_rejected_changes_nothing(x, y):
    network = Network(labels=["a", "b"])
    before = pickle.dumps(network)
    with pytest.raises(Rejected):
        network.learn_one(x, y)
    assert pickle.dumps(network) == before


def test_settings_come_as_keywords_or_as_a_config():
    config = {
        "labels": {"wait": "1h"},
        "network": {"vote": "snow", "bias": True},
    }
    network = Network(config, bias=False, labels=[1, 2])
    assert (
        network.settings
        == Network(
            vote="snow", labels={"wait": 3600}, network={"labels": ["1", "2"], "bias": False}
        ).settings
    )
    assert (network.labels, network.settings["network"]["bias"]) == (["1", "2"], False)
    assert Network(network.settings).settings == network.settings
    with pytest.raises(ValueError, match=r"Did you mean network\.max_links"):
        Network(maxlinks=3)
    with pytest.raises(ValueError, match=r"Network\.load"):
        Network("model")


def test_paths_that_cannot_be_used_are_refused(tmp_path):
    with pytest.raises(UsageError, match="is a folder"):
        Network().save(tmp_path)
    with pytest.raises(UsageError, match="missing"):
        Network.load(tmp_path / "missing")


def test_imports_stay_light():
    script = (
        "import sys, snowstream; assert 'pydantic' not in sys.modules; snowstream.Network();"
        "assert not {'rich', 'typer'} & set(sys.modules); import snowstream.cli;"
        "assert not {'matplotlib', 'numpy', 'river'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("labels", [(True, False), (3, 1, 2), ("a", "b")])
def test_river_gets_its_own_labels_back(labels):
    from river import evaluate, metrics

    from snowstream.river import NetworkClassifier

    stream = [(dict(enumerate(x["text"].split())), x["label"]) for x in tickets(400, labels)]
    model = NetworkClassifier({"max_links": 9999}).clone()
    assert evaluate.progressive_val_score(stream, model, metrics.Accuracy()).get() > 0.65
    assert 0 < evaluate.progressive_val_score(stream, model, metrics.CrossEntropy()).get() < 0.7
    answers = pickle.loads(pickle.dumps(model)).predict_proba_one(stream[0][0])
    assert sorted(map(repr, answers)) == sorted(map(repr, labels))
    assert model.network.settings["network"]["max_links"] == 9999


def test_predict_one_withholds_what_is_below_min_confidence(tmp_path):
    plain = taught(Network(), tickets(100))
    wary = taught(Network(output={"min_confidence": 0.8}), tickets(100))
    wary.save(tmp_path / "model")
    rows = tickets(50, seed=1)
    expected = [
        plain.predict_one(x) if max(plain.predict_proba_one(x).values()) >= 0.8 else None
        for x in rows
    ]
    assert 0 < expected.count(None) < len(rows)
    loaded = Network.load(tmp_path / "model", min_confidence=0.8)
    for network in (
        wary,
        copy.deepcopy(wary),
        loaded,
        taught(Network(wary.settings), tickets(100)),
    ):
        assert list(map(network.predict_one, rows)) == expected


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"broker": {}}, "broker: only the service.*network.*output.min_confidence"),
        ({"output": {"top": 1}}, "output.top. The keys here are min_confidence"),
        ({"learners": [{"rule": "winow"}]}, r"learners.0.rule: it should be .* mean winnow\?"),
        ({"learners": [{"alpha": 2}]}, "learners.0.rule is missing"),
        ({"input": {"fields": {"a": "ignor"}}}, r"Did you mean ignore\?"),
    ],
)
def test_settings_that_cannot_apply_are_refused_plainly(settings, said):
    with pytest.raises(ValueError, match=said):
        Network(settings)


def test_x_must_be_a_dict():
    import numpy

    for x in ("hello", numpy.ones(3), [1], 3, None):
        with pytest.raises(Rejected, match="x must be a dict of fields"):
            Network().predict_one(x)


def test_river_may_name_features_by_ngrams_and_by_any_word():
    from river import evaluate, feature_extraction, metrics

    from snowstream.river import NetworkClassifier

    # Only the order of the words tells the label.
    stream = [("candidates bite strengths", True), ("strengths bite candidates", False)] * 100
    model = feature_extraction.BagOfWords(ngram_range=(1, 2)) | NetworkClassifier()
    assert evaluate.progressive_val_score(stream, model, metrics.Accuracy()).get() > 0.8


def test_threads_can_share_a_network():
    class Slow(Mapping):
        """Other threads get their turn while this is read."""

        def __init__(self, number):
            self._fields = {"text": " ".join(f"Größe{number}x{n}" for n in range(number % 300))}

        def __getitem__(self, key):
            time.sleep(0)
            return self._fields[key]

        def __iter__(self):
            return iter(self._fields)

        def __len__(self):
            return 1

    def work(number):
        network.learn_one({"nested": Slow(number)}, f"label{number % 40}")
        assert sum(network.predict_proba_one({"nested": Slow(number)}).values()) < 1.001
        if number % 50 == 0:
            assert pickle.loads(pickle.dumps(network)).labels

    network = Network()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(600)))
    assert repr(network) == "<Network: 40 labels, 600 examples learned>"
