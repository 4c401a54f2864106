"""The matchers' scores of an evaluation's pictures."""
