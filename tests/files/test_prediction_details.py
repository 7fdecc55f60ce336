"""`output.include` and `output.reasons` in the files that `test --predictions` writes."""

import csv
import json
from pathlib import Path


def test_a_table_has_a_column_for_each_detail_and_text_stays_text(cli):
    rows = [{"text": "=win prize", "label": "spam"}, {"text": "see you", "label": "ham"}] * 30
    Path("a.jsonl").write_text("".join(json.dumps(row | {"to": [1]}) + "\n" for row in rows))
    cli("train", "a.jsonl", "--out", "model")
    flags = ["--set=output.include=[text, to, absent]", "--set=output.reasons=1"]
    for name in ("out.csv", "out.jsonl"):
        cli("test", "model", "a.jsonl", "--predictions", name, *flags)
    line = json.loads(Path("out.jsonl").read_text().splitlines()[0])
    assert line["input"] == {"text": "=win prize", "to": [1], "absent": None}
    [reason] = line["reasons"]
    row = next(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert dict(list(row.items())[5:]) == {
        "input.text": "'=win prize",
        "input.to": "[1]",
        "input.absent": "",
        "reason_1.field": "text",
        "reason_1.value": "'=win prize",
        "reason_1.weight": str(reason["weight"]),
        "reason_1.words": json.dumps(reason["words"]),
    }
