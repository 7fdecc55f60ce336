from html.parser import HTMLParser
from pathlib import Path

import pytest

from snowstream.model.scoreboard import Scoreboard
from snowstream.reports.scores import Scores
from tests.files.examples import tickets, write_rows

AWKWARD = ("<script>alert(1)</script>", "$5 or $\\oops", "請求", "नमस्ते", "_a&b\x00", "x" * 200)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], {}
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.setdefault(self.lasttag, []).append(data)


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("labels", [AWKWARD, AWKWARD + tuple("abcdefghijkl")], ids=len)
def test_a_report_stands_alone_and_shows_labels_as_text(cli, labels):
    file = write_rows("<b>.jsonl", tickets(600, labels))
    result = cli.json("train", file, "--out", "model", "--report", "report.html")
    page = Page("report.html")
    assert page.tags.count("svg") == 5
    assert not {"script", "b", "link", "img", "image"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links)
    assert f"{result['accuracy']:.1%}" in page.texts["dd"]
    for label in AWKWARD[1:4]:
        assert label in page.texts["td"]
        assert any(text.startswith(label) for text in page.texts["text"])
    assert AWKWARD[0] in page.texts["td"]


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_a_report_of_one_example_can_be_drawn(cli):
    file = write_rows("a.jsonl", tickets(1))
    cli("train", file, "--out", "model", "--report", "train.html")
    cli("test", "model", file, "--report", "test.html")
    assert [Page(name).texts["dd"][0] for name in ("train.html", "test.html")] == ["0.0%", "0.0%"]


def test_cutoffs_and_windows_add_up_over_shards():
    early, late = Scoreboard(), Scoreboard()
    for time in range(1, 11):
        early.score("a", "b", 0.55, time)
        late.score("a", "a", 0.9, 100 + time)
    scores = Scores.of([late, early])
    assert [window[:3] for window in scores.windows(2)] == [(10, 10, 10), (110, 10, 0)]
    assert [scores.cutoff(percent)[1:] for percent in (55, 56, 90, 91)] == [
        (1, 0.5),
        (0.5, 1),
        (0.5, 1),
        (0, None),
    ]
