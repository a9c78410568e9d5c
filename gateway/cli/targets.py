"""A server given on the command line."""

from collections.abc import Sequence

import click

from gateway.errors import GatepostError
from gateway.relay.servers import ServerEntry, expand

header_option = click.option(
    "--header",
    "headers",
    multiple=True,
    metavar="'NAME: VALUE'",
    help="For --url. ${VAR} is expanded here, which keeps a secret off the command line.",
)


def entry_from_flags(command: Sequence[str], url: str | None, headers: Sequence[str]) -> ServerEntry:
    if bool(command and command[0]) == bool(url):
        raise GatepostError("Give either the server's command, after `--`, or its --url.")
    if not url:
        if headers:
            raise GatepostError("--header goes with --url.")
        return ServerEntry(command=command[0], args=tuple(command[1:]))
    pairs = [header.partition(":") for header in headers]
    if not all(name.strip() and colon for name, colon, _ in pairs):
        raise GatepostError("Write a --header as 'Name: value'.")
    return ServerEntry(url=expand(url), headers={name.strip(): expand(value).strip() for name, _, value in pairs})
