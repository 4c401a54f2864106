"""Reading and writing files safely: photos, tables, caches, and folders of results."""
