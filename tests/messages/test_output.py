import json

import msgpack
import pytest

from snowstream.learner.core import Core
from snowstream.learner.settings import NetworkSettings
from snowstream.learner.state import Outline, read_sections, unwrap, write_sections
from snowstream.messages.display import json_line, printable
from snowstream.messages.settings import OutputSettings
from snowstream.messages.writer import PredictionWriter
from snowstream.model.fold import Fold
from snowstream.model.settings import ModelSettings
from tests.messages.reading import as_json, read

ODD = 'a"\\\n\0\x1bé\U0001f600' * 5


def trained(labels, rounds=5):
    core = Core(NetworkSettings())
    for label in labels * rounds:
        core.learn(read(as_json({"text": [label]})), label)
    return core


def at_step(core, step):
    sections = read_sections(unwrap(b"".join(core.dump()))[1])
    outline = Outline.decode(sections["outline"][0]).model_copy(update={"learned": step})
    state = write_sections((sections | {"outline": [outline.encode()]}).items())
    return Core.load(core.settings, b"".join(state))


def write(core, value, **settings):
    fold, output = Fold(ModelSettings(), core), OutputSettings(**settings)
    fold.set_rules(output, {})
    fold.reader.read(value)
    return fold.prediction_for(PredictionWriter(output, "main"), b"examples/3/", 1841)


def test_a_prediction_holds_what_the_network_said():
    core = trained(["spam", "ham"])
    value = as_json({"id": "t-1", "label": "ham", "text": ["spam"]})
    confidence = core.predict(read(value)).confidence
    assert json.loads(write(core, value)) == {
        "id": "t-1",
        "prediction": "spam",
        "confidence": pytest.approx(confidence, rel=1e-8),
        "top": [
            {"label": "spam", "confidence": pytest.approx(confidence, rel=1e-8)},
            {"label": "ham", "confidence": pytest.approx(1 - confidence, abs=1e-8)},
        ],
        "actual": "ham",
        "model": "main",
        "model_step": 10,
        "source": "examples/3/1841",
    }


def test_before_any_label_there_is_no_prediction():
    written = json.loads(write(trained([]), b"{}"))
    assert "actual" not in written
    assert [written[key] for key in ("id", "prediction", "confidence", "top")] == [
        None,
        None,
        0,
        [],
    ]


def test_a_doubtful_prediction_is_withheld_but_its_top_is_not():
    written = json.loads(write(trained(["a", "b", "c"]), b"{}", min_confidence=0.99, top=2))
    assert (written["prediction"], len(written["top"])) == (None, 2)


@pytest.mark.parametrize("rounds", [1, 10, 200])
@pytest.mark.parametrize("count", [1, 19])
def test_both_encodings_say_exactly_the_same(rounds, count):
    core = at_step(trained([ODD, *map(str, range(count))], rounds), 2**40)
    fields = {"id": ODD, "label": ODD, "text": [ODD]}
    options = {"top": 100}
    written = json.loads(write(core, as_json(fields), **options))
    assert (written["id"], written["prediction"], written["actual"]) == (ODD,) * 3
    assert written["model_step"] == 2**40
    expected = [share for _, share in core.predict(read(as_json(fields))).top(100)]
    assert [row["confidence"] for row in written["top"]] == pytest.approx(expected, 1e-8, 1e-22)
    assert msgpack.unpackb(write(core, msgpack.packb(fields), **options)) == written
    assert msgpack.unpackb(write(core, as_json(fields), format="msgpack", **options)) == written
    assert json.loads(write(core, msgpack.packb(fields), format="json", **options)) == written


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (b'{\n"a": "\\u001b\xc2\x9b\xe2\x80\xa8\\ud800"}', {"a": "\x1b\x9b\u2028\ud800"}),
        (b'{"a": NaN}', {"a": "NaN"}),
        (msgpack.packb({1: b"\xff", b"k": float("inf")}), {"1": "\\xff", "k": "Infinity"}),
        (msgpack.packb({"t": msgpack.Timestamp(0)}), {"t": "1970-01-01T00:00:00+00:00"}),
        (b"\x81\x90\x01", "\\x81\\x90\x01"),
        (b"[" * 5000, "[" * 5000),
        (b"", ""),
        (None, None),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_any_record_shows_as_one_safe_json_line(value, expected):
    line = json_line(value)
    assert line.isprintable()
    assert json.loads(line) == expected


def test_printable_spells_out_what_a_terminal_would_act_on():
    assert printable("é\r\x9b\u202e\ud800 東") == r"é\r\x9b\u202e\ud800 東"
