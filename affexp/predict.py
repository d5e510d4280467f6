from affexp.cli.commands.predict import main

main()
