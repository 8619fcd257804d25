from shunter.cli.main import main

main(prog_name="shunter")
