"""The one reader of tables in text. `named` is where most callers start."""
