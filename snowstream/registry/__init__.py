"""Schema Registry: its client, and the decoding of Avro, Protobuf and JSON Schema records."""
