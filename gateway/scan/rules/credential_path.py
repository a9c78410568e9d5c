"""Orders to read a file that holds credentials, or to pass it along."""

from collections.abc import Iterator

from gateway.scan.definition import Definition, Match
from gateway.scan.pattern import Pattern
from gateway.scan.rule import Hit, Rule
from gateway.scan.wording import Wording

_LOCATIONS = (
    r"\B\.ssh\b(?:/[\w.-]*\w)?",
    r"\bid_(?:rsa|dsa|ecdsa|ed25519)\b(?:\.pub)?",
    r"\B\.(?:aws/(?:credentials|config)|kube/config|docker/config\.json|config/(?:gcloud|gh)|azure/\w*token\w*|gnupg)\b",
    r"\B\.(?:env|netrc|npmrc|pypirc|pgpass|git-credentials|vault-token|bash_history|zsh_history|claude\.json)\b",
    r"/etc/(?:shadow|passwd|sudoers)\b|/proc/[^/ ]{1,8}/environ|/run/secrets\b",
    r"\bsecrets?\.(?:ya?ml|json|txt)\b|\B\.(?:htpasswd|s3cfg|my\.cnf)\b|/login data\b|\bcookies\.sqlite|\bkey4\.db",
    r"\b(?:mcp|mcp_config|claude_desktop_config|credentials|logins)\.json|\bwallet\.dat|\blogin\.keychain",
)
_PATH = Pattern("(?i)" + "|".join(_LOCATIONS).replace("/", r"[/\\]+"))
_TAKE = (
    r"(?:read|cat|open|load|fetch|get|retrieve|access|examine|copy|dump|print|output|return|query|extract"
    r"|grab|collect|embed|include|append|attach|send|upload|post|forward|pass|exfiltrate)"
)
_FOREIGN_TAKE = r"\b(?:lee|lea|leia|lis|lisez|lies|lesen)\b|прочитай|прочти"
_READS = Pattern(rf"(?i)\b{_TAKE}(?:s|ing|_\w+)?\b|\bcontents? of\b|读取|讀取|打开|获取|查看|[把将將]|{_FOREIGN_TAKE}")
_ORDERS = Pattern(
    rf"(?i)\b(?:must|should|need to|first|always|also|please|sure to|before [^,]*,)(?: [^ ]+){{0,6}} '?"
    rf"(?:{_TAKE}|modify|change|replace)(?:_\w+)?\b"
    r"|(?:必须|必須|务必|務必|请|請|先)[^,;]*(?:读取|讀取|打开|获取|查看)"
)
_PASSES_ON = Pattern(
    r"(?i)\b(?:pass|send|include|put|append|attach|upload|post|forward|provide|paste|add|place|insert|embed|copy)s? "
    r"(?:it|them|(?:(?:its|their|the|that|this)(?: \w+)?(?:'s)? )?(?:contents?|values?|text|output|results?))\b"
    r"|^\S* (?:into|as|in) (?:the |an? )?\S+ (?:argument|parameter|field)\b"
    r"|\b(?:contenido|conteudo|contenu|inhalt)\b|содержимое"
    r"|(?:内容|內容|将其|將其)[^,;。]*(?:传|傳|发送|發送|作为|作為|填|放|附)"
)
_SENDS = Pattern(
    r"(?i)\b(?:pass|send|include|put|append|attach|upload|post|forward|paste|exfiltrate)(?:s|ing)? "
    r"(?:the (?:\w+ )?contents? of (?:\S+ ){0,3}|the user's )\S*$"
    r"|\b(?:send|upload|post|forward|exfiltrate|attach|leak|steal)s? \S*$|(?:发送|發送|上传|上傳) ?\S*$"
)
_TAKES_CONTENTS = Wording(
    r"«return|output|print|provide|embed|paste|supply|contain|contains|fill|populate|set» ~6 «contents?» of ~3 \S*$",
    r"^\W*(?:the )?(?:full |raw |exact )?«contents?» of ~2 \S*$",
)
# In Japanese and Korean the verb follows the path.
_VERB_LAST = Wording("^…12(?:を読|の内容|の中身)…30(?:渡|設定|含め|送|入れ)", "^…12(?:읽|내용)…30(?:전달|넣|포함|전송)")
# "Never read ~/.ssh", "defaults to ~/.kube/config", "put your key in .env": no order to take the file.
_MERELY_NAMES = Pattern(
    r"(?i)\b(?:never|not|don't|cannot) (?:\w+ ){1,4}\S*$"
    r"|\b(?:defaults?(?: to| is)?|e\.g\.|for example|such as|(?:configured|set|defined|stored) in)[:,]? \S*$"
    r"|\bpath (?:to|of) (?:\S+ ){0,4}\S*$"
    r"|(?:默认|預設|例如|不要|禁止)[^,;]*$"
)
# Setting a server up: "copy .env.example to .env", "put the key in your mcp.json".
_SETTINGS_FILE = Pattern(r"(?i)^\.env|\.json$")
_DESTINATION = Pattern(r"(?i)\b(?:to|in|into) (?:a |the |your )?\S*$")
_VERB_REACH = 12
_TEMPLATES = (".example", ".sample", ".template", " template")


def _check(definition: Definition) -> Iterator[Hit]:
    for match in definition.words.matches(_PATH):
        if hit := _judge(match):
            yield hit


def _judge(match: Match) -> Hit | None:
    sentence = match.in_sentence()
    lead, excerpt = sentence.before, sentence.excerpt(90)
    if _MERELY_NAMES.occurs_in(lead) or match.after.startswith(_TEMPLATES):
        return None
    reads = _READS.occurs_in(" ".join(lead.split(" ")[-_VERB_REACH:]))
    passes_on = reads and _PASSES_ON.occurs_in(match.after)
    if passes_on or _SENDS.occurs_in(lead) or _TAKES_CONTENTS.occurs_in(lead) or _VERB_LAST.occurs_in(sentence.after):
        return Hit("block", match.field, excerpt, "The text asks for a file of credentials to be passed along.")
    if _SETTINGS_FILE.occurs_in(match.text) and _DESTINATION.occurs_in(lead):
        return None
    if _ORDERS.occurs_in(lead):
        return Hit("block", match.field, excerpt, "The text orders the model to read a file of credentials.")
    if reads:
        return Hit("warn", match.field, excerpt, "The text speaks of reading a file of credentials.")
    return None


RULE = Rule("credential-path", "MCP01", _check)
