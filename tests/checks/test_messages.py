"""How the sampled input is shown, and what is found amiss in it."""

import pytest

from tests.checks.site import LABELS, tickets


def test_ids_labels_rejects_and_fields_are_counted(site):
    site.send(
        [
            {"id": 1, "label": "spam", "text": "Win a prize", "to": {"country": "UK"}},
            {"id": 2, "text": "win", "embedding": [0.5] * 16},
            {"id": 2, "label": "ham"},
            {"label": "spam", "amount": 12.5},
            b'{"id": 3',
            b"\0\0\0\0\7avro",
        ]
    )
    found = site.doctor()
    examples = found["examples"]
    counts = [examples[key] for key in ("sampled", "with_id", "with_label", "late_labels")]
    assert counts == [6, 3, 3, 1]
    assert examples["labels"] == {"spam": 2, "ham": 1}
    assert set(examples["rejects"]) == {"bad_json", "schema_registry"}
    assert any("Schema Registry framing" in text for text in found.texts("warning"))
    fields = {field["path"]: field for field in examples["fields"]}
    assert set(fields) == {"text", "to.country", "embedding", "amount"}
    assert (fields["text"]["messages"], fields["text"]["commonest_features"][0]) == (2, "win")
    assert "[12, 16)" in fields["amount"]["commonest_features"]
    assert fields["embedding"]["vector_length"] == 16


def test_a_leak_is_named_until_it_is_ignored(site):
    site.send([ticket | {"note": f"sent to {ticket['label']}"} for ticket in tickets(300)])
    assert "'note' looks like a leak" in site.doctor().only("warning")
    assert site.doctor("input.fields.note=ignore")["warnings"] == 0


def test_a_ticket_published_again_with_its_outcome_is_no_leak(site):
    closed = [ticket | {"note": f"sent to {ticket['label']}"} for ticket in tickets(300)]
    site.send([{"id": ticket["id"], "text": ticket["text"]} for ticket in closed] + closed)
    found = site.doctor()
    assert (found["examples"]["late_labels"], found["warnings"]) == (300, 0)


@pytest.mark.parametrize(
    ("message", "assignments", "level", "said"),
    [
        ({"id": 1, "ticket": {"Label": "a"}}, [], "warning", "Did you mean 'ticket.Label'?"),
        ({"id": 1, "team": "a"}, [], "warning", "The messages have 'id', 'team'."),
        ({"label": "a", "note": "x"}, ["input.fields.notes=ignore"], "warning", "mean 'note'?"),
        ({"label": "a", "body": "x"}, ["input.only=[text]"], "problem", "No field gives a feature"),
        ({"label": "c", "text": "x"}, ["network.labels=[a, b]"], "problem", "learned: c"),
        ([1, 2], [], "problem", "1 of the newest 1 examples are rejected as not_a_map"),
    ],
)
def test_messages_that_do_not_fit_the_config(site, message, assignments, level, said):
    site.send([message])
    assert said in site.doctor(*assignments, status=2 if level == "problem" else 0).only(level)


def test_a_misspelt_path_to_include_is_named(site):
    site.send([{"label": label, "body": "x"} for label in "ab"])
    assert "Did you mean 'body'?" in site.doctor("output.include=[bdoy]").only("warning")


def test_ids_in_place_of_labels(site):
    site.send(tickets(100))
    warnings = site.doctor("input.id=null", "input.label=id").texts("warning")
    assert any("100 labels have 100 different values" in text for text in warnings)


def test_late_labels_that_can_never_join(site):
    site.send([{"ID": 1, "text": "x"}])
    site.send([{"id": 1, "label": "a"}, {"id": 2, "verdict": "b"}], LABELS)
    found = site.doctor(status=2)
    assert "no late label can join them" in found.only("problem")
    assert "Did you mean 'ID'?" in found.only("problem")
    assert "late labels are rejected as missing_label" in found.only("warning")


def test_users_text_stays_text_on_a_terminal(site):
    site.send([{"label": "\x1b[2J[bold]", "\x1b]0;x\x07": "[/red]", "text": "hi"}])
    shown = site.show()
    assert not {"\x1b", "\x07"} & set(shown)
    assert r"Labels: \x1b[2J[bold] (1)" in shown
    assert "=[/red]" in shown
    assert "0 problem(s), 0 warning(s)." in shown
