"""One Kafka broker, with a link of its own for each replica, so that one can be cut off alone."""

from tests.support.kafka import LocalKafka
from tests.support.proxy import Proxy

LINKS = ["LINK0", "LINK1", "LINK2"]


class Cluster(LocalKafka):
    """Each of `links` is a proxy. `servers` reaches the broker through none."""

    def __init__(self, folder, *, settings=None, **options):
        quick = {"log.cleaner.backoff.ms": 200}
        listeners = dict.fromkeys(LINKS, "PLAINTEXT")
        super().__init__(folder, settings=quick | (settings or {}), listeners=listeners, **options)
        self.links = [Proxy(int(self.address_of(name).split(":")[1])) for name in LINKS]

    def __exit__(self, *_):
        self.kill()
        for link in self.links:
            link.close()

    def _properties(self):
        direct = {name: self.address_of(name) for name in ("CLIENT", "INTERNAL", "CONTROLLER")}
        proxied = {name: link.address for name, link in zip(LINKS, self.links, strict=True)}
        advertised = ",".join(map("://".join, (direct | proxied).items()))
        return super()._properties() | {"advertised.listeners": advertised}
