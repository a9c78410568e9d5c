"""A server given on the command line."""

import os
from collections.abc import Sequence

import click
import msgspec

from gateway.errors import GatepostError
from gateway.relay.servers import ServerEntry
from gateway.settings import expand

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


def entry_with_variables(
    command: Sequence[str],
    url: str | None,
    headers: Sequence[str],
    url_variable: str | None,
    header_variables: Sequence[str],
    bearer_variable: str | None,
) -> ServerEntry:
    """These flags name a variable without `${}`, so no client expands a secret onto the command line."""
    if url and url_variable:
        raise GatepostError("Give --url or --url-env, not both.")
    entry = entry_from_flags(command, f"${{{url_variable}}}" if url_variable else url, headers)
    pairs = [flag.partition("=")[::2] for flag in header_variables]
    if not all(header and variable.isidentifier() for header, variable in pairs):
        raise GatepostError("Write --header-env as Name=VARIABLE.")
    if (pairs or bearer_variable) and not entry.url:
        raise GatepostError("--header-env and --bearer-env go with --url.")
    more = {header: expand(f"${{{variable}}}").strip() for header, variable in pairs if os.environ.get(variable)}
    if bearer_variable:
        more["Authorization"] = expand(f"Bearer ${{{bearer_variable}}}").strip()
    return msgspec.structs.replace(entry, headers=entry.headers | more)
