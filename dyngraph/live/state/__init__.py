"""What a live run keeps on disk, and how it is applied again after a crash."""
