"""`python -m affexp`: run a study or a sweep."""

from affexp.cli.main import main

if __name__ == "__main__":
    main()
