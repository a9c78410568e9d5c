"""A package as a target: without its version, and with the server that it bridges to."""

import re
from pathlib import Path, PureWindowsPath

from gateway.pins.urls import url_target
from gateway.pins.words import Words, path_target

_BRIDGES = ("mcp-remote", "mcp-proxy", "supergateway")


def bridged(target: str, arguments: Words) -> str:
    """A bridge stands for the server that it reaches."""
    if target == "npm:@smithery/cli" and "run" in arguments[:-1]:
        return f"{target} {package_target('npm', arguments[arguments.index('run') + 1], Path())}"
    if any(bridge in PureWindowsPath(target).name for bridge in _BRIDGES):
        for word in arguments:
            if url := re.match(r"(?:--[\w-]+=)?(https?://\S+)", word):
                return f"{target} {url_target(url[1])}"
    return target


def package_target(registry: str, spec: str, cwd: Path) -> str:
    if url := re.search(r"(?<![\w+])[\w+]+://\S+", spec):
        # The revision after `@` is a version.
        *origin, path = url[0].partition("#")[0].split("/", 3)
        address = "/".join([*origin, path.partition("@")[0].removesuffix(".git") if len(origin) == 3 else path])
        return f"{registry}:{url_target(address)}"
    if spec.startswith((".", "/", "~", "file:")) or PureWindowsPath(spec).drive:
        return path_target(spec.removeprefix("file:"), cwd)
    if registry == "pypi":
        return "pypi:" + re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", spec)[0]).lower()
    name, _, version = spec[1:].partition("@")
    if version.startswith("npm:"):
        return package_target(registry, version.removeprefix("npm:"), cwd)
    return f"{registry}:{spec[:1]}{name.partition('#')[0]}"
