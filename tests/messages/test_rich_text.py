"""`input.text: rich`: its features, what can be learned from them, and how they are shown."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snowstream import Network
from snowstream.checks.leaks import find_leaks
from snowstream.cli.reporting import summaries_of
from snowstream.config import Config
from snowstream.learner.credits import by_field
from snowstream.learner.hashing import feature_key
from snowstream.learner.inspection import explain
from snowstream.messages.limits import MAX_FEATURES
from snowstream.messages.reader import MessageReader
from snowstream.messages.reasons import find_reasons
from snowstream.messages.settings import InputSettings
from snowstream.model.feed import RowFeed
from snowstream.model.fold import Fold
from snowstream.model.model import Model
from snowstream.model.settings import ModelSettings
from snowstream.reports.contents import contents_of
from tests.messages.reading import as_json, names, read, read_both

FILLERS = ["the parcel", "my order", "your service", "this phone", "that hotel", "the soup"]


def added(value, **reading):
    """The features that rich text has, and words lack."""
    rich, words = (names({"f": value}, text=x, **reading).get("f", []) for x in ("rich", "words"))
    assert set(words) <= set(rich)
    return set(rich) - set(words)


def test_a_sentence_gives_signs_pairs_parts_and_its_second_word():
    assert added("Card NOT delivered!") == {
        *['"(start) card*"', '"card* not"', '"not deli*"', '"deli* !"', '"! (end)"', '"!"'],
        *["car*", "*card*", "not*", "del*", "*deli*", "*eliv*", "*live*", "*iver*", "*vere*"],
        *["*ered*", "not(2nd)"],
    }


def test_parts_count_characters_and_a_code_gives_only_its_start():
    found = added("ein größer 08715551234")
    parts = {token for token in found if token.endswith("*")}
    assert parts == {"ein*", "grö*", "*grös*", "*röss*", "*össe*", "*sser*", "087*"}


def test_an_unspaced_script_gives_single_characters_and_triples():
    found = {token for token in added("不好吃 啊") if token.strip('"').isalpha()}
    assert found == {'"不"', '"好"', '"吃"', '"啊"', '"不好吃"'}


@pytest.mark.parametrize(
    "value",
    ["Married-civ-spouse", "ann@example.org", "https://example.org/a?b=c", "A-1042", "Zürich"],
)
def test_a_key_or_a_category_gives_only_its_words_unless_it_is_declared_a_text(value):
    assert added(value) == set()
    assert added(value, fields={"f": "text"})


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("New York", {'"new york*"'}),
        ("not good", {'"not good*"'}),
        ("👍", {'"👍"'}),
        ("ok👍", {'"👍"', '"ok 👍"'}),
        (["No signal", "uk"], {'"no sign*"'}),
        ("2024-02-29 13:05", set()),
    ],
)
def test_under_three_words_give_only_their_pair_and_emoji(value, expected):
    assert added(value) == expected


def test_a_flag_is_one_sign():
    assert {x for x in added("🇫🇷🇬🇧") if " " not in x} == {'"🇫🇷"', '"🇬🇧"'}


def test_a_declared_category_stays_as_it_is():
    value = "a b\u200b c"
    assert names({"f": value}, fields={"f": "category"}) == {"f": [f"={value}"]}


@pytest.mark.parametrize(
    "disguised",
    [
        "Fr\u200bee pr\u200dize n\u2060ow",
        "\ufeffFree pri\u00adze \u202enow\U000e0041",
        "\uff26\uff52\uff45\uff45\u3000prize now",
        "\U0001d405\U0001d42b\U0001d41e\U0001d41e \u24dfrize now",
        "<p>Fr&#8203;ee prize now</p>",
    ],
)
def test_invisible_characters_and_styled_letters_hide_no_word(disguised):
    assert names({"f": disguised}) == names({"f": "Free prize now"})
    assert {"free", "prize", "now"} <= set(names({"f": [disguised]})["f"])


def test_words_reads_a_disguise_as_it_always_has():
    assert names({"f": "fr\u200bee"}, text="words") == {"f": ["fr", "ee", "=fr\u200bee"]}


def test_a_long_text_has_all_its_words_and_the_rest_only_for_its_opening():
    words = [f"w{n}" for n in range(65)]
    assert {'"w62 w63"', '"w63 (end)"'} <= added(" ".join(words[:64]))
    pairs = {token for token in added(" ".join(words)) if token.startswith('"')}
    assert len(pairs) == 24
    assert '"w22 w23"' in pairs


def test_many_texts_in_a_message_stay_within_the_limit_on_features():
    chance = random.Random(0)

    def text():
        return " ".join("".join(chance.choices("abcdefghijklmnop", k=12)) for _ in range(30))

    texts = [text() for _ in range(1000)]
    for fields in ({f"f{n}": each for n, each in enumerate(texts)}, {"f": texts}):
        counts = [
            sum(map(len, read(as_json(fields), text=kind).feature_names().values()))
            for kind in ("words", "rich")
        ]
        assert counts[0] <= counts[1] < counts[0] + MAX_FEATURES // 4


TEXTS = st.lists(
    st.text(max_size=4)
    | st.sampled_from([" ", " ", "ΐ" * 30, "x" * 70, "\U00020000" * 3, "\U00010400" * 20, "\u200b"])
    | st.sampled_from(["=", "@", "#4028/1", "*", '"', "😀\u200d", "\U0001d405", "a b " * 20]),
    max_size=12,
).map("".join)


@settings(derandomize=True, max_examples=120, deadline=None)
@given(st.lists(TEXTS, min_size=1, max_size=6), st.sampled_from([{}, {"f": "text"}]))
def test_any_text_reads_alike_in_any_order_when_kept_and_by_its_stored_tokens(texts, kinds):
    reader = MessageReader(InputSettings(fields=kinds, values="literal"))
    expected = reader.read_fields({"f": [{"g": text} for text in texts]}).contents()
    assert reader.read_kept(reader.kept()).contents() == expected
    assert reader.read_fields({"f": [{"g": text} for text in texts[::-1]]}).contents() == expected
    tokens = reader.message.feature_names().get("f.g", [])
    keys = [key for field in expected for key in field["keys"]]
    assert [feature_key("f.g", token) for token in tokens] == keys


def test_a_text_is_one_field_for_the_gate_and_for_input_only():
    fields = {"a": "it is not good 😀", "b": "nor is this one"}
    assert [each["path"] for each in read_both(fields, only=["a"]).contents()] == ["a"]
    assert list(names(fields, fields={"a": "ignore"})) == ["b"]


def negation(chance):
    """Each word is as common under either label."""
    first, second = chance.sample(["good", "bad"], 2)
    text = f"{chance.choice(FILLERS)} was not {first} but {second} in the end"
    return text, "happy" if second == "good" else "angry"


def emoji(chance):
    face, label = chance.choice(
        [("😀", "happy"), ("👍🏽", "happy"), ("😡", "angry"), ("👎", "angry")]
    )
    return f"{chance.choice(FILLERS)} came today {face} and that is all I will say", label


def spelling(chance):
    """No form of a word comes twice."""
    stem, label = chance.choice([("delight", "happy"), ("infuriat", "angry")])
    ending = "".join(chance.choices("abcdefgh", k=6))
    return f"{chance.choice(FILLERS)} left me {stem}{ending} this morning", label


def generated(kind):
    chance = random.Random(0)
    rows = (kind(chance) for _ in range(600))
    return [as_json({"note": text, "label": label}) for text, label in rows]


def folded(rows, text="rich"):
    fold = Fold(ModelSettings(input=InputSettings(text=text)))
    fold.apply(RowFeed(rows, range(len(rows)), ""))
    return fold


@pytest.mark.parametrize("kind", [negation, emoji, spelling])
def test_it_learns_what_words_cannot(kind):
    rows = generated(kind)
    rich, words = (folded(rows, x).scoreboard.tally().totals["mistakes"] for x in ("rich", "words"))
    assert rich < 0.05 * len(rows)
    assert words > 0.35 * len(rows)


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        (negation, "The soup was NOT good but bad", {"NOT good", "good but", "but bad", "bad"}),
        (emoji, "It came today 😡 and so on", {"😡", "today 😡", "😡 and"}),
        (spelling, "It is truly Infuri\u200bating", {"Infuriating"}),
    ],
)
def test_a_reason_names_the_field_and_quotes_the_text(kind, text, expected):
    fold = folded(generated(kind))
    explanation = explain(fold.core, fold.reader.read(as_json({"note": text})))
    [reason] = find_reasons(by_field(explanation.parts), fold.reader, 3)
    assert (reason["field"], reason["value"]) == ("note", text)
    assert reason["words"][0] in expected


def test_a_reason_quotes_a_contraction_whole():
    network = Network()
    for number in range(300):
        verb = ["does", "doesn't"][number % 2]
        network.learn_one({"note": f"Today it {verb} work {number}"}, verb)
    [reason] = network.explain({"note": "Now it doesn't start"})["reasons"]
    assert reason["words"][0] == "doesn't"
    assert all(set(words.split()) <= set(reason["value"].split()) for words in reason["words"])


def strongest(rows):
    models = [Model(folded(rows), "main")]
    found = contents_of(models, summaries_of(models, Config()), 8)["strongest_features"]
    return [each["feature"] for each in found["angry"]]


def test_inspect_shows_a_part_only_where_no_strong_word_holds_it():
    def whole_words(chance):
        word, label = chance.choice([("delighted", "happy"), ("infuriated", "angry")])
        return f"{chance.choice(FILLERS)} left me {word}", label

    shown = strongest(generated(whole_words))
    assert {"note:infuriated", 'note:"me infu*"'} <= set(shown)
    assert "note:*furi*" not in shown
    assert "note:*furi*" in strongest(generated(spelling))


def test_a_note_that_names_the_label_in_varied_places_is_still_a_leak():
    def closing_note(chance):
        label = chance.choice(["billing", "network"])
        note = f"case closed, {label}" if chance.random() < 0.83 else f"{label}, case closed"
        return f"{note} {chance.randrange(10**6)}", label

    assert [leak.path for leak in find_leaks(generated(closing_note), InputSettings())] == ["note"]


def test_a_stored_model_without_the_setting_keeps_words():
    stored = json.loads(json.dumps(ModelSettings().to_stored()))
    assert stored["input"].pop("text") == "rich"
    former = ModelSettings.from_stored(stored)
    assert former.input.text == ModelSettings().input_over(former).text == "words"
    assert ModelSettings(input={"text": "rich"}).input_over(former).text == "rich"
