"""`python -m affexp.similarity`: compare two runs' geometries."""

from affexp.cli.commands.similarity import main

if __name__ == "__main__":
    main()
