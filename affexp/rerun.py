"""`python -m affexp.rerun`: repeat a run or a sweep, and check its numbers."""

from affexp.cli.commands.rerun import main

if __name__ == "__main__":
    main()
