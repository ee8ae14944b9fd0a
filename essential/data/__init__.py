"""Reading the inputs, and matching their ids to the network's."""
