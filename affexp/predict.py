from affexp.cli.predict import main

main()
