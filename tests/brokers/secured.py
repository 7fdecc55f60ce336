"""One Kafka with a listener for each kind of security, and ACLs."""

import base64
import json
import time
from contextlib import contextmanager

from kafka import KafkaAdminClient
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)

from tests.support.certificates import Authority

PASSWORD = "correct-horse-battery"
MECHANISMS = "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER"
LOGIN_MODULES = "org.apache.kafka.common.security"


def token(lifetime=600):
    """An unsigned token for root, as Kafka's own OAUTHBEARER module takes by default."""
    now = int(time.time())
    parts = [{"alg": "none"}, {"sub": "root", "iat": now - 60, "exp": now + lifetime}]
    encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in parts]
    return ".".join(part.rstrip("=") for part in encoded) + ".", 600


def expired_token():
    return token(lifetime=-30)


def failing_token():
    raise RuntimeError(f"https://login.invalid/?secret={PASSWORD}")


def bare_token():
    return token()[0]


chosen_provider = token


def chosen_token():
    return chosen_provider()


class SecuredKafka:
    """root may do anything. The user `limited` may do what `allow` has granted."""

    def __init__(self, kafka, authority, folder):
        self.kafka, self.authority, self.folder = kafka, authority, folder
        self._admin = KafkaAdminClient(bootstrap_servers=kafka.address_of("INTERNAL"))

    def allow(self, grants):
        """Each grant is a kind of resource, the start of its name, and an operation."""
        acls = [
            ACL(
                "User:limited",
                "*",
                ACLOperation[operation],
                ACLPermissionType.ALLOW,
                ResourcePattern(ResourceType[kind], prefix, ACLResourcePatternType.PREFIXED),
            )
            for kind, prefix, operation in grants
        ]
        assert not self._admin.create_acls(acls)["failed"]


@contextmanager
def secured_kafka(new_kafka, folder):
    authority = Authority(folder, "authority")
    keystore = folder / "keystore.pem"
    keystore.write_text("".join(file.read_text() for file in authority.issue("broker")))
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keystore,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": authority.cert_file,
        "listener.name.mutual.ssl.client.auth": "required",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:root;User:CN=root",
        **_login_settings("sasl_tls", MECHANISMS),
        **_login_settings("sasl", "SCRAM-SHA-512"),
        **_login_settings("oauth", "OAUTHBEARER"),
    }
    listeners = {"TLS": "SSL", "MUTUAL": "SSL", "SASL_TLS": "SASL_SSL", "SASL": "SASL_PLAINTEXT"}
    listeners["OAUTH"] = "SASL_PLAINTEXT"
    users = dict.fromkeys(["root", "limited"], PASSWORD)
    with new_kafka(settings=settings, listeners=listeners, scram_users=users) as kafka:
        secured = SecuredKafka(kafka, authority, folder)
        yield secured
        secured._admin.close()


def _login_settings(listener, mechanisms):
    modules = {
        "plain": f'plain.PlainLoginModule required user_root="{PASSWORD}";',
        "scram-sha-256": "scram.ScramLoginModule required;",
        "scram-sha-512": "scram.ScramLoginModule required;",
        "oauthbearer": "oauthbearer.OAuthBearerLoginModule required "
        'unsecuredLoginStringClaim_sub="broker";',
    }
    prefix = f"listener.name.{listener}"
    return {f"{prefix}.sasl.enabled.mechanisms": mechanisms} | {
        f"{prefix}.{name}.sasl.jaas.config": f"{LOGIN_MODULES}.{modules[name]}"
        for name in mechanisms.lower().split(",")
    }
