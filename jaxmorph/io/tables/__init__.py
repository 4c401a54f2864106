"""The one reader of tables in text."""
