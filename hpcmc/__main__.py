from hpcmc.cli import main

main()
