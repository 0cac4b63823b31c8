from chalicelib.cli.main import main

main(prog_name="latent")
