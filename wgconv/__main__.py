"""`python -m wgconv`."""

from wgconv.cli import main

main()
