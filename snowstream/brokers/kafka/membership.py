"""A place in a consumer group, kept by a thread of its own however long a batch takes."""

import threading
import time
from concurrent.futures import Future
from contextlib import closing

from snowstream.brokers.interface import Refused
from snowstream.brokers.kafka.client import Standing
from snowstream.brokers.kafka.cluster import Cluster
from snowstream.brokers.kafka.watch import Watch, in_background, is_done_within

NOTHING = Standing(frozenset(), 0)

TURN_INTERVAL = 0.05
REJOIN_PAUSE = 0.5

# How long leaving waits for the broker to hear of it.
LEAVING_TIME = 1.0


class KafkaMembership:
    def __init__(self, cluster: Cluster, group: str, topic: str) -> None:
        self._cluster, self._group, self._topic = cluster, group, topic
        self._standing = NOTHING
        self._refusal: Refused | None = None
        self._is_leaving = threading.Event()
        self._has_left = in_background(self._stay)

    def assigned(self) -> frozenset[int]:
        if self._refusal:
            raise self._refusal
        held, until = self._standing
        return held if time.monotonic() < until and not self._is_leaving.is_set() else frozenset()

    def leave(self) -> None:
        is_done_within(self.release(), LEAVING_TIME)

    def release(self) -> Future[None]:
        self._is_leaving.set()
        return self._has_left

    def _stay(self) -> None:
        while not self._is_leaving.is_set():
            watch = Watch()
            try:
                self._be_member(watch)
            except Exception as error:
                watch.note(self._cluster.client.fault_of(error))
            if watch.refusal:
                doing = f"join the group {self._group} for {self._topic}"
                self._refusal = Refused(str(self._cluster.failure(watch.refusal, doing)))
                return
            self._is_leaving.wait(REJOIN_PAUSE)

    def _be_member(self, watch: Watch) -> None:
        with closing(self._cluster.client.member(watch, self._group, self._topic)) as member:
            try:
                turned_at = time.monotonic()
                while not watch.refusal and not self._is_leaving.wait(TURN_INTERVAL):
                    standing = member.turn()
                    # After a freeze, the client may not know yet that its session is over.
                    if time.monotonic() - turned_at > self._cluster.settings.session_timeout:
                        return
                    self._standing, turned_at = standing, time.monotonic()
            finally:
                self._standing = NOTHING
