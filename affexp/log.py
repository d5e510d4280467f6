"""python -m affexp.log"""

from affexp.cli.log import main

if __name__ == "__main__":
    main()
