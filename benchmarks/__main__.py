"""Runs the suites and prints one table."""

import gc
import subprocess
import sys

import click

from benchmarks import commands, http_suite, listings, stdio
from benchmarks.table import print_table
from tests.support.network import isolated

# A suite has install(), which may download, and measure(), which runs with loopback only and yields table rows.
SUITES = {"stdio": stdio, "http": http_suite, "listings": listings, "commands": commands}


@click.command(epilog="Example: uv run python -m benchmarks stdio")
@click.argument("names", nargs=-1, type=click.Choice(list(SUITES)))
@click.option("--installed", is_flag=True, hidden=True)
def main(names: tuple[str, ...], installed: bool) -> None:
    """Time Gatepost beside its peers, in the named suites or in all."""
    suites = {name: SUITES[name] for name in names or SUITES}
    if installed:
        gc.disable()  # its pauses in the client would count against the subjects
        print_table({name: list(suite.measure()) for name, suite in suites.items()})
        return
    for suite in suites.values():
        suite.install()
    sys.exit(subprocess.call(isolated(sys.executable, "-m", "benchmarks", "--installed", *suites)))


main(prog_name="python -m benchmarks")
