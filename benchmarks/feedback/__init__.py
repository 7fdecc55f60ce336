"""Labels as they really come: late, in batches, one-sided, sampled, sorted and rare."""
