"""python -m affexp.log"""

from affexp.cli.commands.log import main

if __name__ == "__main__":
    main()
