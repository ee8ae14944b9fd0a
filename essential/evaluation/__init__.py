"""Cross-validation and its metrics."""
