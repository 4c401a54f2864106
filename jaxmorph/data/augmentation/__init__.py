"""Random changes to training examples, on the host."""
