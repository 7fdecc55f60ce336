"""Real Debezium on real PostgreSQL, as the service's source."""
