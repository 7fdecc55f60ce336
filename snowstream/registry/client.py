"""The client of a registry that speaks Confluent's API."""

import base64
import json
import ssl
import urllib.request
from http import HTTPStatus
from http.client import HTTPException
from typing import TypeVar
from urllib.parse import quote, urlsplit

from pydantic import BaseModel, Field, ValidationError

from snowstream.errors import SnowstreamError, UsageError
from snowstream.messages.display import short
from snowstream.registry.schemas import MAX_SCHEMA_BYTES, BadSchema, Schema, require_extra
from snowstream.registry.settings import RegistrySettings

# The service's loop waits for each answer, and counts as stuck after 5 s.
TIMEOUT_SECONDS = 3

# Text that is quoted in JSON grows, and a .proto file shrinks when it is compiled.
MAX_ANSWER_BYTES = 4 * MAX_SCHEMA_BYTES

# Each is one more request, and may refer to others.
MAX_REFERENCES = 200

MAX_SCHEMA_ID = 2**31 - 1

_MEDIA_TYPE = "application/vnd.schemaregistry.v1+json"


class RegistryUnavailable(SnowstreamError):
    """The registry gave no verdict on a schema. That may pass, and is never a record's fault."""


class UnknownSchema(Exception):
    """The registry says that it has no such schema."""


class _NoSuchPath(RegistryUnavailable):
    """A 404 that is not the registry's verdict on a schema, as from a proxy or a wrong URL."""


class _Reference(BaseModel):
    """A schema that another imports, and the name by which it does."""

    name: str
    subject: str
    version: int


class _Registered(BaseModel):
    """The registry's answer about one schema."""

    text: str = Field(alias="schema")
    type: str | None = Field(None, alias="schemaType")
    references: list[_Reference] | None = None


class _Registration(BaseModel):
    """The registry's answer to a schema that it was sent."""

    id: int = Field(ge=0, le=MAX_SCHEMA_ID)


class _Failure(BaseModel):
    """The body of the registry's errors. Its own codes have five digits, such as 40403."""

    error_code: int = 0
    message: str | None = None


Answer = TypeVar("Answer", bound=BaseModel)


