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
        self.links = [Proxy(self.port_of(name)) for name in LINKS]
        for name, link in zip(LINKS, self.links, strict=True):
            self.advertised[name] = link.address

    def __exit__(self, *_):
        self.kill()
        for link in self.links:
            link.close()
