"""python -m bench --help"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path

import click

from bench import bad_days, cloud, counts, imports, machine, monthly, planning, scale, serving, speed
from bench.report import BenchError, Report, placed

SECTIONS = ("speed", "cloud", "bad_days", "scale", "planning", "counts", "monthly", "imports", "serving", "machine")


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option("--heat", metavar="URL", help="A Heat to compare with, on the cloud that the OS_* variables name.")
@click.option(
    "--tofu",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A conda environment with OpenTofu and its OpenStack provider, to compare with in `cloud`.",
)
@click.option("--workload", multiple=True, type=click.Choice(speed.WORKLOADS), help="In `speed`, time only these.")
@click.option(
    "--write", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Put the tables into this page."
)
def main(
    sections: tuple[str, ...], heat: str | None, tofu: Path | None, workload: tuple[str, ...], write: Path | None
) -> None:
    """Measure Latent, and print each target as met or missed. The exit status is 1 if any is missed."""
    runs: dict[str, Callable[[], Report]] = {
        "speed": lambda: speed.run(heat, workload or speed.WORKLOADS),
        "cloud": lambda: cloud.run(tofu),
        "bad_days": bad_days.run,
        "scale": scale.run,
        "planning": planning.run,
        "counts": counts.run,
        "monthly": monthly.run,
        "imports": imports.run,
        "serving": serving.run,
        "machine": machine.run,
    }
    sections, verdicts = sections or SECTIONS, list[bool | None]()
    try:
        if write:
            for name in sections:
                placed(write.read_text(), name, "")  # Fail now, and not after minutes of measuring.
        for name in sections:
            load, report = os.getloadavg()[0], runs[name]()
            text = report.markdown(load)
            click.echo(f"## {name}\n\n{text}\n")
            verdicts += [each.met for each in report.targets]
            if write:
                write.write_text(placed(write.read_text(), name, text))
    except BenchError as error:
        raise click.ClickException(str(error)) from None
    click.echo(
        f"Targets: {verdicts.count(True)} met, {verdicts.count(False)} missed, {verdicts.count(None)} not measured"
    )
    sys.exit(False in verdicts)


if __name__ == "__main__":
    main()
