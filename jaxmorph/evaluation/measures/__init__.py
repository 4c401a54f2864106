"""One file for each question that an evaluation answers."""
