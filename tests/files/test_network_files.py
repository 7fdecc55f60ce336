"""`export` and `import`."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from snowstream.errors import UsageError
from snowstream.files.snow.exchange import export_targets, import_network
from snowstream.files.snow.lexicon import NO_LEXICON
from snowstream.files.snow.network_files import format_targets
from snowstream.learner.core import Core
from snowstream.model.settings import ModelSettings
from tests.files.examples import read_rows, tickets, write_rows
from tests.learner.test_golden import CASES, GOLDEN

NETWORK = """\
target 0 1 0.25 3 4 winnow 0 1.35 0.8 4 0.2
0 : 0 : 10 : 2 1 0.27
0 : 0 : 4294967294 : 3 0 0.2
target 0 -0.847297860387 0.75 3 4 naivebayes 1 0.1 0.5
0 : 1 : 10 : 2 0 -0.405465108
0 : 1 : 4294967294 : 3 0 0
target 1 1 1 4 3 perceptron 2 0.1 4 0.2
1 : 2 : 11 : 4 2 -0.5
"""
CLOUD = (
    "network.learners=[{rule: winnow}, {rule: perceptron, labels: [login]}, {rule: naive_bayes}]"
)
TEXTBOOK = "--set", "network.vote=snow", "--set", CLOUD

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])


def in_order(text):
    """A node's links may come in any order."""
    lines = [line.split() for line in text.splitlines() if line]
    lines.sort(key=lambda words: [words[1], words[7]] if words[0] == "target" else words[:5:2])
    return [word for words in lines for word in words]


def assert_same_network(text, expected, tolerance):
    words, expected_words = in_order(text), in_order(expected)
    assert len(words) == len(expected_words)
    for word, expected_word in zip(words, expected_words, strict=True):
        assert word == expected_word or abs(float(word) - float(expected_word)) <= tolerance


@each_case
def test_train_and_export_give_what_snow_learned(cli, case):
    config, network = GOLDEN / f"{case['case']}.yaml", GOLDEN / f"{case['case']}.net"
    cli(
        "train",
        GOLDEN / case["examples"],
        "--config",
        config,
        "--rounds",
        case["rounds"],
        "--out",
        "m",
    )
    done = cli("export", "m")
    assert_same_network(done.out, network.read_text(), 1e-4)
    assert not done.err


@each_case
def test_snows_network_survives_import_and_predicts_as_the_trained_one(cli, case):
    examples, network = GOLDEN / case["examples"], GOLDEN / f"{case['case']}.net"
    cli("import", network, "--out", "imported")
    exported = cli("export", "imported").out
    assert_same_network(exported, network.read_text(), 1e-6)
    cli("import", "-", "--out", "again", stdin=exported.encode())
    assert cli.json("export", "again")["network"] == exported

    config = GOLDEN / f"{case['case']}.yaml"
    cli("train", examples, "--config", config, "--rounds", case["rounds"], "--out", "trained")
    scores = [cli.json("test", model, examples) for model in ("imported", "trained")]
    for imported, trained in zip(*(each["by_label"] for each in scores), strict=True):
        assert all(imported[key] == trained[key] for key in ("label", "precision", "recall"))
        assert imported["average_precision"] == pytest.approx(
            trained["average_precision"], abs=1e-3
        )


def test_names_come_back_through_a_lexicon(cli):
    rows = [
        row | {"strengths": {"0": 2, "07": 1}} for row in tickets(200, labels=("1", "007", "login"))
    ]
    cli("train", write_rows("a.jsonl", rows), "--out", "model", *TEXTBOOK)
    assert "--lexicon FILE keeps their names" in cli("export", "model").err
    Path("net").write_text(cli("export", "model", "--lexicon", "names").out)
    cli("import", "net", "--lexicon", "names", "--out", "copy")
    assert_same_network(
        cli("export", "copy", "--lexicon", "again").out, Path("net").read_text(), 1e-9
    )
    assert Path("again").read_text() == Path("names").read_text()
    for model in ("model", "copy"):
        cli("test", model, "a.jsonl", "--predictions", f"{model}.jsonl")
    for ours, theirs in zip(read_rows("model.jsonl"), read_rows("copy.jsonl"), strict=True):
        assert ours["prediction"] == theirs["prediction"]
        assert ours["confidence"] == pytest.approx(theirs["confidence"], abs=1e-4)


def test_full_links_beside_naive_bayes_keep_their_own_counts(cli):
    cloud = "network.learners=[{rule: naive_bayes}, {rule: winnow, links: full}]"
    cli(
        "train", GOLDEN / "boolean.snow", "--out", "m", "--set", "network.vote=snow", "--set", cloud
    )
    exported = cli("export", "m").out
    cli("import", "-", "--out", "copy", stdin=exported.encode())
    assert_same_network(cli("export", "copy").out, exported, 1e-6)


