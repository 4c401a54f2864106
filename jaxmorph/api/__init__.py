"""The public functions, which `jaxmorph/__init__.py` lists. Each checks, opens and delegates."""
