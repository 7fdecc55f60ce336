import csv
import io
import json
import random

import pytest

from snowstream.errors import UsageError
from tests.messages.reading import read_rows
from tests.messages.test_parsers import ROUNDS

CLEAN = """\
id,label,text,amount,day,urgent
007,1,"Win, now",1234.5,2024-01-31,true
008,2,,-3,2024-02-01,false
"""
EXPECTED = [
    {
        "id": "007",
        "label": "1",
        "text": "Win, now",
        "amount": 1234.5,
        "day": "2024-01-31",
        "urgent": True,
    },
    {"id": "008", "label": "2", "text": None, "amount": -3, "day": "2024-02-01", "urgent": False},
]
SEMICOLONS = CLEAN.replace(",", ";").replace("Win;", "Win,")


@pytest.fixture
def table(tmp_path):
    def read(text, **settings):
        data = text if isinstance(text, bytes) else text.encode()
        values, bad = read_rows(tmp_path / "table.csv", data, **settings)
        return [json.loads(value) for value in values.values()], bad

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        SEMICOLONS.replace(";", "|"),
        SEMICOLONS.replace(";", ", "),
        SEMICOLONS.replace("1234.5", "1234,5"),
        SEMICOLONS.replace("1234.5", "1.234,5"),
        SEMICOLONS.replace("1234.5", "1\u00a0234,5"),
        "sep=;\n" + SEMICOLONS,
        CLEAN.replace("1234.5", '"1,234.5"').replace("-3,", "(3),"),
        CLEAN.replace("1234.5", "1.2345E+03").replace(",1,", ",1.0,"),
        CLEAN.replace("id,label", "ID, Label "),
        CLEAN.replace("true", "TRUE").replace("false", "False"),
        CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "01/02/2024"),
        CLEAN.replace("2024-01-31", "1/31/2024").replace("2024-02-01", "2/1/2024"),
        CLEAN.replace("2024-01-31", "31 Jan 2024").replace("2024-02-01", "1 Feb 2024"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n  \n,,,,,\n"),
        "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
        "Tickets, by label,,,,\nExported,2024\n\n" + CLEAN,
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("008", CLEAN.splitlines()[0] + "\n008"),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(table, text):
    assert table(text) == (EXPECTED, {})


def test_a_title_is_passed_over_though_no_column_is_known(table):
    assert table("Readings\n\na,b\n1,2\n") == ([{"a": 1, "b": 2}], {})


def test_a_cell_that_spells_a_reserved_key_is_no_header(table):
    rows, _ = table("word,tag,n\nthe,DT,1\nlabel,NN,2\n")
    assert [row["word"] for row in rows] == ["the", "label"]


def test_one_column_is_a_table_too(table):
    assert table("text\nsome words\n") == ([{"text": "some words"}], {})


def test_rows_of_units_and_totals_are_named(table):
    rows, bad = table(CLEAN.replace("007", ",,,EUR,,\n007") + "Total,,,1231.5,,\n")
    assert rows == EXPECTED
    assert ("units" in bad[2], "totals" in bad[5]) == (True, True)


def test_a_bad_row_is_named_and_costs_no_other(table):
    data = (
        b'label,text\na,"two\nlines"\nb\nc,d,e\nd,"open\ne,plain\nf,"x, y"\ng,caf\xe9\nh,"\xc3\xa9'
    )
    rows, bad = table(data)
    assert [row["label"] for row in rows] == ["a", "e", "f"]
    assert list(bad) == [4, 5, 6, 9, 10]
    assert ("3 cells" in bad[5], "quote" in bad[6], "encoding" in bad[9]) == (True, True, True)


def test_stray_quotes_in_tab_separated_text_stay_text(table):
    texts = ['"Hi" he said', '"never closed', "plain", 'closed"', '"open']
    rows, bad = table("label\ttext\n" + "".join(f"a\t{text}\n" for text in texts))
    assert ([row["text"] for row in rows], bad) == (texts, {})


def test_settings_decide_what_stays_text(table):
    text = 'Ref,Y,ZIP,n,candidates,v\n01,007,01234,01234,a; 1.0,"[0.5, 1]"\n'
    rows, _ = table(text, id="ref", label="y", fields={"zip": "category", "n": "number"})
    assert rows == [
        {
            "ref": "01",
            "y": "007",
            "zip": "01234",
            "n": 1234,
            "candidates": ["a", "1"],
            "v": [0.5, 1],
        }
    ]


def test_digits_with_a_leading_zero_are_codes(table):
    rows, _ = table("zip,n,word\n08123,0,007\n8123,0.5,x\nn/a,05.5,7\n")
    assert [list(row.values()) for row in rows] == [
        ["08123", 0, "007"],
        ["8123", 0.5, "x"],
        [None, 5.5, 7],
    ]
    rows, _ = table("zip\n" + "8123\n" * 2000 + "08123\n")
    assert rows[-2:] == [{"zip": 8123}, {"zip": "08123"}]


def test_columns_of_one_name_are_one_list(table):
    rows, _ = table("Labels,text,Labels,n,n\nui,a,auth,1.5,2\n,b,csv,,\n")
    assert rows == [
        {"Labels": ["ui", "auth"], "text": "a", "n": [1.5, 2]},
        {"Labels": ["csv"], "text": "b", "n": []},
    ]


@pytest.mark.parametrize("units", [",,$,-", "-,-,[kg],m2", ",,%,"])
def test_a_row_of_units_is_bad_and_decides_nothing(table, units):
    rows, bad = table(f'label,text,amount,items\n{units}\na,one,"1,200.5",1\nb,two,3,2\n')
    assert ([row["amount"] for row in rows], list(bad)) == ([1200.5, 3], [2])


@pytest.mark.parametrize("separator", ",;\t")
def test_quotes_escaped_by_a_backslash_are_read(table, separator):
    texts = ['it says "overdue", why', 'a 5"', f'a "b"{separator} c', '"two"\nlines', '"', "plain"]
    out = io.StringIO()
    dialect = {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_ALL}
    writer = csv.writer(out, delimiter=separator, **dialect)
    writer.writerows([["text", "label"], *([text, "a"] for text in texts)])
    rows, bad = table(out.getvalue())
    assert ([row["text"] for row in rows], bad) == (texts, {})


def test_a_backslash_is_otherwise_text(table):
    rows, _ = table('a,b\n"C:\\new\\","x, y"\n"{""k"": ""\\""""}",\\N\n')
    assert rows == [{"a": "C:\\new\\", "b": "x, y"}, {"a": '{"k": "\\""}', "b": "\\N"}]


def test_a_cell_may_end_in_a_backslash_beside_one_that_ends_in_a_quote(table):
    assert table('a,b\n"C:\\","a 5"""\n') == ([{"a": "C:\\", "b": 'a 5"'}], {})


def test_the_commas_in_a_long_quoted_text_are_no_separator(table):
    text = "\n".join(["one, two, three"] * 50)
    assert table(f'label;text\na;"{text}"\n') == ([{"label": "a", "text": text}], {})


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["31/Jan/24 2:30 PM", "1/Feb/24 9:05 AM"], "2024-01-31T14:30:00"),
        (["Wed, 31 Jan 2024 10:00:00 +0100"], "2024-01-31T10:00:00+01:00"),
        (["01.02.24", "13.02.24"], "2024-02-01"),
        (["01-02-2024 9:05", "01-13-2024 10:00"], "2024-01-02T09:05:00"),
        (["2024/02/01"], "2024-02-01"),
        (["May 5, 2024"], "2024-05-05"),
        (["31-Jan-69"], "1969-01-31"),
        (["31-Jan-68"], "2068-01-31"),
        *(([text], text) for text in ("1.2.3", "1.10.12", "5 hours 20", "45/01/02", "3 red 2024")),
    ],
)
def test_dates_are_read_and_what_only_looks_like_one_is_not(table, cells, first):
    assert table("label\tx\n" + "".join(f"a\t{cell}\n" for cell in cells))[0][0]["x"] == first


