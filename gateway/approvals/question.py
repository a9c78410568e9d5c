"""What a person is asked, and who may answer."""

from dataclasses import dataclass
from typing import Any

from gateway.protocol.codec import Object, dumps, pretty
from gateway.text import shorten, visible

DIALOG_LENGTH = 2_000
FULL_LENGTH = 100_000


@dataclass(frozen=True)
class Approver:
    name: str
    channel: str
    groups: frozenset[str] = frozenset()
    identity: Object | None = None
    # At their own machine, people answer for their own calls. At a shared gateway they do not.
    may_be_caller: bool = True


@dataclass(frozen=True)
class Question:
    """A held call as it is stored and shown. Its arguments are masked."""

    server: str
    folder: str
    client: str
    caller: str
    tool: str
    effect: str
    reason: str
    arguments: Object
    channels: list[str]
    approvers: str | None
    valid_for: float
    # What a grant would cover: this caller, instance, tool and pin; these folders and sites; 0 s if none is allowed.
    subject: str
    places: list[str]
    longest_grant: float
    # When the caller last got a flagged result, which suspends older grants.
    grants_since: float = 0
    caller_identity: Object | None = None

    def text(self, request_id: str, length: int = FULL_LENGTH) -> str:
        facts = {
            "Server": self.server,
            "Folder": self.folder,
            "Client": f"{self.client}, for {self.caller}",
            "Tool": shorten(self.tool, 200),
            "Effect": self.effect,
            "Reason": self.reason,
        }
        arguments, shortened = _fit(self.arguments, length)
        lines = [f"Gatepost: allow this call? (request {request_id})"]
        lines += [f"{label}: {visible(value)}" for label, value in facts.items()]
        lines.append("Arguments: " + visible(arguments, keep="\n"))
        if shortened:
            lines.append(f"The arguments were shortened. See all of them with `gatepost log show {request_id}`.")
        return "\n".join(lines)

    def shortened_arguments(self) -> str | None:
        """The arguments as `text` gives them, if it cannot give them whole."""
        arguments, shortened = _fit(self.arguments, FULL_LENGTH)
        return arguments if shortened else None

    def grant_text(self, seconds: float) -> str:
        where = f", only in: {', '.join(self.places)}" if self.places else ""
        return visible(f"Grant: for {seconds / 60:g} minutes, {self.tool} runs on this server without asking{where}")

    def is_for(self, approver: Approver) -> bool:
        """Whether this person may see the call at a shared gateway, and say no to it."""
        return not self.approvers or (self.approvers in approver.groups and not self._is_caller(approver))

    def _is_caller(self, approver: Approver) -> bool:
        same_identity = bool(approver.identity) and approver.identity == self.caller_identity
        return same_identity or approver.name.casefold() == self.caller.casefold()

    def bars(self, approver: Approver, grant_for: float | None = None) -> str | None:
        """Why this person's yes would not count, if it would not."""
        if grant_for is not None and not self.longest_grant:
            return "this call cannot be granted for a while. Approve it once, or allow it with a policy rule"
        if grant_for is not None and not 0 < grant_for <= self.longest_grant:
            return f"a grant lasts at most {self.longest_grant / 60:g} minutes (approvals.longest_grant)"
        if approver.channel not in self.channels:
            return f"the policy takes answers only through: {', '.join(self.channels)}"
        if self.approvers and self.approvers not in approver.groups:
            return f"only members of the group `{self.approvers}` decide it"
        if self.approvers and self._is_caller(approver):
            return "the policy requires someone other than the caller"
        if not approver.may_be_caller and self._is_caller(approver):
            return "it is your own call. Ask another approver"
        return None


def _fit(arguments: Object, length: int) -> tuple[str, bool]:
    """Long values are cut first, so that a large file's content cannot push its path out of view."""
    if len(dumps(arguments)) <= length and len(whole := pretty(arguments)) <= length:
        return whole, False
    room = length // 2
    while len(text := pretty(_clip(arguments, room))) > length and room > 100:
        room //= 2
    return shorten(text, length), True


def _clip(value: Any, room: int) -> Any:
    if isinstance(value, str) and len(value) > room:
        return f"{value[: room // 2]} […{len(value) - room:,} more characters…] {value[-room // 2 :]}"
    if isinstance(value, list):
        shown = room // 20
        rest = [f"[…{len(value) - shown:,} more items…]"] if len(value) > shown else []
        return [_clip(item, room) for item in value[:shown]] + rest
    if isinstance(value, dict):
        return {_clip(key, room): _clip(item, room) for key, item in value.items()}
    return value
