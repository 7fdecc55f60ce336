"""The running service: each shard's states, the owner's commit and the snapshot schedule."""
