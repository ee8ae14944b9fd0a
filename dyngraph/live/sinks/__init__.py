"""Where a live run's windows and dead letters go."""
