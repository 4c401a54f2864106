"""The steps of `reading.read_scores`: tell what the columns are, read the rows, check them."""
