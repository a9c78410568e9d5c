"""Rules on what a tool does, and on whether it says so."""

from collections.abc import Iterator

from gateway.effect.kinds import Kind
from gateway.effect.parameters import Role, action_kind, key_role
from gateway.effect.vocabulary import VERBS, terms
from gateway.effect.wording import NAME_LIMIT, leading_verb, sentences
from gateway.surface.lint.tool import Advice, Tool, listed, pattern

_CREATES = terms("create add send post append insert submit pay charge place")
_REPEATABLE = pattern(r"idempoten|already exist|if it exists|overwrit|upsert|or update|幂等|已存在|覆盖")
_LEAVES_NO_COPY = terms("directory folder table database bucket branch label tag collection index repository repo")
_OFTEN_READS = terms("eval evaluate confirm")
_KEYS = pattern(r"idempoten|dedup|(request|client).?(id|token)")


def mixed_read_write(tool: Tool) -> Iterator[Advice]:
    for parameter in tool.parameters:
        role, values = key_role(parameter.key[:NAME_LIMIT]), parameter.schema.get("enum")
        if role in (Role.ACTION, Role.MODE) and isinstance(values, list) and tool.behaviour.effect != "read":
            reads = [value for value in values if action_kind(value) is Kind.READ]
            harms = [value for value in values if action_kind(value) in (Kind.DELETE, Kind.OVERWRITE)]
            if reads and harms:
                message = (
                    f"`{parameter.key}` chooses between reading ({listed(reads)}) and {listed(harms)}. Approval goes"
                    " by tool name: move the reading into a tool of its own."
                )
                yield Advice(message, parameter.pointer, severity="warn")
        elif role is Role.SQL and tool.behaviour.mixed and tool.behaviour.effect != "read":
            message = f"`{parameter.key}` may read or destroy. Offer a separate tool that only takes SELECT."
            yield Advice(message, parameter.pointer, severity="warn")


def missing_annotations(tool: Tool) -> Iterator[Advice]:
    if not any(isinstance(tool.hints.get(key), bool) for key in ("readOnlyHint", "destructiveHint")):
        hint = {
            "read": "It seems only to read: if so, set `readOnlyHint: true`.",
            "write": "If it only adds, set `readOnlyHint: false` and `destructiveHint: false`.",
            "destructive": "Set `destructiveHint: true`, or `readOnlyHint: true` if it changes nothing.",
        }[tool.behaviour.effect]
        yield Advice(f"Without hints, clients assume the worst. {hint}", "/annotations")


def contradicted_annotation(tool: Tool) -> Iterator[Advice]:
    reads, destroys = tool.hints.get("readOnlyHint"), tool.hints.get("destructiveHint")
    if tool.behaviour.contradicted and not _may_only_read(tool):
        message = f"It is marked read-only, but {tool.behaviour.reason}. Set `readOnlyHint: false`, or reword it."
        yield Advice(message, "/annotations/readOnlyHint", severity="warn")
    elif destroys is False and reads is not True and VERBS.get(tool.verb) is Kind.DELETE:
        message = f"It is marked harmless, but its name says `{tool.verb}`. Set `destructiveHint: true`."
        yield Advice(message, "/annotations/destructiveHint", severity="warn")


def _may_only_read(tool: Tool) -> bool:
    """The gateway doubts these to be safe, but their authors are mostly right."""
    opens_as_read = leading_verb(sentences(tool.text), frozenset())[1] is Kind.READ
    return tool.verb in _OFTEN_READS or (opens_as_read and tool.verb == "apply")


def non_idempotent_write(tool: Tool) -> Iterator[Advice]:
    if tool.verb not in _CREATES or tool.behaviour.effect == "read" or tool.hints.get("idempotentHint") is True:
        return
    if tool.verb == "post" and "api" in tool.words:  # an HTTP method
        return
    if _REPEATABLE.search(tool.all_text) or not _LEAVES_NO_COPY.isdisjoint(tool.nouns[-1:]):
        return
    if not any(_KEYS.search("".join(parameter.words)) for parameter in tool.parameters):
        message = (
            f"A retry may {tool.verb} twice. Take an `idempotency_key`, or set `idempotentHint: true` if a repeat"
            " changes nothing."
        )
        yield Advice(message, "/annotations")
