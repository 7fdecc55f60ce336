"""How each task's labels are spelt, and which settings are refused."""

import msgpack
import pytest
from pydantic import ValidationError

from snowstream.config import Config, load_config
from snowstream.errors import Rejected
from snowstream.messages.reader import LabelReader, MessageReader
from snowstream.model.settings import ModelSettings
from tests.messages.reading import as_json
from tests.service.rig import TARGETS


def label_of(task, value, **label_map):
    reader = MessageReader(ModelSettings(input={"task": task}).input, label_map)
    both = [reader.read(encode({"label": value})).label for encode in (as_json, msgpack.packb)]
    assert both[0] == both[1]
    return both[0]


@pytest.mark.parametrize(
    ("task", "value", "expected"),
    [
        ("tags", ["b", "a", "b", None, 1.0], ("1", "a", "b")),
        ("tags", [], ()),
        ("tags", None, None),
        ("tags", ["a, b"], ("a, b",)),
        ("tags", "b; a,c|", ("a", "b", "c")),
        ("tags", ' ["b", "e\\u0301"]', ("b", "é")),
        ("tags", "[]", ()),
        ("tags", 7, ("7",)),
        ("number", 0, 0.0),
        ("number", -2.5, -2.5),
        ("number", " 1e3", 1000.0),
        ("number", "", None),
    ],
)
def test_a_label_in_its_usual_spellings(task, value, expected):
    assert repr(label_of(task, value)) == repr(expected)


@pytest.mark.parametrize(
    ("task", "value", "said"),
    [
        ("class", ["a"], "to tags"),
        ("tags", [["a"]], "a label is a list"),
        ("tags", {"a": True}, "a label is a map"),
        ("tags", "[a, b]", "no list in JSON"),
        ("tags", list(range(1001)), "over 1,000 tags"),
        ("number", "3 hours", "needs a number"),
        ("number", "1_0", "needs a number"),
        ("number", True, "needs a number"),
        ("number", [1], "needs a number"),
        ("number", 1e31, "within"),
    ],
)
def test_a_label_of_another_kind_is_rejected(task, value, said):
    with pytest.raises(Rejected, match=said) as caught:
        label_of(task, value)
    assert caught.value.kind == "bad_label"


def test_the_map_takes_each_tag_and_a_numbers_placeholder():
    assert label_of("tags", ["a", "b", "c"], a="c", b=None) == ("c",)
    assert label_of("number", -1, **{"-1": None}) is None
    assert label_of("number", "never", never="1000") == 1000


def test_no_targets_label_is_a_feature():
    targets = TARGETS | {"hours": {"label": "done.hours", "task": "number"}}
    reader = MessageReader(ModelSettings(targets=targets).input)
    for done in ({"hours": 2, "by": "x"}, '{"hours": 2, "by": "x"}'):
        message = reader.read(as_json({"team": "a", "tags": ["b"], "done": done, "label": "c"}))
        assert message.labels == [2.0, ("b",), "a"]
        assert set(message.feature_names()) == {"done.by", "label"}
    assert reader.read(as_json({"tags": []})).labels == [None, (), None]


def test_a_reject_names_its_target():
    settings = ModelSettings(targets=TARGETS)
    reader = LabelReader(settings.labels, examples=settings.input)
    with pytest.raises(Rejected, match=r"^target hours: "):
        reader.read(as_json({"id": 1, "hours": "soon"}))
    with pytest.raises(Rejected, match="no label at 'hours' or 'tags' or 'team'"):
        reader.read(as_json({"id": 1, "label": "a"}))


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"input": {"label": "x"}}, "take out input.label"),
        ({"input": {"task": "tags"}}, "take out input.task"),
        ({"labels": {"default": "ok"}}, "Set targets.hours.default, or null"),
        ({"labels": {"id": "team"}}, "each needs a path of its own"),
        ({"network": {"labels": ["a"]}}, "which target"),
        ({"input": {"candidates": "teams"}}, "which target"),
        ({"targets": {"a": {}, "b": {"label": "a.x"}}}, "each needs a path of its own"),
        ({"targets": {"a": {"default": ["x"]}}}, "targets.a.default: a list"),
        ({"targets": {"a": {"map": {"x": "y", "y": "z"}}}}, "mapped in turn"),
        ({"targets": {"a": {"task": "number", "thresholds": {"x": 0.5}}}}, "no thresholds"),
        ({"targets": {"a": {"label": "$key"}}}, "a path in the message"),
        ({"targets": {"a.b": {}}}, "a target's name"),
        ({"targets": {f"t{number}": {} for number in range(33)}}, "at most 32"),
    ],
)
def test_settings_that_cannot_be_meant_are_refused(settings, said):
    with pytest.raises(ValidationError, match=said):
        Config.model_validate({"targets": TARGETS} | settings)


def test_a_target_takes_over_what_it_does_not_set():
    targets = {"a": {}, "b": {"default": None, "map": {}}, "n": {"task": "number"}}
    settings = ModelSettings(targets=targets, labels={"default": 0, "map": {1: 2}})
    for each in (settings, ModelSettings.from_stored(settings.to_stored())):
        found = [(target.default_truth, target.map) for target in each.all_targets.values()]
        assert found == [("0", {"1": "2"}), (None, {}), (0.0, {})]


def test_neither_thresholds_nor_the_order_of_targets_are_part_of_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stored = ModelSettings(targets=TARGETS)
    other = ModelSettings(
        targets=dict(reversed((TARGETS | {"team": {"thresholds": {"a": 1}}}).items()))
    )
    assert repr(other.to_stored()) == repr(stored.to_stored())
    only_thresholds = load_config(assignments=["targets.team.thresholds.v1.5=0.2"])
    assert only_thresholds.targets["team"].thresholds == {"v1.5": 0.2}
    for settings in (other, ModelSettings(), only_thresholds.model_settings):
        assert settings.differences_from(stored) == []
    fewer, changed = {"team": {}}, TARGETS | {"tags": {"task": "class"}}
    keys = [ModelSettings(targets=x).differences_from(stored)[0].key for x in (fewer, changed)]
    assert keys == ["targets", "targets.tags.task"]
    assert not {"targets", "task"} & {
        *ModelSettings().to_stored(),
        *ModelSettings().to_stored()["input"],
    }
