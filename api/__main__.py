"""`python -m cleargrad`."""

from .cli import main

main()
