"""Passwords, keys, tokens and the user's options: loaded once, and kept out of all text."""

import math
import pkgutil
import re
import ssl
import time
from collections import deque
from collections.abc import Callable, Collection
from pathlib import Path
from typing import ClassVar, NamedTuple
from weakref import ref

from snowstream.brokers.interface import BrokerError, Refused
from snowstream.brokers.settings import BrokerSettings, SecuritySettings

# Each connection asks for a token. Only recent ones can still turn up in an error.
MAX_REMEMBERED_TOKENS = 64

# A shorter secret is hidden only as a whole word, or an option such as "all" would garble the text.
MIN_DISTINCT_SECRET_LENGTH = 8

# No token lives for 30 years, so a larger number is a time: in seconds since 1970 or, past the
# year 5000, in milliseconds, as AWS's signer gives it.
MAX_TOKEN_LIFETIME = 1e9
MAX_EXPIRY_IN_SECONDS = 1e11


class Token(NamedTuple):
    """A bearer token for OAUTHBEARER, with the SASL extensions that go with it."""

    value: str
    expires_at: float
    """In seconds since 1970."""
    extensions: dict[str, str]


class Credentials:
    """The secrets of one connection, and the means to remove them from a text."""

    _in_use: ClassVar[set["ref[Credentials]"]] = set()

    def __init__(self, settings: BrokerSettings) -> None:
        security = settings.security
        self.options = {key: value.get_secret_value() for key, value in settings.options.items()}
        self.password = (
            security.password.get_secret_value()
            if security.password
            else _read_secret("password_file", security.password_file)
        )
        self.key_password = _read_secret("key_password_file", security.key_password_file)
        self.tls = _load_tls(security, self.key_password) if security.uses_tls else None
        self._tokens: deque[str] = deque(maxlen=MAX_REMEMBERED_TOKENS)
        self._in_use.add(ref(self, self._in_use.discard))
        self._provider_name = security.token_provider
        if security.token_provider:
            self._provider = _load_provider(security.token_provider)
            self.token()

    def token(self) -> Token:
        name = f"The token provider {self._provider_name}"
        try:
            answer = self._provider()
        except Exception as error:
            # Its text may quote a request to the identity provider, secrets and all.
            raise BrokerError(f"{name} raised {type(error).__name__}.") from None
        token = _read_token(answer, name)
        self._tokens.append(token.value)
        if token.expires_at <= time.time():
            raise BrokerError(f"{name} returned a token that has expired.")
        return token

    def scrub(self, text: str) -> str:
        known = [self.password, self.key_password, *self._tokens, *self.options.values()]
        # An option of a digit or two is no secret, and hiding it would garble addresses.
        secrets = {str(v) for v in known if v and (isinstance(v, str) or len(str(v)) > 3)}
        # A traceback may quote one as a string or as bytes, with escapes.
        secrets |= {repr(s)[1:-1] for s in secrets} | {
            repr(s.encode(errors="replace"))[2:-1] for s in secrets
        }
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= MIN_DISTINCT_SECRET_LENGTH:
                text = text.replace(secret, "***")
            else:
                text = re.sub(rf"(?:(?<!\w)|(?<=\\x00)){re.escape(secret)}(?!\w)", "***", text)
        return text

    @classmethod
    def scrub_all(cls, text: str) -> str:
        """For a text from a log that all connections of the process share."""
        for reference in list(cls._in_use):
            if credentials := reference():
                text = credentials.scrub(text)
        return text

    def refuse_options(self, reserved: Collection[str]) -> None:
        for key in self.options:
            if key in reserved:
                raise Refused(
                    f"broker.options cannot set {key}: snowstream sets it, and its guarantees "
                    "rest on that. Leave it out."
                )


def _read_token(answer: object, provider: str) -> Token:
    match answer:
        case (str(token), int() | float() as end) if token:
            return _read_token((token, end, {}), provider)
        case (str(token), int() | float() as end, {**extensions}) if token and math.isfinite(end):
            if end < MAX_TOKEN_LIFETIME:
                end += time.time()
            elif end > MAX_EXPIRY_IN_SECONDS:
                end /= 1000
            return Token(token, end, _read_extensions(extensions, provider))
    raise Refused(
        f"{provider} must return a token and its lifetime in seconds or its time of expiry, "
        "and may add a dict of SASL extensions."
    )


def _read_extensions(extensions: dict[object, object], provider: str) -> dict[str, str]:
    """By the rules of RFC 7628."""
    for key, value in extensions.items():
        is_key = isinstance(key, str) and re.fullmatch("[A-Za-z]+", key) and key != "auth"
        if not (is_key and isinstance(value, str) and re.fullmatch("[ -~]+", value)):
            raise Refused(
                f"{provider} returned the SASL extension {key!r}. Its name must be ASCII letters "
                "other than auth, and its value a string of printable ASCII."
            )
    return {str(key): str(value) for key, value in extensions.items()}


def _read_secret(key: str, file: Path | None) -> str | None:
    if file is None:
        return None
    try:
        secret = file.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise Refused(f"Cannot read broker.security.{key}, {file}: {cause}.") from None
    if not secret:
        raise Refused(f"broker.security.{key}, {file}, is empty.")
    return secret


def _load_tls(security: SecuritySettings, key_password: str | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if security.ca_file:
            context.load_verify_locations(security.ca_file)
        else:
            context.load_default_certs()
    except OSError as error:
        raise Refused(
            f"Cannot load broker.security.ca_file, {security.ca_file}: {error.strerror}. "
            "It must hold certificates in PEM."
        ) from None
    try:
        if security.cert_file:
            # Without any password, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(security.cert_file, security.key_file, key_password or "")
    except OSError as error:
        raise Refused(
            f"Cannot load broker.security.cert_file, {security.cert_file}, with key_file, "
            f"{security.key_file}: {error.strerror}. They must be a pair in PEM, and an encrypted "
            "key needs its password in key_password_file."
        ) from None
    return context


def _load_provider(name: str) -> Callable[[], object]:
    try:
        provider: Callable[[], object] = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise Refused(
            f"Cannot load broker.security.token_provider, {name}: {error}. "
            "Its module must be installed, or on PYTHONPATH."
        ) from None
    return provider
