"""The files of fastText, Vowpal Wabbit and Weka."""

import json

import pytest

from tests.messages.reading import read_rows


@pytest.fixture
def rows(tmp_path):
    def read(text, name="data.txt", **settings):
        values, bad = read_rows(tmp_path / name, text.encode(), **settings)
        return [json.loads(value) for value in values.values()], bad

    return read


def test_fasttext(rows):
    text = "__label__a one, two\n\nthree __label__b\nfour x__label__c\n__label__a __label__b five"
    assert rows(text, label="team")[0] == [
        {"team": "a", "text": "one, two"},
        {"team": "b", "text": "three"},
        {"team": None, "text": "four x__label__c"},
        {"team": ["a", "b"], "text": "five"},
    ]


def test_vowpal_wabbit(rows):
    text = (
        "+1 |t charged twice\n-1 2.5 'r7|t slow |u:2 age:20 plan=pro\n| new\n1:0 |t a\n1 a\n1 | a:x"
    )
    read, bad = rows(text, weight="w")
    assert read == [
        {"label": "1", "t": ["charged", "twice"]},
        {"label": "-1", "w": 2.5, "id": "r7", "t": ["slow"], "u": ["age", "plan=pro"], "u.age": 40},
        {"features": ["new"]},
    ]
    assert ("one label" in bad[4], "'|'" in bad[5], "'x'" in bad[6]) == (True, True, True)


def test_what_vowpal_wabbits_rows_lose_is_named(rows, caplog):
    read, bad = rows("1 2 |t a\n1 3 |t b\n1 |label c\n")
    assert (len(read), caplog.text.count("input.weight"), "reserved" in bad[3]) == (2, 1, True)


def test_a_table_with_bars_is_not_vowpal_wabbits(rows):
    assert rows("label | text\n1 | a b\n")[0] == [{"label": "1", "text": "a b"}]


ARFF = r"""% generated
@relation 'the tickets'
@attribute 'the text' string
@attribute zip {'08123', 8123}
@attribute amount NUMERIC
@attribute day date "yyyy-MM-dd"
@attribute Team{billing,network}

@data
'it\'s 5, or "6"', 8123, 1.234, 2024-01-31, network
% a comment
12, ?, 007, ?, ?
{0 'a, b', 4 network}
{9 1}
x,8123
"""


def test_arff_by_its_declared_types(rows, caplog):
    read, bad = rows(ARFF)
    assert list(read[0]) == ["the text", "zip", "amount", "day", "label"]
    assert [list(row.values()) for row in read] == [
        ['it\'s 5, or "6"', "8123", 1.234, "2024-01-31", "network"],
        ["12", None, 7, None, None],
        ["a, b", "08123", 0, None, "network"],
    ]
    assert list(bad) == [14, 15]
    assert "'Team', is taken for the label" in caplog.text


def test_arffs_last_attribute_is_a_field_where_the_label_is_named(rows):
    assert list(rows(ARFF, label="zip")[0][0]) == ["the text", "zip", "amount", "day", "Team"]
