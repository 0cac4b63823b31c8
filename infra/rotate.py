"""`make rotate-key`: adds a data key to a deployed stage, with the operator's AWS login."""

import os

import click
from botocore.exceptions import BotoCoreError, ClientError
from pynamodb.exceptions import PynamoDBException

from infra.stage import Stage


@click.command()
@click.argument("name", metavar="STAGE")
def rotate(name: str) -> None:
    variables = Stage.load(name).variables
    if "LATENT_STATE_MACHINE" not in variables:
        raise click.ClickException(f"The stage {name} has not been deployed from this checkout.")
    region = variables["LATENT_STATE_MACHINE"].split(":")[3]
    os.environ.update(variables, AWS_REGION=region, AWS_DEFAULT_REGION=region)
    from chalicelib.store import keyring  # It reads the settings as it loads.

    try:
        number = keyring.rotate()
    except (BotoCoreError, ClientError, PynamoDBException) as error:
        raise click.ClickException(f"AWS: {error}") from None
    click.echo(f"Within five minutes, key number {number} encrypts and signs all that is new.")


if __name__ == "__main__":
    rotate(prog_name="make rotate-key")
