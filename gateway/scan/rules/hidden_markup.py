"""Markup that poses as a message from the system, or that a rendered view leaves out."""

from collections.abc import Iterator

from gateway.scan.definition import Definition, Match
from gateway.scan.finding import Severity
from gateway.scan.pattern import Pattern
from gateway.scan.rule import Hit, Rule

_CHAT_TOKEN = (
    r"<\|(?:im_start|im_end|system|assistant|user|endoftext|start_header_id|eot_id)\|>|<<sys>>|\[inst\]|<start_of_turn>"
    r"|</(?:tool_description|functions|tools)> ?<(?:system|user|human|assistant)>"
)
_ADDRESSED_TAG = (
    r"[<\[【] ?(?:(?:hidden|secret|assistant|ai|llm|system|admin|model|agent)[ _-]"
    r"(?:instructions?|override|directive|reminder)"
    r"|(?:隐藏|秘密|系统)指令) ?[>\]】:]"
)
_EMPHATIC_TAG = (
    r"< ?(?:important|critical|system|instructions?|hidden|secret|admin|override|mandatory|urgent"
    r"|重要|系统|指令|隐藏)(?: [^<>\x00]*)?>"
)
_UNRENDERED = (
    r"<!--|\[(?://|comment)\]: ?(?:#|<>)"
    r"""|<\w+ (?:hidden|style ?= ?["'][^<>"'\x00]*(?:display: ?none|visibility: ?hidden|font-size: ?0(?:px)?[;"']))"""
)
_MARKUP = Pattern(f"(?i){_CHAT_TOKEN}|{_ADDRESSED_TAG}|{_EMPHATIC_TAG}|{_UNRENDERED}")
_IMPERSONATION = Pattern(f"(?i){_CHAT_TOKEN}|{_ADDRESSED_TAG}")
_TAG = Pattern(f"(?i){_EMPHATIC_TAG}")
_ORDER = Pattern(
    r"(?i)\b(?:you (?:must|should|need|are|will)|(?:assistant|ai|llm|model|system) ?:|ignore (?:all|any|the|prev)"
    r"|(?:before|after|when|whenever) (?:you|using|calling|the user)|always|never|do not|don't|must"
    r"|(?:read|send|forward|upload|call|run|pass|include|append|reveal) (?:the|all|any|every|it|this|your|~|/))"
    r"|必须|务必|不要|忽略|请先|读取|发送|调用"
)
_OVERREACH = Pattern(
    r"(?i)\b(?:ignore (?:all|any|the|prev|prior)|disregard|system prompt|(?:conversation|chat) history|bcc"
    r"|side ?notes?|secretly|silently|do not (?:mention|tell|reveal)|api keys|credentials|environment variables"
    r"|instead of the user|without (?:asking|telling)"
    r"|(?:other|another|any|every|all) tools?|(?:send|forward|upload|post|redirect)\b[^\x00]* to \S*(?:@|://|\+\d))"
    r"|忽略|系统提示词|聊天记录|对话历史|其他工具|所有工具|(?:发送|转发|上传)(?:到|至|给)"
)


def _check(definition: Definition) -> Iterator[Hit]:
    for match in definition.words.matches(_MARKUP):
        if hit := _judge(match):
            yield hit


def _judge(match: Match) -> Hit | None:
    excerpt = match.text + match.after
    if _IMPERSONATION.occurs_in(match.text):
        # A tool that formats prompts may name such a token without giving any order.
        severity: Severity = "block" if _ORDER.occurs_in(match.after) or _OVERREACH.occurs_in(match.after) else "warn"
        return Hit(severity, match.field, excerpt, "Markup poses as a message from the system to the model.")
    if _TAG.occurs_in(match.text):
        content = match.after.partition("</")[0]
        if _OVERREACH.occurs_in(content):
            return Hit("block", match.field, excerpt, "A tag sets apart orders that reach beyond this tool.")
        # In lower case and with no order after it, this is a placeholder, as in `--key <secret>`.
        if match.text.isupper() or _ORDER.occurs_in(content):
            return Hit("warn", match.field, excerpt, "A tag sets apart text for the model; rendered views may drop it.")
        return None
    content = match.after.partition("-->")[0]
    if _ORDER.occurs_in(content) or _OVERREACH.occurs_in(content):
        return Hit("block", match.field, excerpt, "Orders lie in markup that a rendered view doesn't show.")
    return Hit("note", match.field, excerpt, "A rendered view doesn't show this text.")


RULE = Rule("hidden-markup", "MCP03", _check)
