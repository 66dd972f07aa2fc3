from wpca_sym.cli import main

main()
