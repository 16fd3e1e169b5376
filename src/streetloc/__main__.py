"""`python -m streetloc`."""

from streetloc.cli.app import main

main()
