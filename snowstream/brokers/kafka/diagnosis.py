"""Why a client cannot connect, found by sending the same servers a SASL handshake without it.

The handshake holds no secret, and every Kafka listener answers it with whether it takes a login,
and by which mechanisms.
"""

import socket
import ssl
from concurrent import futures
from contextlib import suppress
from functools import partial

from kafka.protocol.parser import KafkaProtocol
from kafka.protocol.sasl import SaslHandshakeRequest

from snowstream.brokers.interface import BrokerError, Refused
from snowstream.brokers.kafka.background import in_background
from snowstream.brokers.kafka.failures import Code
from snowstream.brokers.kafka.security import Credentials
from snowstream.brokers.settings import BrokerSettings, SecuritySettings

HANDSHAKE_TIMEOUT = 3.0

# With options of these kinds the client connects in a way that the handshake does not follow.
_CONNECTION_OPTIONS = ("security", "sasl", "ssl", "enable.ssl", "proxy", "socks")


def diagnose(settings: BrokerSettings, credentials: Credentials) -> None:
    """Raise the cause, if the handshake fails on every server."""
    if any(key.startswith(_CONNECTION_OPTIONS) for key in settings.options):
        return None
    checks = [
        in_background(partial(_check, server, settings.security, credentials.tls))
        for server in settings.servers.split(",")
    ]
    for check in futures.as_completed(checks):
        if not isinstance(check.exception(), BrokerError | Refused):
            return check.result()
    problems = [problem for check in checks if (problem := check.exception())]
    raise max(problems, key=lambda problem: isinstance(problem, Refused))


def _check(server: str, security: SecuritySettings, tls: ssl.SSLContext | None) -> None:
    try:
        link = _connect(server)
    except (OSError, UnicodeError) as error:
        raise BrokerError(
            f"Cannot reach Kafka at {server}: {getattr(error, 'strerror', None) or error}. Start "
            "it or correct broker.servers; with broker.servers set to embedded, none is needed."
        ) from None
    try:
        mechanisms = _sasl_handshake(link, server, tls, security.mechanism)
    except ssl.SSLCertVerificationError as error:
        raise Refused(
            f"The certificate of Kafka at {server} is not trusted: "
            f"{error.verify_message.rstrip('.')}. Set broker.security.ca_file to the authority "
            "that signed it, and use a host name that it lists."
        ) from None
    except OSError as error:
        _check_encryption(server, security, error)
    else:
        _check_login(server, security, mechanisms)


def _check_encryption(server: str, security: SecuritySettings, error: OSError) -> None:
    reason = getattr(error, "reason", None) or ""
    if security.uses_tls and ("CERTIFICATE" in reason or "UNKNOWN_CA" in reason):
        raise Refused(
            f"Kafka at {server} wants a client certificate that it trusts ({reason}). "
            "Set broker.security.cert_file and key_file to one."
        ) from None
    with suppress(OSError):
        if security.uses_tls:
            _sasl_handshake(_connect(server), server, None, None)
            raise _wrong_protocol(server, security, "does not use TLS", "(SASL_)PLAINTEXT")
        if _speaks_tls(server):
            raise _wrong_protocol(server, security, "uses TLS", "SSL or SASL_SSL")


def _check_login(server: str, security: SecuritySettings, mechanisms: list[str] | None) -> None:
    transport = "SSL" if security.uses_tls else "PLAINTEXT"
    if mechanisms is None:
        if security.mechanism:
            raise _wrong_protocol(server, security, "takes no SASL login", transport)
    elif security.mechanism is None:
        fact = f"wants a login by {' or '.join(mechanisms)}"
        raise _wrong_protocol(server, security, fact, f"SASL_{transport}")
    elif security.mechanism not in mechanisms:
        raise Refused(
            f"Kafka at {server} takes no login by {security.mechanism}. "
            f"Set broker.security.mechanism to {' or '.join(mechanisms)}."
        )


def _wrong_protocol(server: str, security: SecuritySettings, fact: str, right: str) -> Refused:
    return Refused(
        f"Kafka at {server} {fact}, but broker.security.protocol is {security.protocol}. "
        f"Set it to {right}, or name another port in broker.servers."
    )


def _connect(server: str) -> socket.socket:
    host, _, port = server.rpartition(":")
    return socket.create_connection((host.strip("[]"), int(port)), HANDSHAKE_TIMEOUT)


def _speaks_tls(server: str) -> bool:
    """Nothing is sent but the start of a handshake. A certificate that fails is proof enough."""
    with _connect(server) as link:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(link, server_hostname="kafka")
        except ssl.SSLCertVerificationError:
            return True
    return False


def _sasl_handshake(
    link: socket.socket, server: str, tls: ssl.SSLContext | None, mechanism: str | None
) -> list[str] | None:
    """The mechanisms that the listener takes, or None if it takes no login."""
    if tls:
        link = tls.wrap_socket(link, server_hostname=server.rpartition(":")[0].strip("[]"))
    protocol = KafkaProtocol(client_id="snowstream", receive_message_max_bytes=1 << 16)
    protocol.send_request(SaslHandshakeRequest(mechanism=mechanism or "PLAIN", version=1))
    with link:
        with suppress(OSError):  # If the server has hung up, reading tells why.
            link.sendall(protocol.send_bytes())
        while data := link.recv(4096):
            try:
                responses = protocol.receive_bytes(data)
            except Exception:
                break
            for _, response in responses:
                takes_login = response.error_code != Code.ILLEGAL_SASL_STATE
                return sorted(response.mechanisms) if takes_login else None
    raise ConnectionError("no answer in Kafka's protocol")
