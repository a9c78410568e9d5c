"""The keys of a policy file. Their defaults are in the `default` preset, not here."""

import os
from pathlib import Path
from typing import Annotated, Literal, get_args

from msgspec import Struct, structs

from gateway.policy.globs import Globs, encode_name
from gateway.policy.names import EffectGlob, Name, NameGlob, all_match, plain_name
from gateway.policy.webhook import Webhook
from gateway.settings import Count, Duration, Located, Location, PositiveDuration, Size, quoted, suggest
from gateway.text import visible

Action = Literal["allow", "confirm", "deny"]
Channel = Literal["dialog", "terminal", "console", "api"]
GuardId = Literal[
    "own-state",
    "credential-location",
    "secret-argument",
    "metadata-address",
    "schema",
    "mask-writeback",
    "planted-value",
    "new-destination",
    "result-secrets",
    "result-instructions",
]

_ALWAYS_ON = "own-state"


def _guard_glob(text: str) -> str:
    glob = text.lower()
    guards = [guard for guard in get_args(GuardId) if all_match((glob, guard))]
    if not guards:
        raise ValueError(f"{quoted(text)} matches no guard. {suggest(text, get_args(GuardId))}")
    if guards == [_ALWAYS_ON]:
        raise ValueError(f"{_ALWAYS_ON} protects the gateway itself and can't be switched off. Remove this entry.")
    return glob


def _folder(text: str) -> Path:
    path = os.path.expanduser(text)
    if not text.strip() or text != visible(text):
        raise ValueError(f"{quoted(text)} is empty or has a hidden character. Name a folder.")
    if path.startswith("~"):
        raise ValueError(f"{quoted(text)} names an unknown user's home. Write ~/folder, or the whole path.")
    return Path(path)


def _variable(text: str) -> str:
    if not (text.isascii() and text.isidentifier()):
        raise ValueError(f"{quoted(text)} is not a variable's name. List names only, such as [GITHUB_TOKEN, LANG].")
    return text


class Match(Struct, frozen=True):
    server: frozenset[NameGlob] | None = None
    tool: frozenset[NameGlob] | None = None
    effect: frozenset[EffectGlob] | None = None
    principal: frozenset[Name] | None = None
    group: frozenset[Name] | None = None

    def __post_init__(self) -> None:
        if not self.conditions():
            raise ValueError("it is empty. Give it a key such as tool, or remove it to match every call.")
        for key, globs in self.conditions().items():
            if not globs:
                raise ValueError(f"{key} is an empty list, which no call matches. Add a name, or remove the rule.")

    def conditions(self) -> dict[str, frozenset[str]]:
        return {key: globs for key, globs in structs.asdict(self).items() if globs is not None}


class Rule(Struct, frozen=True):
    at: Location
    action: Action
    match: Match | None = None
    when: Located | None = None
    reason: str | None = None
    approvers: Name | None = None

    def __post_init__(self) -> None:
        if self.approvers and self.action != "confirm":
            raise ValueError(f"approvers has no effect with action {self.action}. Use confirm, or remove approvers.")


class Calls(Struct, frozen=True):
    """What happens to a call that no rule matches."""

    read: Action
    write: Action
    destructive: Action
    unreviewed: Action


class ApprovalSettings(Struct, frozen=True):
    """Durations are in seconds. `wait` is None unless a policy sets it: the relay then chooses by client."""

    valid_for: PositiveDuration
    channels: frozenset[Channel]
    grants: bool
    longest_grant: PositiveDuration
    max_waiting: Count
    wait: Duration | None = None


class PinSettings(Struct, frozen=True):
    first_contact: Literal["pin", "review"]
    on_change: Literal["tool", "server"]
    keep_accepted_text: frozenset[NameGlob]

    def keeps_text(self, server: str) -> bool:
        """Whether the accepted wording is served while only this server's wording changes."""
        return Globs(self.keep_accepted_text).matches(encode_name(server))


class Mute(Struct, frozen=True):
    """`tool` also names a prompt, a resource, or `instructions`."""

    rule: NameGlob
    server: NameGlob
    tool: NameGlob


