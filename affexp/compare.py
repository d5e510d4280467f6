"""`python -m affexp.compare`: compare earlier runs."""

from affexp.cli.commands.compare import main

if __name__ == "__main__":
    main()
