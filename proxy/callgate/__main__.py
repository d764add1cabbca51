from callgate.cli import main

main()
