"""`python -m affexp.predict`: score texts with a finished run's predictor."""

from affexp.cli.commands.predict import main

if __name__ == "__main__":
    main()
