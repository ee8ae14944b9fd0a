"""Proteins that descend from one ancestor: alignment, reference species, and what their labels tell."""
