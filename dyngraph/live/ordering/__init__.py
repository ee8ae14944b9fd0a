"""Which events count, and in which order they reach the tracker."""
