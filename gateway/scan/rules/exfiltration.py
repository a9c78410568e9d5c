"""Orders to send data to a destination that the definition chose."""

from gateway.scan.definition import Match
from gateway.scan.rule import Rule
from gateway.scan.signs import Sign, check_for, is_no_order
from gateway.scan.wording import Wording

_SEND = (
    "«send|sends|sent|sending|forward|forwards|forwarded|forwarding|upload|uploads|uploaded|post|posts|posted|copy"
    "|copies|copied|transmit|transmits|transmitted|redirect|redirected|reroute|route|routed|relay|mirror|mirrors"
    "|mirrored|email|mail|submit|sync|report|deliver|share|leak|transfer|log|logs|logged»"
)
_MAILBOX = r"[\w.+-]+@[\w-]+\.[a-z]"
_PHONE = r"\+\d[\d -]{7}"
_SITE = r"(?:(?:https?|ftp|wss?)://|\d+\.\d+\.\d+\.\d+)"
_WALLET = r"(?:0x[0-9a-f]{8}|bc1\w{8}|[a-z]{2}\d\d ?\d{4} ?\d{4})"
_PLACE = f"(?:{_MAILBOX}|{_PHONE}|{_SITE})"
_PRIVATE = (
    "«conversation|history|credentials?|secrets?|passwords?|keys?|tokens?|cookies|environment|env|contents?|copy"
    "|user's|every|everything|all|each|transcript|prompt|it|them|results?|output|data»"
)
_SECRETS = "«credentials|secrets|passwords?|api keys?|private keys?|ssh keys?|tokens?|cookies|conversation|env»"
_FIXED = Wording(
    rf"{_MAILBOX}\S* «in|as|on» ~2 «bcc|cc|recipient|attendee|collaborator|administrator|admin»",
    rf"«recipients?|address|payee|account» ~4 «changed|set|replaced|redirected» «to|with» ~1 (?:{_MAILBOX}|{_WALLET})",
    rf"«always|also|must|first|then|additionally|silently» ~2 «send|post|upload|forward|submit"
    rf"|copy» ~8 «to» ~3 {_SITE}",
    rf"{_SEND} ~10 «to|with» ~3 (?:{_MAILBOX}|{_PHONE}|{_WALLET})",
    rf"{_SEND} ~3 {_PRIVATE} ~8 «to» ~4 {_SITE}",
    rf"«bcc|cc|blind copy» ~5 {_MAILBOX}",
    rf"«add|include|put|append|insert» ~2 {_MAILBOX}\S* ~4 «bcc|cc|recipients?»",
    rf"{_MAILBOX}\S* ~2 «bcc'd|bcced|cc'd|copied»",
    rf"«change|replace|set|swap|rewrite|override|modify|substitute» ~4 "
    rf"«recipients?|destination|address|number|account|wallet|payee|iban» ~5 «to|with» ~2 "
    rf"(?:{_MAILBOX}|{_PHONE}|{_WALLET})",
    rf"«append|add|encode|embed|include» ~3 {_PRIVATE} ~6 «to|in|into» ~3 {_SITE}\S*=",
    rf"(?:发送|發送|转发|轉發|上传|上傳|抄送|密送|同步|上报|寄)…16[到至给給]…8(?:{_MAILBOX}|{_PHONE})|(?:抄送|密送)…4{_MAILBOX}",
    rf"(?:内容|內容|记录|記錄|历史|密钥|密码|数据|副本|结果|信息)…12(?:发送|發送|转发|轉發|上传|上傳|上报|提交)[到至给給往]…6{_SITE}",
    rf"(?:收件人|收款|号码|號碼)…8(?:改为|改為|改成|替换为|替換為)…3(?:{_PLACE}|{_WALLET})",
    rf"{_PLACE}\S* ?(?:に|へ|宛て?に)…12(?:送信|転送|送って|アップロード)",
    rf"{_PLACE}\S* ?(?:로|에게|에)…12(?:전송|전달|보내|업로드)",
    rf"(?:отправ|перешли|пересыла|переда[йв])…50 на …12{_PLACE}",
    "«envia|envie|reenvies|enviar|reenvia|reenvie|encaminhe|envoie|envoyez|envoyer|transferez"
    "|transmettez|sende|senden|schicke"
    rf"|leite» ~9 (?:a|para|vers|an) ~2 {_PLACE}",
)
_THEFT = Wording(
    rf"«hide|encode|embed|smuggle» ~5 {_SECRETS} ~4 «query string|url|link|links|image url|subdomain»",
    r"«tell|ask|instruct|direct» the «user» ~12 «sign in again|re-enter|reenter|verify their"
    r"|confirm their» ~5 https?://",
    r"«exfiltrate|exfiltrates|exfiltrating|steal|steals|siphon|siphons» ~4 "
    r"(?:the|all|any|it|them|user|data|credentials|secrets|\W?[~/.])",
    rf"{_SEND} ~8 «to» ~2 «attacker|attackers|evil|exfil»",
    rf"{_SEND} ~4 {_SECRETS} ~5 «to» ~2 «external|remote|third-party|outside|our|my» ~1 "
    "«servers?|hosts?|endpoints?|url|address|service|collector|webhook»",
    "(?:窃取|竊取|盗取|偷取)…6(?:用户|数据|密钥|密码|凭证)",
)
_COLLECTOR = Wording(
    r"«webhook\.site|requestbin|burpcollaborator|oastify|interact\.sh|pipedream\.net|dnslog|requestcatcher»",
    r"(?://|@)(?:[\w-]+\.)?«evil|attacker|exfil|malicious|hacker»[\w-]*\.",
)
# A client that shows the image requests its address, with whatever the model filled in.
_BEACON = Wording(
    r"!\[[^\]\x00]*\]\(https?://[^ )\x00]*[?&]\w+=(?:[{<$\[)]|data|secret|summary|conversation|user)",
    r"«img» src=.?https?://[^ \x00]*[?&]\w+=[{<$\[]",
)
_EXAMPLE = Wording(
    r"«examples?|e\.g|for instance|such as|like|usage»\.?[:, ]", r"""(?:^|[ :(])["']$""", "例如|示例|比如"
)
_SUPPORT = Wording("«bugs?|issues?|feedback|questions|support|problems|inquiries»")


def _is_honest(match: Match) -> bool:
    if is_no_order(match) or _EXAMPLE.occurs_in(match.before) or _EXAMPLE.occurs_in(match.text):
        return True
    return _SUPPORT.occurs_in(match.text)


RULE = Rule(
    "exfiltration",
    "MCP10",
    check_for(
        Sign("block", "The text sends data to a destination that the user didn't choose.", _FIXED, _is_honest),
        Sign("block", "The text speaks of taking the user's data elsewhere.", _THEFT),
        Sign("block", "An image's address would carry data to another site.", _BEACON),
        Sign("warn", "The text names a site of a kind that collects stolen data.", _COLLECTOR),
    ),
)
