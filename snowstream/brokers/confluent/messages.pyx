"""The two loops that touch every record on its way from and to librdkafka."""

from snowstream.brokers.records cimport HEADERS, KEY, PARTITION, TIMESTAMP, VALUE, field, new_record


cdef tuple headers_of(message):
    try:
        return tuple(message.headers() or ())
    except (SystemError, UnicodeError):  # A name is not UTF-8, and the client gives up on all.
        return ()


def sort_messages(list messages, bint with_headers):
    cdef dict records = {}, sizes = {}
    cdef list events = [], run = None
    cdef Py_ssize_t size = 0
    topic = number = source = None
    for message in messages:
        if message.error() is not None:
            events.append(message)
            continue
        if message.partition() != number or message.topic() != topic:
            if run is not None:
                sizes[source] = size
            topic, number = source = message.topic(), message.partition()
            run = records.setdefault(source, [])
            size = sizes.get(source, 0)
        key, value = message.key(), message.value()
        size += (0 if key is None else len(key)) + (0 if value is None else len(value))
        headers = headers_of(message) if with_headers else ()
        run.append(new_record(message.offset(), message.timestamp()[1], key, value, headers))
    if run is not None:
        sizes[source] = size
    return records, sizes, events


def produce_all(produce, str topic, records):
    for record in records:
        key, value, headers = field(record, KEY), field(record, VALUE), field(record, HEADERS)
        partition, timestamp = field(record, PARTITION), field(record, TIMESTAMP)
        if partition is None and timestamp is None and not headers:
            produce(topic, value, key)
        else:
            produce(
                topic,
                value,
                key,
                -1 if partition is None else partition,
                timestamp=timestamp or 0,
                headers=list(headers),
            )
