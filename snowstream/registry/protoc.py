"""Compiles a Protobuf schema. Registries give one as .proto text, or as a descriptor in base64."""

import base64
import re
import subprocess
import sys
import tempfile
from importlib import resources
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError
from google.type import date_pb2

from snowstream.errors import SnowstreamError
from snowstream.messages.display import short
from snowstream.registry.schemas import BadSchema

TIMEOUT_SECONDS = 60

_ROOT = "snowstream-root.proto"

# Confluent's serializers import these without registering them, as they do Google's.
_CONFLUENT = {
    "confluent/meta.proto": """
        syntax = "proto3";
        package confluent;
        import "google/protobuf/descriptor.proto";
        message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
        extend google.protobuf.FileOptions { Meta file_meta = 1088; }
        extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
        extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
        extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
        extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }
    """,
    "confluent/type/decimal.proto": """
        syntax = "proto3";
        package confluent.type;
        message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }
    """,
}


def compile_protobuf(root: str, imported: dict[str, str]) -> str:
    """A FileDescriptorSet in base64, in which each file follows its imports."""
    with tempfile.TemporaryDirectory() as name:
        folder, compiled = Path(name), FileDescriptorSet()
        (folder / "text").mkdir()
        for path, source in (_CONFLUENT | imported | {_ROOT: root}).items():
            if descriptor := _as_descriptor(source):
                descriptor.name = path
                compiled.file.append(descriptor)
            else:
                _write_text(folder / "text", path, source)
        (folder / "in").write_bytes(compiled.SerializeToString())
        _run_protoc(folder)
        return base64.b64encode((folder / "out").read_bytes()).decode()


def _as_descriptor(source: str) -> FileDescriptorProto | None:
    try:
        return FileDescriptorProto.FromString(base64.b64decode(source, validate=True))
    except (ValueError, DecodeError):
        return None


def _write_text(folder: Path, path: str, source: str) -> None:
    """The path is the registry's word, and must not lead out of the folder."""
    if not re.fullmatch(r"(\w[\w.-]{0,99}/){0,30}\w[\w.-]{0,199}", path, re.ASCII):
        raise BadSchema(f"it imports {short(path)}, which is no plain relative path")
    try:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(source, "utf-8")
    except (FileExistsError, IsADirectoryError, NotADirectoryError):
        raise BadSchema(f"it imports {short(path)} as a file and as a folder") from None


def _run_protoc(folder: Path) -> None:
    """In a process of its own: protoc writes to stderr, and may abort on a strange file."""
    command = [
        *(sys.executable, "-m", "grpc_tools.protoc", "--proto_path=text"),
        f"--proto_path=google/protobuf={resources.files('grpc_tools')}/_proto/google/protobuf",
        f"--proto_path=google/type={Path(date_pb2.__file__).parent}",
        *("--descriptor_set_in=in", "--descriptor_set_out=out", "--include_imports", _ROOT),
    ]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise SnowstreamError(f"protoc did not finish in {TIMEOUT_SECONDS} s.") from None
    said = short(done.stderr.decode(errors="replace").strip(), 500)
    if done.returncode == 1 and _ROOT.encode() in done.stderr:
        raise BadSchema(f"protoc says: {said}")
    if done.returncode:  # The machine's fault, which must not cost a record.
        raise SnowstreamError(f"protoc failed with status {done.returncode}: {said}")
