from bestshot.cli import main

main()
