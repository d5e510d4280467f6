"""`python -m affexp.log`: log finished runs to MLflow."""

from affexp.cli.commands.log import main

if __name__ == "__main__":
    main()
