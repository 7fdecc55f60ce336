"""Workarounds that carry kafka-python through the loss of a broker. They use its private names.

tests/brokers/test_kafka_python_traps.py shows what the client does without them.
"""

import random
import time
from contextlib import suppress
from typing import Any

from kafka.errors import KafkaConnectionError, KafkaError, RetriableError
from kafka.future import Future
from kafka.net.compat import KafkaNetClient

# Seconds that a bootstrap server has to itself, before the next is tried beside it.
BOOTSTRAP_HEAD_START = 0.25

# A connection that has waited this many seconds is checked against the cluster's list of brokers.
SUSPECT_AFTER = 1.0
CHECK_INTERVAL = 0.5

# The sender's wait for a broker that it cannot reach.
UNREACHABLE_BACKOFF_MS = 50


def race_bootstrap_servers(network: KafkaNetClient) -> None:
    """The client picks one at random, and spends its whole timeout on one that is frozen."""
    manager, cluster = network._manager, network.cluster
    bootstrap, servers = manager._do_bootstrap, cluster.bootstrap_brokers()
    candidates: list[Any] = []

    async def race_and_bootstrap(deadline: float | None) -> Any:
        connections: dict[str, Any] = {}
        untried = list(servers)
        while not manager.closed and not any(each.connected for each in connections.values()):
            if untried:
                node = untried.pop().node_id
                connections[node] = manager.get_connection(
                    node, pop_on_close=False, refresh_metadata_on_err=False
                )
            if not (pending := [each for each in connections.values() if each.initializing]):
                break
            await _any_done(network, [each.init_future for each in pending], BOOTSTRAP_HEAD_START)
        candidates[:] = [
            server
            for server in servers
            if server.node_id in connections and connections[server.node_id].connected
        ][:1]
        for node in connections.keys() - {server.node_id for server in candidates}:
            manager._conns.pop(node).close()
        return await bootstrap(deadline)

    if len(servers) > 1:
        # The winner serves the first attempt. Should that fail, the client picks as it would.
        cluster.bootstrap_brokers = lambda: [candidates.pop()] if candidates else servers
        manager._do_bootstrap = race_and_bootstrap


def _any_done(network: KafkaNetClient, futures: list[Future], timeout: float) -> Future:
    woken = Future()

    def wake(*_: object) -> None:
        if not woken.is_done:
            woken.success(None)

    network._net.call_later(timeout, wake)
    for future in futures:
        future.add_both(wake)
    return woken


def drop_fenced_brokers(network: KafkaNetClient) -> None:
    """The client waits out each request to a frozen broker, long after its leaders have moved."""
    manager, cluster = network._manager, network.cluster

    def check() -> None:
        if manager.closed:
            return
        network._net.call_later(CHECK_INTERVAL, check)
        suspects = {_broker_of(each) for each in manager._conns.values() if _is_waiting(each)}
        others = [broker.node_id for broker in cluster.brokers() if broker.node_id not in suspects]
        if suspects and others:
            # The client's own refresh may be the very request that hangs.
            with suppress(KafkaError):  # A refused login, which has been reported.
                manager.send(cluster.metadata_request(), random.choice(others)).add_callback(drop)

    def drop(metadata: Any) -> None:
        cluster.update_metadata(metadata)
        members = {None, *(broker.node_id for broker in cluster.brokers())}
        for connection in list(manager._conns.values()):
            if _broker_of(connection) not in members:
                connection.close(KafkaConnectionError("the broker has left the cluster"))

    network._net.call_later(CHECK_INTERVAL, check)


def _is_waiting(connection: Any) -> bool:
    if not connection.in_flight_requests:
        return bool(connection.initializing)
    _, _, sent_at, *_ = connection.in_flight_requests[0]
    return bool(time.monotonic() - sent_at > SUSPECT_AFTER)


def _broker_of(connection: Any) -> int | None:
    """A connection is named `3`, `coordinator-3` or, before its broker is known, `bootstrap-0`."""
    name = str(connection.node_id).removeprefix("coordinator-")
    return int(name) if name.isdigit() else None


def keep_transaction_requests(network: KafkaNetClient) -> None:
    """Make a producer's sender try again when its coordinator is lost."""
    await_ready, send = network.await_ready, network.send

    def is_ready(node: Any, timeout_ms: float) -> bool:
        """If this raises, the sender forgets the request in hand, and the commit never ends."""
        try:
            return bool(await_ready(node, timeout_ms))
        except KafkaError:
            network._net.poll(UNREACHABLE_BACKOFF_MS, future=Future())
            return False

    def send_or_lose_connection(node: Any, request: Any, **options: Any) -> Future:
        """The sender takes a timeout, or a connection that was closed in good order, for fatal."""
        answer = Future()

        def fail(error: Exception) -> None:
            is_lost = isinstance(error, RetriableError)
            answer.failure(KafkaConnectionError(str(error)) if is_lost else error)

        send(node, request, **options).add_callback(answer.success).add_errback(fail)
        return answer

    network.await_ready, network.send = is_ready, send_or_lose_connection
    # It is given seconds where it expects milliseconds, and spins.
    network.connection_delay = lambda _: UNREACHABLE_BACKOFF_MS
