"""The registry of the kinds of input, and the dataset that is read through it."""
