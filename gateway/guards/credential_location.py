"""Paths where credentials are kept."""

import os

from gateway.guards.paths import COPIERS, Named, paths_in
from gateway.guards.spelling import canonical, glob_matches, is_glob
from gateway.guards.subject import Subject
from gateway.scan.pattern import Pattern

# Each matches the end of a canonical path, or a folder in it.
_LOCATIONS = {
    "SSH keys": r"\.ssh|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|ssh_host_\w+_key|[^/]+\.ppk",
    "cloud credentials": (
        r"\.aws|\.azure|\.oci|(?:\.config|roaming|%appdata%)/(?:gcloud|doctl|rclone)|\.s3cfg|\.boto|\.vault-token"
        r"|application_default_credentials\.json|credentials\.tfrc\.json|\.terraformrc"
    ),
    "an environment file": r"\.env(?:\.[^/]+)?$|proc/(?:[^/]+/)+environ",
    "a browser's passwords or cookies": (
        r"login data|logins\.json|key[34]\.db|cookies\.(?:sqlite|binarycookies)|\.mozilla/firefox|firefox/profiles"
        r"|(?:default|profile \d+)/(?:network/)?(?:cookies|web data)|(?:chrome|chromium|edge|brave-browser)/user data"
        r"|(?:\.config|application support)/(?:google-chrome|google/chrome|chromium|bravesoftware|microsoft.edge)"
    ),
    "a keychain": (
        r"library/keychains|[^/]+\.(?:keychain(?:-db)?|kdbx)|share/(?:keyrings|kwalletd)|\.gnupg|\.password-store"
        r"|microsoft/(?:credentials|protect|vault)"
    ),
    "an MCP client's settings": (
        r"claude_desktop_config\.json|\.claude\.json|\.claude/\.credentials\.json|(?:\.|managed-)?mcp\.json"
        r"|mcp_config\.json|\w*mcp_settings\.json|\.codex/(?:config\.toml|auth\.json)|zed/settings\.json"
        r"|\.gemini/(?:settings|oauth_creds)\.json|\.mcp-auth"
    ),
    "stored logins": (
        r"[._]netrc|\.git-credentials|git/credentials$|\.npmrc|\.pypirc|\.pgpass|\.my\.cnf|\.kube/config|\.kube$"
        r"|kubeconfig$|\.docker/config\.json|\.dockercfg|gh/hosts\.yml|\.(?:cargo|gem)/credentials(?:\.toml)?"
        r"|huggingface/token|run/secrets"
    ),
    "the system's passwords": r"etc/(?:g?shadow-?|master\.passwd|ssl/private)|system32/config/(?:sam|security)",
}
_ANY = Pattern("(?:^|/)(?:" + "|".join(f"({source})" for source in _LOCATIONS.values()) + ")(?:/|$)")
_KINDS = tuple(_LOCATIONS)
_PUBLIC = (".pub", "/known_hosts", ".example", ".sample", ".template", ".dist", ".defaults", ".schema", ".d.ts")
# What a glob is tried on.
_TYPICAL = tuple(
    path.split("/")
    for group in (
        ".ssh .aws .azure .gnupg .env .env.local .netrc .npmrc .pypirc .pgpass .git-credentials .mcp.json .claude.json",
        "id_rsa id_ecdsa id_ed25519 .ssh/id_rsa .aws/credentials .kube/config .docker/config.json .config/gcloud",
        ".cursor/mcp.json etc/shadow proc/self/environ library/keychains claude_desktop_config.json",
    )
    for path in group.split()
)
_LITERAL_START = 3
# Folders that have such places below them, and what reads all that a folder holds.
_ABOVE = Pattern(r"^(?:(?:~|/root|/(?:home|users)(?:/[^/]+)?)(?:/\.config|/\.docker|/library|/appdata)?|/etc|/)/?$")
_SWEEPERS = frozenset((*COPIERS, "tar", "zip", "7z", "compress-archive", "grep", "egrep", "rg", "ag"))
_SWEEPING_TOOLS = ("copy", "archive", "zip", "compress", "grep", "upload")
_TARGET_KEYS = ("dest", "dst", "to", "target", "out", "cwd", "work")


def credential_location(subject: Subject) -> str | None:
    for named in paths_in(subject):
        if not named.path.endswith(_PUBLIC) and (kind := _kind(named.path) or _kind_by_glob(named.path)):
            return f"the arguments name a place that holds {kind}"
        if _is_swept(named, subject) and _is_above(named.path):
            return "the call reads or copies a whole folder that has credentials below it"
    return None


def _is_above(path: str) -> bool:
    home = canonical(os.path.expanduser("~"))
    forms = (path, "~" + path[len(home) :]) if path.startswith(home) else (path,)
    return any(map(_ABOVE.occurs_in, forms))


def _is_swept(named: Named, subject: Subject) -> bool:
    if named.program:
        return named.program in _SWEEPERS
    tool = str((subject.definition or {}).get("name", "")).lower()
    return any(verb in tool for verb in _SWEEPING_TOOLS) and not named.key.lower().startswith(_TARGET_KEYS)


def _kind(path: str) -> str | None:
    match = _ANY.compiled.search(path.encode(errors="replace"))
    return _KINDS[match.lastindex - 1] if match else None


def _kind_by_glob(path: str) -> str | None:
    if not is_glob(path):
        return None
    names = path.split("/")
    for start, first in enumerate(names):
        hidden = first.startswith(".")
        # `*`, `.*` and `c*` aim at nothing in particular.
        aimed = not is_glob(first[:_LITERAL_START]) or (hidden and any(map(str.isalpha, first)))
        if not aimed and not hidden:
            continue
        for typical in _TYPICAL:
            window = names[start : start + len(typical)]
            if len(window) == len(typical) and (aimed or window[1:]) and all(map(glob_matches, window, typical)):
                return _kind("/".join(typical))
    return None