@pytest.mark.parametrize(
    "text", ["3,0,0,billing\n5,1,0,network\n", "0.5,a\n1.5,b\n", "ham\ta\nham\tb\nham\tc\n"]
)
def test_an_example_is_not_taken_for_the_header(table, text):
    with pytest.raises(UsageError, match=r"line 1 .* --columns"):
        table(text)


def test_a_header_that_nothing_vouches_for_is_named(table, caplog):
    table("town,people\nUlm,130000\n")
    assert not caplog.text
    table("ham,hello\nspam,win\n")
    assert "Line 1 is taken for the header" in caplog.text


def test_two_stray_quotes_do_not_swallow_the_rows_between_them(table):
    rows, bad = table('label,text\na,"open\n' + "b,plain\n" * 20 + 'c,a disk of 5"\n')
    assert (len(rows), list(bad)) == (21, [2])


def test_columns_may_be_named_by_numbers(table):
    assert table("town,2023,2024\nUlm,1,2\n")[0] == [{"town": "Ulm", "2023": 1, "2024": 2}]


def test_a_missing_number_is_null_but_the_same_word_in_a_text_is_not(table):
    rows, _ = table("n,name\n1,Ann\nNaN,Nan\nn/a,None\n")
    assert rows[1:] == [{"n": None, "name": "Nan"}, {"n": None, "name": "None"}]
    rows, _ = table("n,name\n1,Ann\n#DIV/0!,Bob\n")
    assert rows[1] == {"n": None, "name": "Bob"}


