"""The field's measures: pure functions of scores and masks."""
