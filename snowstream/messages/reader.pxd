cimport cython

from snowstream.messages.envelopes cimport Envelope
from snowstream.messages.kept cimport KeptWriter
from snowstream.messages.message cimport Message
from snowstream.messages.tape cimport Tape
from snowstream.messages.walker cimport Walker


@cython.final
cdef class MessageReader:
    cdef Tape tape
    cdef Walker walker
    cdef readonly Message message
    cdef Tape untouched  # For values as they came, since a walk changes those on `tape`.
    cdef str strengths_path
    cdef Envelope envelope, untouched_envelope  # None without input.envelope.
    cdef bint id_is_key, label_is_key
    cdef KeptWriter kept_writer
    cdef dict key_conditions, candidate_map
    cdef list targets
    # Each is a set of conditions, all of which must be met.
    cdef set label_when
    cdef list exclusions
    cdef object pack
    cdef bytes last_packed  # What read_fields read last, while `message` still holds it.
    cdef bytes last_kept  # Likewise, for read_kept.

    cpdef Message read(self, bytes value, bytes key=*)
    cpdef bytes kept(self)
    cpdef Message read_kept(self, bytes kept)
    cdef Message _read_tape(self, bytes key)
    cdef int _load(self, Tape tape, Envelope envelope, bytes value) except -1
    cdef bytes _plain_key(self, bytes key)
    cdef int _read_reserved(self, bytes key) except -1
    cdef int _read_labels(self) except -1


@cython.final
cdef class LabelReader:
    cdef MessageReader reader
    cdef object reading

    cpdef Message read(self, bytes value, bytes key=*)
