from wmk.cli import main

main()
