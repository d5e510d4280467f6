"""`python -m affexp.cache`: list or prune the cache."""

from affexp.cli.commands.cache import main

if __name__ == "__main__":
    main()
