"""The bodies of `jaxmorph metrics`, which measure from score files and load no network."""
