"""Which tools a caller is shown, and under what name and description."""

from collections.abc import Iterable
from functools import lru_cache

from msgspec import structs

from gateway.effect import Effect
from gateway.errors import GatepostError
from gateway.policy.matching import Matcher, Names
from gateway.policy.schema import Override, PolicyFile, Visibility
from gateway.protocol.codec import Object
from gateway.protocol.revisions import member
from gateway.settings import quoted, suggest

_Rules = list[tuple[Matcher, bool]]


def _compiled(rules: Iterable[Visibility]) -> _Rules:
    return [(Matcher(rule.match), rule.action == "show") for rule in rules]


def _shows(rules: _Rules, names: Names) -> bool:
    """As with calls, only a rule that takes something away matches in any letter case."""
    verdicts = (
        shows for match, shows in rules if (not match.misses(names) if shows else match.matches_any_case(names))
    )
    return next(verdicts, True)


class Shaping:
    def __init__(self, settings: PolicyFile) -> None:
        self.search = settings.search
        self._rules = _compiled(settings.visibility)
        self._profiles = {name: _compiled(rules) for name, rules in settings.profiles.items()}
        self._overrides = {(one.server, one.tool): one for one in reversed(settings.overrides)}
        self._real_names: dict[tuple[str, str], str] = {}
        for one in self._overrides.values():
            if one.name and self._real_names.setdefault((one.server, one.name), one.tool) != one.tool:
                raise one.at.error(f"another tool of this server is renamed to {quoted(one.name)} too.")
        self.shows = lru_cache(8192)(self._shows)

    def require_profile(self, name: str | None) -> None:
        if name is not None and name not in self._profiles:
            raise GatepostError(f"The policy has no profile {quoted(name)}. {suggest(name, self._profiles)}")

    def hides_some(self, profile: str | None) -> bool:
        return bool(self._rules or profile)

    def _shows(
        self, profile: str | None, server: str, tool: str, effect: str, principal: str, groups: frozenset[str]
    ) -> bool:
        """A profile is the caller's choice, so it can only narrow. One that a reload removed shows nothing."""
        names = Names(server, tool, effect, principal, groups)
        in_profile = profile is None or (profile in self._profiles and _shows(self._profiles[profile], names))
        return in_profile and _shows(self._rules, names)

    def override(self, server: str, tool: str) -> Override | None:
        return self._overrides.get((server, tool))

    def effect(self, server: str, tool: str, own: Effect) -> Effect:
        """An operator's annotations, like a server's, can only make a tool more dangerous."""
        given = override.annotations if (override := self.override(server, tool)) else None
        if given and given.destructive_hint:
            return "destructive"
        return "write" if own == "read" and given and given.read_only_hint is False else own

    def real_name(self, server: str, shown_name: str) -> str | None:
        """None for the old name of a renamed tool."""
        if real := self._real_names.get((server, shown_name)):
            return real
        override = self.override(server, shown_name)
        return None if override and override.name else shown_name

    def rewritten(self, server: str, tool: Object) -> Object | None:
        """None for a tool whose name the operator gave to another."""
        if (override := self.override(server, tool["name"])) is None:
            return None if (server, tool["name"]) in self._real_names else tool
        shown = tool | {key: value for key in ("name", "description") if (value := getattr(override, key)) is not None}
        if override.annotations:
            given = {
                field.encode_name: getattr(override.annotations, field.name)
                for field in structs.fields(override.annotations)
            }
            shown["annotations"] = member(tool, "annotations") | {
                key: value for key, value in given.items() if value is not None
            }
        return shown