@pytest.mark.parametrize(
    ("cell", "value", "cause"),
    [
        ("01/02/2024", "01/02/2024", "month"),
        ("$5", "$5", "unit"),
        ("1,234", 1.234, "as 1.234:"),
        ("2.795", 2795, "as 2795:"),
    ],
)
def test_an_ambiguous_column_is_named(table, caplog, cell, value, cause):
    assert table(f"label;x\na;{cell}\n") == ([{"label": "a", "x": value}], {})
    assert "'x'" in caplog.text
    assert cause in caplog.text


def test_whatever_the_csv_module_writes_is_read_back(table):
    rng = random.Random(7)
    for _ in range(200 * ROUNDS):
        separator, out = rng.choice(",;\t|"), io.StringIO()
        pieces = [*'a ,;|"\né\0\\', *([] if separator == "\t" else ["\t"])]
        rows = [[f"x{''.join(rng.choices(pieces, k=4))}x" for _ in "123"] for _ in "12345"]
        csv.writer(out, delimiter=separator).writerows([["label", "a", "b"], *rows])
        read, bad = table(out.getvalue())
        assert ([list(row.values()) for row in read], bad) == (rows, {})


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("label;n\na;1,100\nb;2,500\n", [1.1, 2.5]),
        ("label;n\na;2.795\nb;768\n", [2795, 768]),
        ("label;n\na;2.795\nb;0.768\n", [2.795, 0.768]),
        ("label;n;m\na;1,100;0.5\nb;2,500;1\n", [1100, 2500]),
        ('label,n\na,"1,100"\nb,768\n', [1100, 768]),
    ],
)
def test_semicolons_mean_a_decimal_comma_unless_the_table_shows_otherwise(table, text, numbers):
    assert [row["n"] for row in table(text)[0]] == numbers


def test_a_spreadsheets_error_is_no_label(table):
    rows, _ = table("label,x\n#N/A,1\n#REF!,1\nNA,1\nnull,1\nNone,1\n#news,1\n")
    assert [row["label"] for row in rows] == [None, None, "NA", "null", "None", "#news"]
    rows, _ = table("label,candidates\nTRUE,#N/A\n#N/A,a\n")
    assert [list(row.values()) for row in rows] == [[True, None], [None, ["a"]]]


@pytest.mark.parametrize("column", ["x", "candidates"])
@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("[ 3.8382 -0.6629\n  1.      2.5e-03 ]", [3.8382, -0.6629, 1, 0.0025]),
        ("['a' 'b c']", ["a", "b c"]),
        *((repr(x), x) for x in (["a", "b"], ["it's", "é, 日\\本\n", 2, True, None])),
        ("[np.float64(0.5), np.str_('a')]", [0.5, "a"]),
        *((x, x) for x in ("[see below]", "[1] and [2]", "[2024-01-31]", "['a]")),
    ],
)
def test_a_list_as_python_or_numpy_prints_it(table, column, cell, value):
    out = io.StringIO()
    csv.writer(out).writerows([["label", column], ["a", cell]])
    assert table(out.getvalue()) == ([{"label": "a", column: value}], {})


def test_a_vector_that_numpy_cut_short_is_named(table, caplog):
    table("label,v\na,[0.1 0.2 ... 0.8 0.9]\n")
    assert "'v' has vectors whose middle was left out" in caplog.text
