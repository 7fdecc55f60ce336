"""Small bodies that ask for much, read in a process whose memory and CPU time are capped."""

import json
import resource
import subprocess
import sys
from pathlib import Path

from snowstream.brokers.interface import Record
from snowstream.config import Config
from snowstream.errors import Rejected
from snowstream.messages.reader import MessageReader
from snowstream.registry.framing import Decoder
from tests.registry.bodies import avro_body, avro_reader, framed, protobuf_reader, record_schema

MORE_MEMORY_BYTES = 400 << 20
CPU_SECONDS = 20

EXPECTED = {
    "2**60 nulls": "too_large",
    "600,000 nulls": "too_many_values",
    "2**60 empty records": "too_large",
    "a record that doubles 30 times": "too_large",
    "a string of 2**60 bytes": "bad_avro",
    "a decimal of 3 MB": "bad_value",
    "a record that holds itself": "too_deep",
    "a chain of 32": None,
    "a chain of 33": "too_deep",
    "a chain of a million": "too_deep",
    "over 4 MiB": "too_large",
    "31 nested messages": None,
    "32 nested messages": "too_deep",
    "5,000 nested messages": "bad_protobuf",
    "a million nested groups": "bad_protobuf",
    "two million wide messages": "too_many_values",
    "7,000 wide messages": "too_large",
    "a long text in a wide message": None,
    "four million packed numbers": "too_many_values",
}


def long(number):
    return avro_body("long", number)


def sized(number, content):
    length = long(len(content) // 2 if len(content) % 2 == 0 else -(len(content) // 2) - 1)
    return bytes([number << 3 | 2]) + length + content


def avro_cases():
    def list_of(items):
        return avro_reader(record_schema(a={"type": "array", "items": items}))

    doubling = record_schema("R0")
    for level in range(1, 31):
        doubling = record_schema(f"R{level}", a=doubling, b=f"R{level - 1}")
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 9}
    chain, text = (
        avro_reader(record_schema(a=["null", "Row"])),
        avro_reader(record_schema(a="string")),
    )
    yield "2**60 nulls", list_of("null"), long(2**60)
    yield "600,000 nulls", list_of("null"), long(600_000) + b"\0"
    yield "2**60 empty records", list_of(record_schema("Empty")), long(2**60)
    yield "a record that doubles 30 times", avro_reader(doubling), b""
    yield "a string of 2**60 bytes", text, long(2**60)
    yield (
        "a decimal of 3 MB",
        avro_reader(record_schema(a=decimal)),
        avro_body("bytes", b"7" * 3_000_000),
    )
    yield "a record that holds itself", avro_reader(record_schema(a="Row")), b""
    for name, length in {"32": 32, "33": 33, "a million": 10**6}.items():
        yield f"a chain of {name}", chain, b"\2" * (length - 1) + b"\0"
    yield "over 4 MiB", text, avro_body("string", "x" * (4 << 20))


def protobuf_cases():
    many = "".join(f"string field_{n} = {n};" for n in range(10, 1010))
    reader = protobuf_reader(f"""
        syntax = "proto3";
        message Row {{ Row inner = 1; repeated Wide wide = 2; repeated int64 numbers = 3; }}
        message Wide {{ {many} }}
    """)
    for name, depth in {"31": 31, "32": 32, "5,000": 5000}.items():
        body = b""
        for _ in range(depth - 1):  # The innermost one's empty lists are a level too.
            body = sized(1, body)
        yield f"{name} nested messages", reader, b"\0" + body
    yield "a million nested groups", reader, b"\0" + b"\x2b" * 10**6
    yield "two million wide messages", reader, b"\0" + sized(2, b"") * 2_000_000
    yield "7,000 wide messages", reader, b"\0" + sized(2, b"") * 7000
    yield "a long text in a wide message", reader, b"\0" + sized(2, sized(10, b"a b " * 50_000))
    yield "four million packed numbers", reader, b"\0" + sized(3, b"\1" * 4_000_000)


def kind_of_rejection(reader, body):
    _, value, error = Decoder({"1": reader}).decode(Record(0, 0, None, framed(1, body)))
    try:
        return error.kind if error else MessageReader(Config().input).read(value) and None
    except Rejected as rejected:
        return rejected.kind


def test_decoding_has_the_limits_of_json():
    command = [sys.executable, "-m", __name__]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == EXPECTED


if __name__ == "__main__":
    cases = [*avro_cases(), *protobuf_cases()]
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MORE_MEMORY_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
    print(json.dumps({name: kind_of_rejection(reader, body) for name, reader, body in cases}))
