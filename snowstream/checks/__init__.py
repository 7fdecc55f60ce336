"""What is wrong with this data or this setup. No check changes anything."""
