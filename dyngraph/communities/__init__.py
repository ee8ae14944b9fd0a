"""Community trackers, and the snapshots that they give."""
