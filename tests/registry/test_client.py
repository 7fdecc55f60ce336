"""What counts as the registry's verdict, and what as its absence. TLS and the login."""

import pytest
from pydantic import ValidationError

from snowstream.config import Config
from snowstream.errors import UsageError
from snowstream.registry.client import MAX_REFERENCES, Registry, RegistryUnavailable, UnknownSchema
from snowstream.registry.schemas import BadSchema, reader_of
from snowstream.registry.settings import RegistrySettings
from tests.registry.bodies import record_schema
from tests.support.certificates import Authority
from tests.support.registries import MockRegistry

GUID = "00000000-0000-0000-0000-000000000001"


def client(url, **settings):
    return Registry(RegistrySettings(url=url, **settings))


@pytest.mark.parametrize("schema_id", ["1", GUID])
@pytest.mark.parametrize(
    "failure",
    [
        (500, {"error_code": 50001}),
        (503, b"no healthy upstream"),
        (429, b""),
        (401, {"error_code": 40101}),
        (403, {"error_code": 40301}),
        (404, b"<html>default backend</html>"),
        (404, {"error_code": 404}),
        (200, b"<html>Please sign in</html>"),
        (200, b'{"schema": "cut sh'),
        (307, b""),
    ],
)
def test_only_the_registrys_own_word_makes_a_schema_unknown(registry, failure, schema_id):
    registry.add('"string"')
    registry.failure = failure
    with pytest.raises(RegistryUnavailable, match=registry.url):
        client(registry.url).fetch(schema_id)
    assert "/elsewhere" not in registry.requests


def test_a_registry_that_has_stopped_is_unavailable():
    with MockRegistry() as registry:
        pass
    with pytest.raises(RegistryUnavailable, match="cannot be reached"):
        client(registry.url).fetch("1")


def test_unknown_ids_guids_and_references(registry):
    asker = client(registry.url)
    for schema_id in ("0", "1", str(2**31), GUID):
        with pytest.raises(UnknownSchema):
            asker.fetch(schema_id)
    registry.add('"Gone"', references=[{"name": "Gone", "subject": "a/b", "version": 3}])
    with pytest.raises(UnknownSchema, match="version 3 of a/b"):
        asker.fetch("1")
    registry.has_guids = False
    with pytest.raises(UnknownSchema, match="GUID"):
        asker.fetch(GUID)


def test_references_come_before_what_needs_them_and_are_bounded(registry):
    references = []
    for level in range(MAX_REFERENCES + 2):
        schema = record_schema(f"R{level}", x=f"R{level - 1}" if level else "int")
        last = registry.add(schema, subject=f"s{level}", references=references[-2:])
        references.append({"name": f"R{level}", "subject": f"s{level}", "version": 1})
    schema = client(registry.url).fetch("4")
    assert len(schema.parts) == 4
    assert reader_of(schema).read(b"\x0e", 0).endswith(b"\x07")
    with pytest.raises(BadSchema, match="references"):
        client(registry.url).fetch(str(last))


@pytest.mark.parametrize("size", [1_000_000, 5_000_000])
def test_a_schema_too_large_to_record_is_bad(registry, size):
    registry.add(record_schema(x="int") | {"doc": "x" * size})
    with pytest.raises(BadSchema, match="bytes"):
        reader_of(client(registry.url).fetch("1"))


def test_tls_and_a_login_whose_password_is_rotated(tmp_path):
    authority, password = Authority(tmp_path, "authority"), tmp_path / "password"
    password.write_text("old\n")
    login = {"username": "ada", "password_file": password}
    with MockRegistry(login="ada:nëw", identity=authority.issue("registry")) as registry:
        registry.add('"string"')
        with pytest.raises(RegistryUnavailable, match=r"not trusted.*registry\.ca_file"):
            client(registry.url, **login).fetch("1")
        assert not registry.requests
        asker = client(registry.url, ca_file=authority.cert_file, **login)
        password.write_text("nëw\n", "utf-8")
        with pytest.raises(RegistryUnavailable, match=r"401.*registry\.password_file"):
            asker.fetch("1")
        assert asker.fetch("1").parts == ['"string"']
        with pytest.raises(UsageError, match=r"registry\.ca_file"):
            client(registry.url, ca_file=password)
        with pytest.raises(UsageError, match=r"registry\.password_file"):
            client(registry.url, username="ada", password_file=tmp_path / "absent")


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"registry": {"url": "registry:8081"}}, "one URL"),
        ({"registry": {"url": "http://a:1,http://b:1"}}, "one URL"),
        ({"registry": {"url": "http://a:port"}}, "Port"),
        ({"registry": {"url": "https://ada:secret@a"}}, "no login in the URL"),
        ({"registry": {"url": "https://a", "username": "ada"}}, "both"),
        ({"registry": {"url": "http://a", "ca_file": "ca.pem"}}, "https"),
        ({"output": {"format": "avro"}}, "registry.url"),
    ],
)
def test_wrong_settings_are_refused(settings, said):
    with pytest.raises(ValidationError, match=said) as caught:
        Config.model_validate(settings)
    assert "secret" not in str(caught.value)
