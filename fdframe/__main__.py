from fdframe.cli import main

main()
