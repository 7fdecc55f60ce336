"""A classifier that lives on a Kafka topic and learns as labels come."""
