cdef object new_record(offset, timestamp, key, value, tuple headers)
