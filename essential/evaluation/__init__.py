"""Cross-validation, its metrics and its report."""
