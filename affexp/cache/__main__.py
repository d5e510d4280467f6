from affexp.cli.commands.cache import main

main()
