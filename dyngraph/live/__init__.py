"""Streams that never end: sources, a state folder that survives crashes, the service, river and Dask."""
