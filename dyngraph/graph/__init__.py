"""The live graph and the containers that it is built from."""