class Registry:
    """Fetches and registers schemas. It keeps no connection, and remembers nothing."""

    def __init__(self, settings: RegistrySettings) -> None:
        assert settings.url is not None
        require_extra()
        self._settings, self.url = settings, settings.url
        # With no handler for redirects, the login goes to no other address.
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.ProxyHandler())
        self._opener.add_handler(urllib.request.HTTPHandler())
        if urlsplit(self.url).scheme == "https":
            self._opener.add_handler(urllib.request.HTTPSHandler(context=_tls_context(settings)))
        self._login = _login_header(settings)

    def check(self) -> None:
        """Raises unless a registry answers, and accepts the login."""
        body = self._request("/schemas/types")
        if b'"AVRO"' not in body or not body.lstrip().startswith(b"["):
            raise self._not_a_registry()

    def fetch(self, schema_id: str) -> Schema:
        """By its number or its GUID, with all that it refers to."""
        root = self._fetch_root(schema_id)
        if root.type == "JSON":
            return Schema(type="JSON", parts=[])
        if root.type not in ("AVRO", "PROTOBUF", None):
            raise BadSchema(f"its type is {short(root.type)}, not Avro, Protobuf or JSON")
        imported: dict[str, str] = {}
        self._fetch_references(root, imported, set())
        if root.type != "PROTOBUF":
            return Schema(type="AVRO", parts=[*imported.values(), root.text])
        from snowstream.registry.protoc import compile_protobuf

        return Schema(type="PROTOBUF", parts=[compile_protobuf(root.text, imported)])

    def register(self, subject: str, avro_schema: str) -> int:
        """Returns its id. An account that may only read finds a schema that is there already."""
        path, body = f"/subjects/{quote(subject, safe='')}", {"schema": avro_schema}
        try:
            return self._ask(_Registration, path, body).id
        except UnknownSchema:
            pass
        try:
            return self._ask(_Registration, f"{path}/versions", body).id
        except UnknownSchema:
            raise self._not_a_registry() from None

    def _fetch_root(self, schema_id: str) -> _Registered:
        if schema_id.isdigit():
            if not 0 < int(schema_id) <= MAX_SCHEMA_ID:
                raise UnknownSchema("no registry gives out that id")
            return self._ask(_Registered, f"/schemas/ids/{schema_id}?format=serialized")
        path = f"/schemas/guids/{schema_id}?format=serialized"
        try:
            return self._ask(_Registered, path)
        except _NoSuchPath:
            self.check()
        try:
            return self._ask(_Registered, path)  # The first 404 may have been an outage's last.
        except _NoSuchPath:
            raise UnknownSchema("it does not look schemas up by GUID") from None

    def _fetch_references(
        self, schema: _Registered, imported: dict[str, str], seen: set[str]
    ) -> None:
        for reference in schema.references or ():
            if reference.name in seen:
                continue
            seen.add(reference.name)
            if len(seen) > MAX_REFERENCES or sum(map(len, imported.values())) > MAX_ANSWER_BYTES:
                raise BadSchema(f"its references are over {MAX_REFERENCES}, or too large")
            subject, version = reference.subject, reference.version
            path = f"/subjects/{quote(subject, safe='')}/versions/{version}"
            try:
                found = self._ask(_Registered, f"{path}?deleted=true&format=serialized")
            except UnknownSchema:
                lacking = f"it refers to version {version} of {short(subject)}, which is not there"
                raise UnknownSchema(lacking) from None
            self._fetch_references(found, imported, seen)
            imported[reference.name] = found.text

    def _ask(self, kind: type[Answer], path: str, body: dict[str, str] | None = None) -> Answer:
        answer = self._request(path, body)
        try:
            return kind.model_validate_json(answer)
        except ValidationError:
            if len(answer) > MAX_ANSWER_BYTES and answer.startswith(b"{") and body is None:
                raise BadSchema(f"it has over {MAX_ANSWER_BYTES:,} bytes") from None
            raise self._not_a_registry() from None

    def _request(self, path: str, body: dict[str, str] | None = None) -> bytes:
        headers = {"Accept": f"{_MEDIA_TYPE}, application/json", **self._login}
        if body:
            headers["Content-Type"] = _MEDIA_TYPE
        content = json.dumps(body).encode() if body else None
        request = urllib.request.Request(self.url + path, content, headers)
        try:
            with self._opener.open(request, timeout=TIMEOUT_SECONDS) as response:
                status, answer = response.status, response.read(MAX_ANSWER_BYTES + 1)
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise self._unavailable(
                    f"has a certificate that is not trusted: {cause.verify_message}. "
                    "Check registry.ca_file."
                ) from None
            raise self._unavailable(f"cannot be reached: {short(str(cause), 200)}.") from None
        if status != HTTPStatus.OK:
            raise self._error(status, answer, is_write=body is not None)
        return bytes(answer)

    def _error(self, status: int, answer: bytes, *, is_write: bool) -> Exception:
        try:
            failure = _Failure.model_validate_json(answer)
        except ValidationError:
            failure = _Failure()
        if status == HTTPStatus.NOT_FOUND:
            if failure.error_code // 100 == HTTPStatus.NOT_FOUND:
                return UnknownSchema("it has no such schema")
            return _NoSuchPath(str(self._not_a_registry()))
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            self._login = _login_header(self._settings)  # The password may have been rotated.
            return self._unavailable(
                f"refuses the request with HTTP {status}. Check registry.username and "
                "registry.password_file, and that user's permissions."
            )
        if is_write and status in (HTTPStatus.CONFLICT, HTTPStatus.UNPROCESSABLE_ENTITY):
            return UsageError(
                f"The registry at {self.url} refuses the predictions' schema: "
                f"{short(failure.message or str(status), 300)}. Name another topic in "
                "topics.predictions, or change that subject's compatibility."
            )
        return self._unavailable(f"answers with HTTP {status}.")

    def _unavailable(self, how: str) -> RegistryUnavailable:
        return RegistryUnavailable(f"The registry at {self.url} {how}")

    def _not_a_registry(self) -> RegistryUnavailable:
        return self._unavailable(
            "does not answer as a Schema Registry does. Check registry.url; Apicurio's ends in "
            "/apis/ccompat/v6 or a later version."
        )


def _tls_context(settings: RegistrySettings) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise UsageError(
            f"Cannot load registry.ca_file, {settings.ca_file}: {error.strerror}. "
            "It must hold certificates in PEM."
        ) from None


def _login_header(settings: RegistrySettings) -> dict[str, str]:
    if settings.password_file is None:
        return {}
    try:
        password = settings.password_file.read_bytes().rstrip(b"\r\n")
    except OSError as error:
        raise UsageError(
            f"Cannot read registry.password_file, {settings.password_file}: {error.strerror}."
        ) from None
    login = base64.b64encode(f"{settings.username}:".encode() + password)
    return {"Authorization": f"Basic {login.decode()}"}
