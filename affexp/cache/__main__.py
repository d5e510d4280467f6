from affexp.cli.cache import main

main()
