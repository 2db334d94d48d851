from revoir.cli.main import main

main()
