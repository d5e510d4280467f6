"""`python -m affexp.trace`: shade texts token by token with a finished run's emotion vectors."""

from affexp.cli.commands.trace import main

if __name__ == "__main__":
    main()
