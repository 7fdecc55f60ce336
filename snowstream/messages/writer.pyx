"""From a prediction to the bytes of its record."""

cimport cython
from libc.string cimport memcpy

from snowstream.messages.limits cimport MAX_TOP
from snowstream.messages.utf8 cimport write_decimal

import sys

from snowstream.messages.details import Details

cdef enum:
    # Kafka's longest topic name is 249 bytes, and a partition's number follows it.
    MAX_PREFIX_BYTES = 1024
    MAX_OFFSET_DIGITS = 20
    # The most that Kafka's format adds to a header's name and value.
    HEADER_OVERHEAD = 10


@cython.final
cdef class PredictionWriter:
    """Encodes what every prediction holds around its answer, as the `output` settings say."""

    def __cinit__(self, settings, str model, Py_ssize_t max_bytes=sys.maxsize):
        """`max_bytes` is what the topic takes of a key, a value and headers together."""
        self.encoder = Encoder()
        self.model = model
        self.follows_input = settings.format == "auto"
        self.is_json = settings.format == "json"
        self.top = min(settings.top, MAX_TOP)
        self.details = Details(settings) if settings.has_details else None
        self.header_names, self.max_bytes = frozenset(settings.headers), max_bytes

    cdef Encoder begin(self, bytes id, bint is_json, size_t answer_keys):
        """The caller then writes so many keys with their values."""
        cdef Encoder out = self.encoder
        out.start(is_json if self.follows_input else self.is_json)
        out.open_map(4 + answer_keys)
        out.key("id")
        if id is not None:
            out.text(id, len(id))
        else:
            out.null()
        return out

    cdef bytes end(self, uint64_t step, bytes source_prefix, uint64_t offset):
        cdef Encoder out = self.encoder
        out.key("model")
        out.string(self.model)
        out.key("model_step")
        out.integer(step)
        self._write_source(source_prefix, offset)
        out.close_map()
        return out.finish()

    cdef tuple copy_headers(self, tuple headers, Py_ssize_t* room):
        """Those that output.headers names, and that fit. They are taken from the room."""
        cdef list copied = []
        cdef Py_ssize_t size
        for header in headers:
            name, content = <tuple>header
            if name in self.header_names:
                size = HEADER_OVERHEAD + len((<str>name).encode()) + len(content or b"")
                if size <= room[0]:
                    copied.append(header)
                    room[0] -= size
        return tuple(copied)

    cdef int _write_source(self, bytes prefix, uint64_t offset) except -1:
        cdef char[MAX_PREFIX_BYTES + MAX_OFFSET_DIGITS] source
        cdef size_t length = len(prefix)
        if length > MAX_PREFIX_BYTES:
            raise ValueError(f"a source's prefix has {length} bytes")
        memcpy(source, <char*>prefix, length)
        length += write_decimal(offset, False, source + length)
        self.encoder.key("source")
        return self.encoder.text(source, length)
