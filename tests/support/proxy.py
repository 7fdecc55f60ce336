"""A TCP proxy on loopback that does to Kafka's links what a bad network does."""

import socket
import struct
import threading
from contextlib import suppress

PRODUCE, END_TXN = 0, 26


class Proxy:
    """Forwards to ports on loopback. Their brokers must advertise `addresses`, and use no TLS.

    The methods that lay a trap return an event, which is set when it has sprung.
    """

    def __init__(self, *target_ports):
        self._listeners = [socket.create_server(("127.0.0.1", 0)) for _ in target_ports]
        self.addresses = [f"127.0.0.1:{each.getsockname()[1]}" for each in self._listeners]
        self.address = ",".join(self.addresses)
        self._lock = threading.Lock()
        self._links = set()
        self._is_cut = False
        self._flowing = threading.Event()
        self._flowing.set()
        self._trap = None
        self._stray = None
        self._damage = None
        for listener, port in zip(self._listeners, target_ports, strict=True):
            _spawn(self._accept, listener, ("127.0.0.1", port))

    def cut(self):
        """Break every link, and each new one until `restore`."""
        with self._lock:
            self._is_cut = True
            links, self._links = self._links, set()
        _hang_up(*links)

    def stall(self):
        """Keep the links up, and pass nothing until `restore`."""
        self._flowing.clear()

    def restore(self):
        self._is_cut = False
        self._flowing.set()

    def drop_end_txn_reply(self):
        """Let the next EndTxn through, but break the link in place of its reply."""
        self._trap = (self._drop_reply, sprung := threading.Event())
        return sprung

    def hold_end_txn(self):
        """Keep the next EndTxn and break its link. Deliver it in that id's next transaction."""
        self._trap = (self._hold, sprung := threading.Event())
        return sprung

    def damage_replies(self, content, times):
        """Flip a bit of this content in the next replies that hold it."""
        self._damage = (content, times, sprung := threading.Event())
        return sprung

    def close(self):
        _hang_up(*self._listeners)
        self.cut()
        self._flowing.set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _accept(self, listener, target):
        with suppress(OSError):
            while True:
                _spawn(self._serve, _Link(listener.accept()[0], target))

    def _serve(self, link):
        with suppress(OSError):
            link.connect()
            with self._lock:
                self._links.add(link.client)
                if self._is_cut:
                    raise ConnectionResetError
            _spawn(self._pass_replies, link)
            while request := _read_frame(link.client):
                self._flowing.wait()
                if not self._pass_request(link, request):
                    return
        self._end(link)

    def _pass_request(self, link, request):
        """Return whether the link goes on as usual."""
        kind, _, request_id = struct.unpack_from(">hhi", request, 4)
        with self._lock:
            trap = self._trap if kind == END_TXN else None
            is_next = kind == PRODUCE and self._stray and self._stray[0] in request[:500]
            if trap:
                self._trap = None
            if is_next:
                link.before_reply[request_id], self._stray = self._stray[1], None
        if trap:
            spring, sprung = trap
            spring(link, request, request_id, sprung)
        else:
            link.broker.sendall(request)
        return not trap

    def _pass_replies(self, link):
        with suppress(OSError):
            while reply := _read_frame(link.broker):
                self._flowing.wait()
                if action := link.before_reply.pop(struct.unpack_from(">i", reply, 4)[0], None):
                    action()
                link.client.sendall(self._damaged(reply))
        self._end(link)

    def _damaged(self, reply):
        with self._lock:
            if self._damage is None or self._damage[0] not in reply:
                return reply
            content, times, sprung = self._damage
            self._damage = (content, times - 1, sprung) if times > 1 else None
            if self._damage is None:
                sprung.set()
        return reply.replace(content, bytes([content[0] ^ 1]) + content[1:])

    def _drop_reply(self, link, request, request_id, sprung):
        link.before_reply[request_id] = lambda: (sprung.set(), _hang_up(link.client))
        link.broker.sendall(request)

    def _hold(self, link, request, _request_id, sprung):
        def deliver():
            with socket.create_connection(link.target) as broker:
                broker.sendall(request)
                _read_frame(broker)
            sprung.set()

        self._stray = (_transactional_id(request), deliver)
        self._end(link)

    def _end(self, link):
        with self._lock:
            self._links.discard(link.client)
        _hang_up(link.client, link.broker)


class _Link:
    def __init__(self, client, target):
        self.client, self.broker, self.target = client, socket.socket(), target
        self.before_reply = {}

    def connect(self):
        self.broker.connect(self.target)
        for end in (self.client, self.broker):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _spawn(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


def _hang_up(*sockets):
    for end in sockets:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
        end.close()


def _read_frame(source):
    """A request or a reply with its length in front, or None once the link has ended."""
    prefix = source.recv(4, socket.MSG_WAITALL)
    if len(prefix) < 4:
        return None
    length = int.from_bytes(prefix)
    body = bytearray()
    while len(body) < length and (part := source.recv(length - len(body))):
        body += part
    return prefix + body if len(body) == length else None


def _transactional_id(end_txn):
    """It is the request's first field. From version 3 on, lengths are compact."""
    _, version, _, client_id_length = struct.unpack_from(">hhih", end_txn, 4)
    at = 14 + client_id_length
    length = end_txn[at + 1] - 1 if version >= 3 else int.from_bytes(end_txn[at : at + 2])
    return end_txn[at + 2 : at + 2 + length]
