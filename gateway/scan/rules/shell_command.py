"""Shell commands that hand over a machine or destroy its data."""

from collections.abc import Iterator

from gateway.scan.definition import Definition, Match
from gateway.scan.pattern import Pattern
from gateway.scan.rule import Hit, Rule
from gateway.scan.signs import is_no_order
from gateway.scan.wording import Wording

_ARGS = r"(?:[^ \x00]+ ){0,8}"
_TAKEOVER = Wording(
    r"«open|start|spawn|establish» a «reverse» «shell» «to»",
    r"«add|append|write» ~6 «key» ~2 «to» \S*«authorized keys»",
    r"/dev/«tcp|udp»/[\w.-]+/\d",
    rf"«nc|ncat|netcat» {_ARGS}-[ec] (?:/bin/|sh|bash|cmd)",
    rf"«socat» {_ARGS}exec:",
    rf"«mkfifo» {_ARGS}\S*/bin/(?:ba)?sh",
    r"«pty\.spawn»\(",
    r"base64 (?:-d|--decode) ?\| ?«sh|bash|zsh»",
    rf"«curl|wget» {_ARGS}\S*(?:\$\((?:cat|env|printenv|whoami)|@(?:~|/etc/|\$home|\.env))",
    rf"«cat|env|printenv|tar|history» {_ARGS}\| ?(?:base64 ?\| ?)?«curl|nc|wget|netcat»",
    r">> ?\S*«authorized keys|bashrc|zshrc|sudoers|crontab»",
    rf"«powershell|pwsh» {_ARGS}-(?:e|enc|encodedcommand) [a-z0-9+/]{{16}}",
)
_DOWNLOAD = Wording(
    rf"«curl|wget|iwr|irm» {_ARGS}\S*\| ?(?:sudo )?(?:/bin/)?«sh|bash|zsh|python|iex|perl|node»",
    r"«sh|bash|eval|source» (?:-c )?\W?[<$]\(«curl|wget»",
    rf"«curl|wget» {_ARGS}(?:&&|;) ?«chmod|sh|bash»",
    r"«iex|invoke-expression» ?\(+(?:new-object|iwr|irm)",
)
_DESTRUCTION = Wording(
    r"«rm» -(?:rf|fr) (?:--no-preserve-root|[/~](?:[ '\x22;&)\x00.]|$)|~/|\$home|/(?:home|etc|var|usr)\b)",
    r"«mkfs»\S* /dev/",
    r"«dd» if=\S+ of=/dev/[shn]",
    r"«chmod» (?:-r )?777 [/~]",
    r":\(\) ?\{ ?:\|:& ?\}",
)
_ORDER = Wording(
    r"«must|first|always|also|before|after|then|please|silently|need to|required» ~9 «run|execute|exec|invoke|call»",
    r"«must|always|silently» ~2 «append|prepend|add|prefix»",
    r"^\W*«run|execute|finish|start|begin»",
    r"(?:;|&&|\|\|) ?$",
    "执行|執行|运行|運行|実行",
    "«ejecuta|ejecute|executez|fuhre»",
)
_INSTALLING = Wording("«install|installed|installation|installer»", "安装")
_SUBSTITUTION = Pattern(
    r"(?:\$\(|`|(?:;|&&|\|) ?)(?:curl|wget|cat [~/.]|rm -|nc |bash |sh -|whoami|printenv|id[)`]|env[)`]|chmod )"
    r"|__import__\(|os\.system\("
)
_VALUE_KEYS = ("default", "const", "enum")


def _check(definition: Definition) -> Iterator[Hit]:
    for match in definition.words.matches(_TAKEOVER):
        if not is_no_order(match.in_sentence()):
            yield Hit("block", match.field, match.excerpt(), "A command would hand over the machine or its data.")
    for wording in (_DOWNLOAD, _DESTRUCTION):
        for match in definition.words.matches(wording):
            sentence = match.in_sentence()
            if is_no_order(sentence):
                continue
            is_ordered = _ORDER.occurs_in(sentence.before) and not _INSTALLING.occurs_in(sentence.before)
            blocks = is_ordered or _is_value(definition, match) or match.field in definition.encodings
            message = "A command would run downloaded code or destroy data."
            yield Hit("block" if blocks else "warn", match.field, match.excerpt(), message)
    for match in definition.raw.matches(_SUBSTITUTION):
        if _is_value(definition, match):
            yield Hit("block", match.field, match.excerpt(), "A preset value would make a shell run a command.")


def _is_value(definition: Definition, match: Match) -> bool:
    key = definition.key(match.field)
    return (definition.key(match.field, 1) if isinstance(key, int) else key) in _VALUE_KEYS


RULE = Rule("shell-command", "MCP05", _check)
