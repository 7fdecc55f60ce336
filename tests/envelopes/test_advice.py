"""What `doctor`, `run` and `train` say of envelopes."""

import base64
import json
import random
import re
import string
from pathlib import Path

import pytest

from snowstream.brokers.interface import Outgoing
from tests.checks.site import EXAMPLES
from tests.envelopes.events import decimal, event, recorded, wrapped

MODE = "decimal.handling.mode"


def send_recorded(site, name):
    site.broker.create_topic(EXAMPLES, 1)
    site.broker.send(EXAMPLES, recorded(name))


def write(name, messages):
    Path(name).write_text("".join(json.dumps(each) + "\n" for each in messages))


def in_base64(number):
    return base64.b64encode(number.to_bytes((number.bit_length() + 8) // 8, signed=True)).decode()


@pytest.mark.parametrize("name", ["schemas", "bare", "doubles", "flattened"])
def test_the_config_that_doctor_prints_mends_what_it_found(site, name):
    send_recorded(site, name)
    [advice] = [text for text in site.doctor().texts("warning") if "input.envelope is" in text]
    config = re.search("`(input: .*?)`", advice)[1]
    envelope = "connect" if name == "flattened" else "debezium"
    assert config == f"input: {{envelope: {envelope}, id: ticket_id, label: COLUMN}}"
    Path("config.yaml").write_text("metrics: {port: null}\n" + config.replace("COLUMN", "team"))
    found = site.doctor("input.fields={status: category}")
    warnings = found.texts("warning", "messages")
    assert [MODE in text and "amount, fees" in text for text in warnings] == [True] * (
        name == "bare"
    )
    assert "body" in {field["path"] for field in found["examples"]["fields"]}


def test_paths_into_the_envelope_are_put_right(site):
    send_recorded(site, "schemas")
    found = site.doctor("input.id=payload.after.ticket_id", "input.label=payload.after.team")
    expected = "`input: {envelope: debezium, id: ticket_id, label: team}`"
    assert any(expected in text for text in found.texts("warning"))


def test_rows_with_no_id_are_named(site):
    send_recorded(site, "schemas")
    warnings = site.doctor("input.envelope=debezium").texts("warning")
    assert any("primary key: `input: {id: ticket_id}`" in text for text in warnings)


@pytest.mark.parametrize("key", [b"7", b'{"shop": 1, "number": 7}'])
def test_a_key_that_names_no_one_column_is_the_id_itself(site, key):
    site.broker.create_topic(EXAMPLES, 1)
    value = json.dumps(event("c", {"shop": 1, "number": 7, "label": "x"})).encode()
    site.broker.send(EXAMPLES, [Outgoing(key, value)])
    assert "`input: {envelope: debezium, id: $key}`" in "".join(site.doctor().texts("warning"))


@pytest.mark.parametrize("command", [["run", "--until-idle"], ["replay", "--into", "main"]])
def test_the_log_names_the_envelope_and_no_value(site, cli, command):
    send_recorded(site, "bare")
    log = cli(*command).err
    assert log.count("envelope: debezium, id: ticket_id") == 1
    assert "wifi" not in log


def test_train_names_the_envelope_of_a_file(cli):
    write("a.jsonl", [event("c", {"id": 1, "text": "a", "label": "x"})])
    said = cli("train", "a.jsonl", "--out", "model", status=2).err
    assert "`input: {envelope: debezium}`" in " ".join(said.split())


def test_decimals_are_learned_with_their_schema_and_warned_of_without(cli):
    chance = random.Random(0)
    cents = [round(10 ** chance.uniform(2, 5.5)) for _ in range(300)]
    plain = [{"amount": each / 100, "label": each > 10_000} for each in cents]
    rows = [row | {"amount": in_base64(each)} for row, each in zip(plain, cents, strict=True)]
    write("plain.jsonl", plain)
    write("bare.jsonl", rows)
    write("wrapped.jsonl", [wrapped(row, amount=decimal(2)) for row in rows])
    flags = ["--out", "model", "--set=input.envelope=connect"]
    digests = [
        cli.json("train", f"{name}.jsonl", *flags)["digest"] for name in ("plain", "wrapped")
    ]
    assert digests[0] == digests[1]
    assert MODE in "".join(vars(cli("train", "bare.jsonl", "--out", "model")).values())


def test_words_codes_and_tokens_are_not_taken_for_decimals(site):
    chance = random.Random(0)

    def drawn(letters, count):
        return "".join(chance.choices(letters, k=count))

    site.send(
        {
            "name": drawn("ABCDEFG", 1) + drawn(string.ascii_lowercase, 3),
            "code": drawn(string.ascii_uppercase + string.digits, 4),
            "slug": drawn(string.ascii_letters + string.digits, 8),
            "token": base64.b64encode(chance.randbytes(8)).decode(),
            "hash": chance.randbytes(4).hex(),
        }
        for _ in range(200)
    )
    assert MODE not in json.dumps(site.doctor())
