"""The sandbox flags that `run` and `serve` share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from gateway.sandbox import Sandbox

_OPTIONS = (
    click.option("--sandbox", is_flag=True, help="Confine the server (Linux): no network, only the folders it names."),
    click.option("--sandbox-read", multiple=True, metavar="PATH", help="Confine it, and let it read this."),
    click.option("--sandbox-write", multiple=True, metavar="PATH", help="Confine it, and let it write this."),
    click.option("--sandbox-network", is_flag=True, help="Confine it, and let it use the network."),
    click.option("--sandbox-env", multiple=True, metavar="NAME", help="Confine it, and pass this variable on."),
)


def sandbox_options(command: Callable[..., None]) -> Callable[..., None]:
    """Hands the command one argument, `sandbox: Sandbox | None`."""

    @wraps(command)
    def gathered(sandbox: bool, **flags: Any) -> None:
        grants = {name: flags.pop(f"sandbox_{name}") for name in ("read", "write", "network", "env")}
        command(sandbox=Sandbox(**grants) if sandbox or any(grants.values()) else None, **flags)

    decorated: Callable[..., None] = gathered
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
