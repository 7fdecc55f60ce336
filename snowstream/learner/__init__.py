"""The network: rules, votes and the link table. It does no I/O."""
