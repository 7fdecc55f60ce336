"""Damages record batches in the log of a running `LocalKafka`, as a bad disk would."""

import struct

from kafka.record.util import calc_crc32c

# Where the fields of a batch's header start.
LENGTH, CHECKSUM, ATTRIBUTES, LAST_OFFSET_DELTA, RECORDS = 8, 17, 21, 23, 61


def flip_a_bit(batch):
    batch[-1] ^= 1


def claim_gzip(batch):
    batch[ATTRIBUTES + 1] |= 1
    _mend_checksum(batch)


def overstate_first_record(batch):
    batch[RECORDS : RECORDS + 3] = b"\xfe\xff\x7f"
    _mend_checksum(batch)


def understate_length(batch):
    struct.pack_into(">i", batch, LENGTH, 1)


def overstate_last_offset(batch):
    batch[LAST_OFFSET_DELTA] ^= 0x40


def overstate_base_offset(batch):
    batch[1] ^= 0x40


def corrupt_batch(kafka, partition, offset, damage=flip_a_bit):
    """Damage the batch that holds this offset, and return the range of its offsets.

    Kafka serves the bytes as they are, until a restart makes it check the log and cut it back.
    A bad checksum in or after small batches can abort librdkafka, and `claim_gzip` cannot.
    """
    for segment in sorted(kafka.folder.glob(f"data/{partition.topic}-{partition.number}/*.log")):
        with segment.open("r+b") as file:
            while header := file.read(RECORDS):
                base, length = struct.unpack_from(">qi", header)
                (delta,) = struct.unpack_from(">i", header, LAST_OFFSET_DELTA)
                batch = bytearray(header + file.read(LENGTH + 4 + length - RECORDS))
                if offset in (offsets := range(base, base + delta + 1)):
                    damage(batch)
                    file.seek(-len(batch), 1)
                    file.write(batch)
                    return offsets
    raise LookupError(f"{partition} has no batch with offset {offset}")


def _mend_checksum(batch):
    struct.pack_into(">I", batch, CHECKSUM, calc_crc32c(bytes(batch[ATTRIBUTES:])))
