"""`python -m jaxmorph`, which is the `jaxmorph` command."""

from jaxmorph.cli import main

main()
