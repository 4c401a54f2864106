"""Training losses. Each gives one value for each image, and leaves the mean to its caller."""
