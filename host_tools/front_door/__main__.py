"""`python -m dgaforge`."""

from dgaforge.host_tools.cli.main import main

main(prog_name="dgaforge")
