"""What the tests and benchmarks share: real Kafka, a proxy in front of it, and an admin."""
