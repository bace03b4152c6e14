from distil.cli import main

main(prog_name="distil")