def test_export_says_what_a_network_file_cannot_hold(cli):
    file = write_rows("a.jsonl", tickets(20))
    cli("train", file, "--out", "model")
    assert "SNoW lacks" in cli("export", "model", "--lexicon", "names", status=2).err
    assert not Path("names").exists()
    cli(
        "train",
        file,
        "--out",
        "model",
        "--set",
        "network.learners=[{rule: winnow, normalize: true}]",
    )
    assert "no place for network.vote, normalize" in cli("export", "model").err


def test_a_file_from_windows_reads_alike(cli):
    Path("a").write_text(NETWORK)
    Path("b").write_bytes(NETWORK.replace("\n", "\r\n\r\n").replace(" ", "\t").encode("utf-8-sig"))
    assert cli.json("import", "a", "--out", "m") == cli.json("import", "b", "--out", "m")
    assert_same_network(cli("export", "m").out, NETWORK, 1e-6)


def test_the_config_may_add_to_the_file_but_not_contradict_it(cli):
    file = GOLDEN / "winnow.net"
    cli("import", file, "--out", "m", "--set", "network.learners=[{rule: winnow, margin: 2}]")
    (learner,) = cli.json("inspect", "m")["settings"]["network"]["learners"]
    assert (learner["margin"], learner["initial_weight"]) == ([2, 2], 0.37)
    for setting, reason in {
        "learners=[{rule: winnow, alpha: 2}]": "alpha is 2.0 in the config, and 1.35",
        "learners=[{rule: winnow}, {rule: winnow}]": "has 1 learner(s)",
        "bias=false": "has the bias feature",
        "labels=[0, 1]": "'2'",
        "max_links=10": "Raise network.max_links",
    }.items():
        assert (
            reason in cli("import", file, "--out", "n", "--set", f"network.{setting}", status=2).err
        )
    assert not Path("n").exists()


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (NETWORK, "", "no `target` line"),
        ("2 1 0.27", "2 1", "line 2: expected"),
        ("0.27", "1e999", "line 2: a weight must be finite"),
        ("0.27", "-1", "line 2: a weight must be finite, and Winnow's cannot be negative"),
        ("4294967294", "10", "line 3: the node already has a link"),
        ("1 : 2 :", "1 : 0 :", "line 8: no `target` line above"),
        ("naivebayes 1", "naivebayes 0", "line 4: this node is already on line 1"),
        ("perceptron 2", "svm 2", "line 7: expected the rule"),
        ("0.8 4 0.2", "0.8 4", "line 1: expected numbers for alpha"),
        ("1.35", "0.5", "alpha"),
        ("0.25", "7", "line 1: a cloud confidence"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(cli, old, new, reason):
    Path("net").write_text(NETWORK.replace(old, new))
    assert reason in cli("import", "net", "--out", "model", status=2).err


@pytest.mark.parametrize(
    "text",
    [
        "0 spam",
        '{"version": 2}',
        '{"version": 1, "labels": {"0": "a", "1": "a"}}',
        '{"version": 1, "labels": {"0": "1"}}',
        '{"version": 1, "labels": {"0": ""}}',
    ],
)
def test_a_bad_lexicon_is_refused(cli, text):
    Path("net").write_text(NETWORK)
    Path("names").write_text(text)
    assert "lexicon" in cli("import", "net", "--lexicon", "names", "--out", "m", status=2).err


WORDS = NETWORK.replace("\n", " \n ").split(" ")
STRANGE = ["", "0", "1", "-1", "1e308", "1e-320", "nan", "4294967295", "9" * 18, "9" * 5000, "٣"]
edits = st.tuples(
    st.integers(0, len(WORDS) - 1), st.sampled_from(STRANGE + WORDS) | st.text(max_size=3)
)


@settings(
    max_examples=300,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(edits, min_size=1, max_size=3))
def test_a_mangled_file_is_refused_or_makes_a_model_that_works(tmp_path, changes):
    file, fold = tmp_path / "net", None
    file.write_text(" ".join((dict(enumerate(WORDS)) | dict(changes)).values()))
    with suppress(UsageError):
        fold = import_network(str(file), NO_LEXICON, ModelSettings())
    if fold:
        core = Core.load(fold.settings.network, b"".join(fold.core.dump()))
        assert core.digest() == fold.core.digest()
        assert 0 <= core.predict(fold.reader.read(b'{"strengths": {"10": 1}}')).confidence <= 1
        file.write_text("".join(format_targets(export_targets(core)[0])))
        assert import_network(str(file), NO_LEXICON, ModelSettings()).core.labels == core.labels
