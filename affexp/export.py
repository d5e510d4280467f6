"""`python -m affexp.export`: figures, tables, methods and references for a paper."""

from affexp.cli.commands.export import main

if __name__ == "__main__":
    main()
