"""The two loops that touch every record on its way from and to librdkafka."""

from snowstream.brokers.records cimport (
    HEADERS, KEY, PARTITION, TIMESTAMP, VALUE, field, new_record, prefetch_after,
)

from confluent_kafka import Message

# Looking a method up costs as much as calling it.
cdef object error_of = Message.error, topic_of = Message.topic, partition_of = Message.partition
cdef object offset_of = Message.offset, timestamp_of = Message.timestamp
cdef object key_of = Message.key, value_of = Message.value


cdef tuple headers_of(message):
    try:
        return tuple(message.headers() or ())
    except (SystemError, UnicodeError):  # A name is not UTF-8, and the client gives up on all.
        return ()


def sort_messages(list messages, bint with_headers):
    cdef dict records = {}
    cdef list events = [], run = None
    topic = number = None
    for message in messages:
        if error_of(message) is not None:
            events.append(message)
            continue
        if partition_of(message) != number or topic_of(message) != topic:
            topic, number = topic_of(message), partition_of(message)
            run = records.setdefault((topic, number), [])
        timestamp, key, value = timestamp_of(message)[1], key_of(message), value_of(message)
        headers = headers_of(message) if with_headers else ()
        run.append(new_record(offset_of(message), timestamp, key, value, headers))
    return records, events


def produce_all(produce, str topic, list records):
    cdef Py_ssize_t index
    for index, record in enumerate(records):
        prefetch_after(records, index)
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
