"""What the models see of a protein. Nothing here uses labels, so each is computed once for a dataset."""