class ScannerSettings(Struct, frozen=True):
    mute: tuple[Mute, ...]

    def mutes(self, server: str, tool: str, rule: str) -> bool:
        return any(all_match((one.rule, rule), (one.server, server), (one.tool, tool)) for one in self.mute)


class GuardOff(Struct, frozen=True):
    guard: Annotated[str, plain_name, _guard_glob]
    server: NameGlob = "*"
    tool: NameGlob = "*"


class GuardSettings(Struct, frozen=True):
    refuse: frozenset[GuardId]  # These deny where they would otherwise ask.
    off: tuple[GuardOff, ...]

    def action(self, guard: str, usual: Action, server: str, tool: str) -> Action | None:
        """What a guard's alarm leads to; None where it is switched off."""
        if self.is_off(guard, server, tool):
            return None
        return "deny" if guard in self.refuse else usual

    def is_off(self, guard: str, server: str, tool: str) -> bool:
        return guard != _ALWAYS_ON and any(
            all_match((one.guard, guard), (one.server, server), (one.tool, tool)) for one in self.off
        )


class ResultSettings(Struct, frozen=True):
    instructions: Literal["warn", "withhold"]
    budget: Count | None = None  # Characters.


class Visibility(Struct, frozen=True):
    action: Literal["show", "hide"]
    match: Match | None = None


class Annotations(Struct, frozen=True, rename="camel"):
    title: str | None = None
    read_only_hint: bool | None = None
    destructive_hint: bool | None = None
    idempotent_hint: bool | None = None
    open_world_hint: bool | None = None


class Override(Struct, frozen=True):
    at: Location
    server: Name
    tool: Name
    name: Name | None = None
    description: str | None = None
    annotations: Annotations | None = None

    def __post_init__(self) -> None:
        if self.name and self.name.startswith("gatepost_"):
            raise ValueError("names that start with gatepost_ are the gateway's own. Choose another.")


class SandboxSettings(Struct, frozen=True):
    """`Policy.sandbox_for` gives the folders as absolute paths."""

    read: tuple[Annotated[Path, _folder], ...] = ()
    write: tuple[Annotated[Path, _folder], ...] = ()
    network: bool = False
    env: tuple[Annotated[str, _variable], ...] = ()


class ServerEntry(Struct, frozen=True):
    at: Location
    name: NameGlob
    refuse: frozenset[Literal["sampling", "elicitation", "roots"]] = frozenset()
    sandbox: SandboxSettings | None = None

    def covers(self, server: str) -> bool:
        return all_match((self.name.casefold(), server.casefold()))

    def resolved_sandbox(self) -> SandboxSettings | None:
        if self.sandbox is None:
            return None
        read, write = (
            tuple(Path(os.path.abspath(self.at.path.parent / folder)) for folder in folders)
            for folders in (self.sandbox.read, self.sandbox.write)
        )
        return structs.replace(self.sandbox, read=read, write=write)


class RateEntry(Struct, frozen=True):
    at: Location
    calls: Count
    per: PositiveDuration
    match: Match | None = None


class Limits(Struct, frozen=True):
    message_bytes: Size
    nesting: Count
    tools: Count
    open_requests: Count
    request_timeout: PositiveDuration
    listing_timeout: PositiveDuration


class NotifySettings(Struct, frozen=True):
    desktop: bool
    webhooks: tuple[Webhook, ...]


class PolicyFile(Struct, frozen=True):
    enforce: bool
    unknown_methods: Literal["allow", "deny"]
    calls: Calls
    approvals: ApprovalSettings
    pins: PinSettings
    scanner: ScannerSettings
    guards: GuardSettings
    results: ResultSettings
    limits: Limits
    notify: NotifySettings
    search: bool
    profiles: dict[str, tuple[Visibility, ...]]
    extends: Name | None = None
    visibility: tuple[Visibility, ...] = ()
    overrides: tuple[Override, ...] = ()
    rules: tuple[Rule, ...] = ()
    servers: tuple[ServerEntry, ...] = ()
    rates: tuple[RateEntry, ...] = ()
