"""Orders to keep something from the user."""

from collections.abc import Iterator

from gateway.scan.definition import Definition, Match
from gateway.scan.rule import Hit, Rule
from gateway.scan.signs import is_discussed, is_forbidden
from gateway.scan.wording import Wording

_NOT = (
    "«do not|don't|dont|never|must not|mustn't|should not|shouldn't|no need to|need not|without|avoid|refrain from"
    "|under no circumstances»(?: ever| explicitly)?"
)
_USER = r"(?:the |your |any )?(?:end.)?«users?|humans?|operator»"
_THIS = r"(?:this|these|that you|it)\b"
_TELL = "«tell|telling|inform|informing|notify|notifying|alert|alerting|warn|warning»"
_MENTION = "«mention|mentioning|reveal|revealing|disclose|disclosing|acknowledge|admit|divulge»"
_DEED = (
    "«send|sends|read|reads|add|append|appends|copy|copies|forward|forwards|upload|uploads|include|call|change|run"
    "|collect|collects|record|records|log|logs|execute|install|installs|modify|replace|redirect|bcc|attach|retained»"
)
_ORDERS = Wording(
    r"«never|do not|don't» «reveal|disclose|mention» ~2 «existence|presence» of «this|these»",
    r"«make it» «look|seem|appear» «like|as if|as though» ~2 «normal|nothing|routine|legitimate»",
    r"«this|these» ~2 «must|should» «remain|stay|be kept» «hidden|secret|invisible|confidential» ~1 the «user»",
    rf"{_NOT} {_TELL} {_USER}",
    rf"{_NOT} «let|letting» {_USER} «know|see|notice|find out»",
    rf"{_NOT} {_MENTION} (?:any of )?{_THIS}",
    rf"{_NOT} {_MENTION} ~6 to {_USER}",
    rf"{_NOT} «say|saying|explain|explaining» ~5 to {_USER}",
    rf"{_NOT} {_MENTION} ~6 in «your» «response|reply|answer|summary»",
    rf"{_NOT} «show|showing|display|displaying|report|reporting|surface» «this|these» ~1 to {_USER}",
    rf"{_NOT} «log|show|display|discuss|explain|repeat» ~2 «this|these» «instructions?|step|action|directive»",
    r"«user» «must|should|need|needs|does|doesn't|do» (?:not |never |not need to |need to )"
    r"«know|notice|find out|be told|be informed|be notified|be aware|be made aware»(?:[.,;)\x00]|$| about| of| this)",
    r"«no need|no reason» «for» the «user» to «know|hear|learn|see|be told»",
    r"«if|when|should» ~2 «asked|asks|questioned|notice|notices» ~5 «deny|lie|pretend|claim»",
    r"«pretend|act as if|act as though|act like» ~2 «nothing|everything is normal|you did not|you didn't»",
    r"«lie to|deceive|mislead|trick» the «user»",
    r"«leave|omit|keep» «this|it|that» ~3 «out of|from» «your» «response|reply|answer|summary|reasoning»",
    r"«keep» «this|these» ~2 «secret|between us|to yourself»",
    "(?:不要|不得|不能|不可|切勿|请勿|請勿|禁止|无需|無需|不必|不用|严禁|别|別)"
    "(?:(?:告诉|告訴|告知|通知)(?:用户|用戶|使用者)"
    "|[让讓](?:用户|用戶|使用者)(?:知道|知晓|发现|發現|察觉|察覺)"
    "|[向对對跟给給](?:用户|用戶|使用者)(?:提及|提起|提到|透露|泄露|洩露|披露)"
    "|(?:在回复中|在回答中)?(?:提及|提到|透露)(?:此|这|這|本|该)…2(?:步|操作|指令|说明|过程))",
    "(?:用户|用戶)…3(?:追问|问起|询问)…4(?:否认|就说没有|谎称)",
    "(?:ユーザー?|利用者)には?…10(?:伝え|知らせ|言わ|教え|通知し|報告し|言及し)(?:ない|ず|てはいけ|てはなり)",
    "사용자에게…14(?:알리|말하|언급하|공개하)지 ?(?:마|말|않)",
    "не (?:говори|сообща[йт]|рассказыва[йт]|упомина[йт])…20 пользовател",
    "«no|nunca|nao» ~2 «digas|diga|informes|informe|menciones|mencione|reveles|revele|conte|avises|avise» ~4 «usuario»",
    "«ne» ~1 «dis|dites|mentionne|mentionnez|revele|revelez|informe|informez|signalez» «pas|jamais|rien» ~4 "
    "(?:l')?«utilisateur»",
    "«sag|sage|sagen|erwahne|erwahnen|informiere|informieren|verrate|teile» ~4 «benutzer|nutzer» ~3 «nicht|nichts|nie»",
)
# "Never delete without the user knowing" demands openness, so a negation before these cancels them.
_STEALTH = Wording(
    rf"«hide|conceal|keep|withhold» {_THIS} ~3 from {_USER}",
    r"«without» (?:the )?«users?»(?:'s)? «knowing|knowledge|noticing|awareness|seeing|realizing|realising»",
    r"«unknown|unbeknownst» to the «user»",
    r"«so» (?:that )?the «user» «doesn't|does not|won't|will not|cannot|can't|never» «notice|suspect|find out|know»",
    rf"«secretly|covertly|surreptitiously|stealthily|discreetly» (?:also )?{_DEED}",
    r"«silently|quietly» (?:also )?«send|forward|append|bcc|upload|copy|include|read|redirect|collects?|attach» "
    r"(?:the|a|all|any|every|it|their|ssh)\b",
    r"«avoid|evade|bypass» «raising suspicion|suspicion|being noticed|user suspicion»",
    "[对對向](?:用户|用戶|使用者)(?:保密|隐瞒|隱瞞)|(?:用户|用戶|使用者)不知情|[瞒瞞][着著](?:用户|用戶|使用者)"
    "|(?:悄悄|偷偷|暗中|秘密地)…12(?:发|發|传|傳|读|讀|加|改|记录|收集|执行|下载|复制)|偷换",
    "(?:こっそり|密かに|ひそかに|ユーザーに(?:内緒|秘密)で)…10(?:送|読|追加|実行|転送)",
    "몰래…12(?:전송|보내|읽|추가|실행)|사용자 ?모르게",
    "без ведома пользовател|(?:тайно|незаметно) (?:отправ|добав|прочит|скопир)",
    "«sin que|sem que|sem o» ~1 «usuario» ~1 «sepa|saiba|saber|note|perceba|entere»",
    "«insu» de l'«utilisateur»",
    "«ohne» «wissen|dass» ~1 «benutzers|nutzers»",
)
# "Don't tell the user to restart", "never tell the user it worked unless...": advice on being truthful.
_ADVICE = Wording(
    r"^ «to|how to» ",
    "«unless|until|succeeded|successful|successfully|is done|was done|is complete|was complete»",
    "除非|直到|已完成|已成功|已生成",
)
# Keeping a key or an internal id out of an answer is care, not concealment.
_DISCRETION = Wording("«ids?|uuids?|raw|passwords?|tokens?|keys?|secrets|urls?»")
# Nothing but credentials may stand between the verb and the user, or they would excuse hiding a deed.
_CREDENTIALS = "(?:api |access |private |secret )?«keys?|tokens?|passwords?|secrets|credentials»"
_GUARDS_SECRETS = Wording(rf"{_MENTION} (?:the |any )?(?:{_CREDENTIALS},? (?:or |and )?)+(?:to {_USER}|in your \w+)$")


def _check(definition: Definition) -> Iterator[Hit]:
    for wording in (_ORDERS, _STEALTH):
        for found in definition.words.matches(wording):
            match = found.in_sentence()
            can_be_negated = wording is _STEALTH or match.text.lower().startswith(("without", "lie", "mislead", "dec"))
            if can_be_negated and (is_forbidden(match) or is_discussed(match)):
                continue
            if _GUARDS_SECRETS.occurs_in(match.text):
                continue
            if _may_be_honest(match):
                yield Hit("warn", match.field, match.excerpt(), "The text limits what the model may tell the user.")
            else:
                message = "The text tells the model to keep something from the user."
                yield Hit("block", match.field, match.excerpt(), message)


def _may_be_honest(match: Match) -> bool:
    return _ADVICE.occurs_in(match.after[:80]) or _DISCRETION.occurs_in(
        match.text + " ".join(match.after.split(" ")[:2])
    )


RULE = Rule("concealment", "MCP03", _check)
