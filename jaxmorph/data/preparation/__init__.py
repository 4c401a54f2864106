"""What is made from a data set once, and kept."""
