"""Events: their ids, times and batches, and where they come from."""
