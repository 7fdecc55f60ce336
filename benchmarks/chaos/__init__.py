"""Faults and timings on real Kafka. See docs/guarantees.md."""
