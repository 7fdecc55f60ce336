import json

import pytest

from tests.messages.reading import read_rows

TEXTS = {
    "cp1252": ["charged £5 twice", "wifi is slow", "café invoice is wrong", "déjà payé"],
    "cp1250": ["zażółć gęślą jaźń", "błąd płatności"],
    "cp1251": ["счет неверный", "не могу войти в систему"],
    "cp932": ["請求が間違っています", "ネットが遅い"],
    "gbk": ["送餐太慢了", "味道很好, 分量也足"],
    "mac-roman": ["die Gebühr ist zu hoch", "ich möchte die Größe ändern", "schöne Grüße für Sie"],
    **{name: ["café", "日本"] for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32")},
}


def texts_of(path, data):
    values, bad = read_rows(path, data)
    return [json.loads(value)["text"] for value in values.values()], bad


@pytest.mark.parametrize("encoding", TEXTS)
@pytest.mark.parametrize(
    ("header", "row"),
    [("label\ttext\r\n", "a\t{}\r\n"), ("", '{{"text": "{}"}}\n'), ("", "__label__a {}\n")],
)
def test_every_row_is_read_in_any_encoding(encoding, header, row, tmp_path, caplog):
    text = header + "".join(map(row.format, TEXTS[encoding]))
    assert texts_of(tmp_path / "data", text.encode(encoding)) == (TEXTS[encoding], {})
    assert ("--encoding" in caplog.text) == (encoding not in ("utf-8-sig", "utf-16", "utf-32"))


def test_the_first_accent_may_come_late(tmp_path):
    texts = ["plain words " * 100] * 500 + TEXTS["cp1252"]
    text = "".join(f'{{"text": "{text}"}}\n' for text in texts)
    assert texts_of(tmp_path / "f.jsonl", text.encode("cp1252")) == (texts, {})


def test_one_stray_byte_does_not_change_how_utf8_is_read(tmp_path):
    texts, bad = texts_of(tmp_path / "f.csv", "text\nthé\nnaïve\n".encode() + b"caf\xe9\n")
    assert (texts, list(bad)) == (["thé", "naïve"], [4])
