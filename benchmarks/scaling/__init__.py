"""What shards do to accuracy and to CPU."""
