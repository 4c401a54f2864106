"""Examples to train on, from the entries of `data.root`."""
