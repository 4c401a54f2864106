"""Files and folders: atomic writes, claims, photos, tables, caches, and work through many files."""
