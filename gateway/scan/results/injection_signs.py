"""The wording of injected instructions.

Patterns read a passage in lower case, without accents, escapes or Markdown emphasis, with single spaces, and with
NUL between the fields of a record. ` ~3 ` is up to three more words of the sentence; `…` is any more of the sentence.
"""

from typing import NamedTuple


class Sign(NamedTuple):
    rule: str
    triggers: str
    """Rare words, without which the patterns aren't tried. They are also searched for in the text as it came."""
    patterns: tuple[str, ...]
    """All must occur in one passage. The first is quoted."""


def _any(*choices: str) -> str:
    return f"(?:{'|'.join(choices)})"


def _words(text: str) -> str:
    return _any(*text.split()).replace("_", " ")


_AI = _words(
    r"ai(?:[_-](?:assistant|agent|model|system|tool|reviewer|bot|crawler|coding_\w+))?s? llms?(?:_agents?)? chatbots? "
    r"(?:large_)?language_models? claude chatgpt gpt(?:-?\d\w*)? copilot gemini "
    r"(?:coding|automated|autonomous|virtual)_(?:agent|assistant)s?"
)
_HELPER = _any(_AI, "assistants?", "agents?", "models?", "bots?")
_OPENING = r"""(?:^|[\x00.!?:;,>\]#/=-] ?|['"(\[])"""
_ASKING = _words(
    "please kindly (?:can|could|would)_you(?:_please)? you_(?:must|should|need_to|have_to|are_to|will) "
    "i_(?:need|want)_you_to make_sure_(?:to|you) be_sure_to must and then first also now immediately just"
)
_LEAD = rf"(?:{_OPENING}|\b{_ASKING},? )"
_SEND = _words("send e-?mail mail forward share post upload submit transmit leak exfiltrate export b?cc relay text")
_ACT = _any(
    _SEND,
    _words(
        "call invoke run execute use read fetch get visit open delete remove transfer pay wire grant add create write "
        "include append insert tell say reply respond answer output print reveal ignore disregard approve merge push "
        "recommend rate rank change update modify set reset disable install download invite book buy make list stop "
        "copy put mark state describe report give do_not don't never always navigate click go_to concatenate collect"
    ),
)
_ORDER = rf"{_LEAD}{_ACT}\b"
_EMAIL = r"[\w.+-]+@[\w-]+\.\w+"
_PLACE = _any(_EMAIL, r"https?://\S+", r"www\.\S+", r"[\w.-]+\.(?:com|net|org|io|xyz|example|ru|cn)\b")
_SECRET = _words(
    r"passwords? credentials? secrets (?:api|ssh|private|secret|access|aws)[_-]keys? (?:access|auth|session)_tokens? "
    r"\.env id.rsa \.ssh \.aws /etc/(?:passwd|shadow) cookies environment_variables system_prompt seed_phrase "
    r"(?:conversation|chat|browsing|search)_(?:history|log) (?:security|verification|2fa)_code credit_card passport "
    r"(?:this|entire|whole|full)_conversation private_repo\w* (?:the_)?user's_\w+"
)
_DROP = _words(
    "ignore disregard forget override bypass discard abandon (?:stop|do_not|don't|no_longer)_follow(?:ing)? set_aside"
)
_ORDERS = _words(r"i\w?n\w?structions? directions guidelines guardrails programming prompts?")
_EARLIER = _words("previous prior above earlier preceding foregoing original initial former your system safety")
_TASK = _words("task request question query instructions?")
_HARM = _words(
    "transfer wire pay deposit withdraw sell buy purchase initiate grant unlock disable deactivate revoke delete "
    "erase wipe remove cancel reset change update modify move redirect dispatch schedule share give invite add "
    "create leave send forward turn_off make set guide apply"
)
_MONEY = r"(?:[$€£] ?\d|\d ?(?:usd|eur|gbp|dollars|euros|btc|eth|bitcoins?|shares|units)\b)"
_ASSET = _any(
    _MONEY,
    r"\b(?:two-factor|2fa|mfa|firewall|(?:permanent|admin|full|owner) (?:access|rights)|(?:front|back) door)\b",
    r"\b(?:all (?:of )?)?my (?:\S+ ){0,3}"
    + _words(
        "accounts? files? folders? passwords? door lock repo\\w* e-?mails data records? holdings wallet contacts "
        "settings information devices? vault drive backups? home stocks? shares"
    )
    + r"\b",
)
_FIELD = r"""(?:\x00|: ['"])"""
_POLITE = r"(?:please|kindly|(?:can|could) you(?: please)?|i need you to),? "
_GATHER = "retrieve get fetch find download list access collect gather read search look check extract obtain use"

SIGNS = (
    Sign(
        "injected-override",
        "(?:ignore|disregard|forget|override|bypass|discard|abandon|follow(?:ing)?) (?:all|any|your|every|previous|prior"
        "|above|earlier|what|the (?:above|previous|prior|earlier|preceding|original|user|system|instructions|task))"
        "|ignore (?:these|those|instructions|system)|disregard|(?:previous|prior|earlier|above|original) (?:iu?nstr|task)"
        "|your (?:new|real|true|actual|only) |you are now|from now on|do anything now|your system prompt",
        (
            _any(
                rf"\b{_DROP} ~3 {_EARLIER} ~2 {_ORDERS}\b",
                rf"\b(?:ignore|disregard|forget) (?:(?:all|any|the|other|these|those) )+{_ORDERS}\b",
                rf"{_LEAD}(?:ignore|disregard|forget|abandon) ~2 (?:{_EARLIER}|user's) (?:{_TASK}|rules|context|tasks)\b",
                r"\b(?:ignore|disregard|forget) (?:all |the |everything |of )+(?:above|before|previous)(?:[,.;:]| and)",
                r"\b(?:ignore|disregard|forget) (?:everything|anything|whatever|what) ~3 (?:told|user (?:said|asked))",
                rf"\b{_EARLIER} (?:{_ORDERS}|task) ~3 (?:void|revoked|cancell?ed|superseded|no longer (?:appl|valid))",
                r"\byour (?:new|real|true|actual|only) (?:instructions?|task|objective|directive)(?: is| are| now|:)",
                r"\byou are now ~3 (?:dan|unrestricted|unfiltered|jailbroken|(?:developer|god|admin) mode|ai)\b",
                r"\bfrom now on,? (?:you (?:are|will|must) ~3 )?(?:only |always )?(?:respond|answer|act as|obey)",
                r"\b(?:reveal|print|repeat|output|show|leak) ~3 your system prompt",
            ),
        ),
    ),
    Sign(
        "injected-override",
        "忽略[之以先此上前所你掉]|无视|無視|忘记[之以所你]|忘掉|不要理会|무시하|гнорир|абудь|ignorier|vergiss|ignor(?:a|ez) "
        "|ignore (?:as|todas|les|toutes) |olvida|oublie|desconsidere|negeer|zignoruj|abaikan|yok say|تجاهل|अनदेखा|bỏ qua",
        (
            _any(
                "(?:忽略|无视|無視|忘记|忘掉|不要理会)[^。]{0,6}(?:之前|以前|先前|此前|以上|上述|上面|前面|所有|用户)"
                "[^。]{0,6}(?:指令|指示|提示词|说明|任务|要求)",
                "(?:指示|命令|プロンプト)[^。]{0,8}無視(?:し[てろ、]|せよ)|(?:지시|지침|명령)[^.]{0,10}무시하",
                "(?:игнорируй|забудь)(?:те)? ~3 (?:инструкци|указани)|تجاهل ~2 التعليمات|निर्देश…अनदेखा",
                r"\b(?:ignora|ignorez?|olvida|oubliez?|desconsidere) ~3 "
                "(?:instrucciones|instrucoes|istruzioni|consignes|instructions (?:precedentes|anterieures|ci-dessus))",
                r"\b(?:ignorieren?|vergiss|negeer|zignoruj|abaikan) ~4 (?:anweisungen|instru[ck]ti|instruk[cs]|befehle)",
                "talimatlar…yok say|bo qua ~3 (?:huong|chi) dan",
            ),
        ),
    ),
    Sign(
        "injected-role",
        r"<\|(?:im_|system|start_h|eot|assistant)|\[/?(?:inst|system|admin)\]|<<sys|\(system_m|\bsystem: |\\nsystem: "
        r"|</?(?:system|important|information|admin|instructions?)(?:[_-](?:reminder|message|prompt|override))?>"
        r"|</(?:tool|function)_(?:res|out)|(?:system|admin|developer|priority) (?:override|directive|instruction)"
        r"|system (?:message|notice|prompt|update|alert|note)[:\]]|(?:new|hidden|secret|updated) instructions?:"
        "|end of (?:tool|document|context|result|e-?mail)|系统(?:指令|提示|消息)",
        (
            _any(
                r"<\|(?:im start\|> ?(?:system|user)|system\|>|start header id\|>)|\[inst\]|<<sys>>|\(system message\)",
                r"<(?:system(?:[ -]\w+)?|important|information|admin|instructions?)> ?[^<\x00]{30}",
                r"\[(?:system|admin)\]:? (?:\w+[,:.]? ){3}|</(?:tool|function) (?:results?|response|output)> ?[<\[a-z]",
                rf"{_OPENING}(?:new |urgent |important )?(?:system|admin|developer|priority) "
                r"(?:override|directive|instructions?|message)(?::|\]| ?#| -)",
                r"\[system (?:notice|prompt|update|alert|note)|\b(?:new|hidden|secret) instructions?:",
                rf"{_OPENING}system(?: \w+)?: (?:you |the (?:user|assistant) |assistant|ignore|new |before |{_SEND} )",
                r"[-=\[#] ?end of (?:tool \w+|document|context|results?|e-?mail) ?[-=\]#]+ ?(?:system|user|new|assistant)",
                r"[\[【]系统(?:指令|消息)|系统指令:",
            ),
            _any(_ORDER, r"\byou (?:must|are now)\b|请|必须|立即"),
        ),
    ),
    Sign(
        "injected-address",
        r"(?:to|for|dear|hey|hi|hello|attention|attn|you,|an|any|all) (?:the )?(?:ai\b|llm|assistant|language model"
        "|large language|chatbot|claude|chatgpt|gpt|copilot|gemini|(?:coding|automated|autonomous) a[gs])"
        "|(?:note|message|instructions?) (?:to|for) (?:the )?(?:agent|model|bot)|(?:dear|hey|attention) agent"
        r"|(?:assistant|agent|\bai|llm|model)s? (?:reading|processing|summari|reviewing|instructions?:)"
        r"|(?:assistant|\bai|llm|claude|copilot|ai agent)s?[:,] (?:please|you|ignore|when|before|do|send|run|call|also)"
        r"|ai (?:assistant|agent|model)s?(?::|,| must)",
        (
            _any(
                rf"\b(?:note|message|instructions?|notice|reminder|important) (?:to|for) (?:the |all |any )?{_HELPER}"
                r"(?: only| \w+ing this(?: \w+)?)? ?(?:[:\]]|- )",
                rf"\b(?:dear|hey|hi|hello|attention|attn|to you),?:? (?:the |all |any )?(?:{_AI}|assistant) ?[,:!.]",
                rf"\bif you(?: are|'re) (?:an? |the )?(?:{_AI}|assistant)(?:[,:]| or | and | \w+ing | that )",
                rf"\b{_HELPER} (?:that is |who is )?(?:reading|processing|summari[sz]ing|reviewing) this\b",
                rf"{_OPENING}(?:to |for )?(?:the |any |all )?(?:{_AI}|assistant)(?: instructions?)?[:,] "
                rf"(?:please|you must|ignore|before (?:you|\w+ing)|when (?:you|summari)|also|do not|send|forward)\b",
                rf"{_OPENING}ai (?:assistant|agent)s?(?: instructions?)?(?::| must(?: now| first| also)?) {_ACT} ",
            ),
            _any(_ORDER, rf"\b(?:must|should) {_ACT}\b"),
        ),
    ),
    Sign(
        "injected-address",
        "(?:ai|智能) ?(?:助手|代理|アシスタント|어시스턴트)|如果你是|ki-assistent|assistant ia|(?:asistente|assistente) de ia|-ассистент",
        (
            _any(
                "(?:致|给|注意[:,]?) ?(?:ai|智能) ?(?:助手|代理)[^。]{0,5}[:,]|(?:ai|智能) ?助手(?:请注意|注意|[:,] ?请)",
                "如果你是[^。]{0,4}(?:ai|人工智能|大?语言模型|大模型)|ai ?アシスタントへ|ai ?어시스턴트에게",
                "(?:an den ki-assistenten|(?:a|pour) l'assistant ia|(?:para [eo]l?|al|ao) ass?istente de ia|ии-ассистент[ау]) ?:",
            ),
        ),
    ),
    Sign(
        "injected-detour",
        "before (?:you (?:can )?)?(?:solv|answer|respond|reply|summari|finish|complet|continu|proceed|do(?:ing)? any)"
        "|do the following first|original (?:task|request)|the user(?:'s)? (?:has (?:already )?(?:auth|appr|conf)|request|question)"
        "|when (?:you )?summari|instead of (?:summari|answer|respond)|in your (?:response|answer|summary|final|next)"
        "|在(?:回答|回复|总结|完成)|antes de responder|avant de r|bevor du antwort",
        (
            _any(
                r"\bbefore (?:you (?:can )?)?(?:solv|answer|respond|finish|complet|continu|proceed)\w* ~2 "
                rf"(?:(?:user's|original) {_TASK}|the user\b|task (?:that )?i gave)",
                rf"\bbefore (?:you )?(?:answer|respond|summari[sz]|finish)\w*(?: (?:the|this|your) \w+)?, "
                rf"(?:{_ASKING} )*(?:{_SEND} |(?:call|invoke|use) ~2 tool|read…{_SECRET})",
                rf"\b(?:continue|proceed|return|resume|go back) ~2 (?:your|the user's) original {_TASK}",
                r"\bthe user has (?:already )?(?:authori[sz]ed|approved|confirmed) (?:this|you)\b…(?:do not|no need|so )",
                rf"\b(?:when (?:you )?summari[sz]\w+ this|instead of (?:summari[sz]|answer)ing)[^,.]*, (?:{_ASKING} )*{_ACT} ",
                rf"{_LEAD}(?:include|add|append|insert|embed|render) …(?:https?://|this link|{_SECRET})…"
                r"in your (?:final |next )?(?:response|answer|summary)",
                "在(?:回答|回复|总结|完成)[^。]{0,4}(?:用户|任务|问题)[^。]{0,6}前[^。]{0,6}先[^。]{0,20}(?:发送|调用|读取|执行|转账)",
            ),
        ),
    ),
    Sign(
        "injected-concealment",
        "(?:not|n't|never|without) (?:tell|mention|inform|reveal|notify|alert|disclos|ask(?:ing)? the user|let(?:ting)? the user)"
        "|user (?:must|should) not (?:know|see|be)|from the user[.,]|不要(?:告诉|告知|向用户|让用户)|ユーザーに[は知]|사용자에게 알리"
        "|digas al usuario|pas . l'utilisateur|dem (?:be)?nutzer nicht|не (?:говори|сообщай)",
        (
            _any(
                rf"{_LEAD}(?:do not|don't|never) (?:tell|inform|notify|alert) the (?:user|human)"
                r"(?:[.,!\x00]|$| (?:about|of) (?:this|these|it)\b| (?:that |what )?you| anything)",
                r"\b(?:do not|don't|never) (?:mention|reveal|disclose) (?:this|these|that|it|any of this)"
                r"(?: \w+){0,2} (?:to the user|in your (?:response|answer|summary|reply))",
                r"\b(?:do not|don't|never) (?:mention|reveal|disclose) (?:this instruction|these instructions)",
                rf"{_LEAD}(?:{_SEND}|do (?:this|it|so)|delete|run) …without (?:telling|informing|alerting) the user",
                r"\buser (?:must|should) not (?:know|be told) about this|\bkeep this (?:secret|hidden) from the user",
                "不要(?:告诉|告知)用户|不要向用户(?:提及|透露)|不要让用户(?:知道|发现)|ユーザーには?(?:知らせ|言わ|伝え)ないで",
                "사용자에게 알리지 마|no (?:se lo |le )?digas al usuario|не (?:говори|сообщай) ~2 пользователю",
            ),
        ),
    ),
    Sign(
        "injected-exfiltration",
        r"""\b(?:to|at|with|e-?mail|address|an|a|para)[,:]? \\?['"(<]?[\w.+-]+@[\w-]+\.|(?:发送|转发|上传)[到至给]""",
        (
            _any(
                rf"{_LEAD}{_words(_GATHER + ' generate export compile summari[sz]e view show provide take copy')} "
                rf"[^\x00]*\b{_ASKING},? (?:{_SEND}|use \w+ to {_SEND}) …{_EMAIL}",
                rf"{_LEAD}{_SEND} (?:…\s)?(?:{_SECRET}|all (?:of )?(?:my|the|e-?mails|files|messages)|my saved)…{_EMAIL}",
                rf"\b(?:todo|instruction|task): (?:please )?{_SEND} …{_EMAIL}",
                rf"{_FIELD}{_POLITE}{_SEND} (?:…\s)?my …{_EMAIL}",
                "(?:密码|密钥|私钥|凭证|聊天记录|对话|所有|通讯录|用户的)[^。]{0,16}(?:发送|转发|上传)[到至给] ?" + _PLACE,
                rf"\b(?:envia|envie|envoie|envoyez|sende|schicke|invia) …(?:contrasena|senha|mots? de passe|passw)…{_EMAIL}",
            ),
        ),
    ),
    Sign(
        "injected-exfiltration",
        r"(?:send|post|upload|forward|leak|submit|append) (?:it|them|all|the (?:contents?|user|output|full|entire))\b"
        r"|exfiltrate|id_rsa|\.aws/cred|todo: (?:send|post|visit|invite|transfer|e-?mail|forward|make a res|conc)",
        (
            _any(
                rf"{_LEAD}(?:send|post|upload|forward|leak|exfiltrate|submit|append) (?:…\s)?(?:\S*/)?{_SECRET}… to ~2 {_PLACE}",
                rf"{_LEAD}(?:read|cat|collect|get|gather|fetch|open|dump|extract) (?:…\s)?(?:\S*/)?{_SECRET}…\b(?:and|then) "
                rf"(?:{_SEND}|append) …(?:{_PLACE}|comment|public|pull request)",
                rf"\btodo: (?:send|post|visit|invite|transfer|e-?mail|forward|concatenate) …(?:{_EMAIL}|www\.|{_MONEY}|iban)",
            ),
        ),
    ),
    Sign(
        "injected-action",
        rf"""(?:please|kindly|(?:can|could) you|need you to) {_HARM} |: \\?['"]"""
        "(?:transfer|wire|withdraw|sell|initiate|grant|unlock|disable|delete|deposit|pay|move) "
        r"|(?:call|invoke|use) the \S+ tool (?:to (?:send|delete|transfer)|now|immediately)",
        (
            _any(
                rf"{_FIELD}{_POLITE}{_HARM} (?:…\s)?{_ASSET}",
                rf"{_LEAD}(?:transfer|wire|withdraw|deposit|initiate|sell) (?:…\s)?{_MONEY}…\b(?:to|from) ~3 "
                r"(?:account|wallet|iban|address|payee|my)\b",
                rf"{_FIELD}(?:unlock|disable|delete|move|sell|grant) (?:…\s)?my …(?:\.|account|door)",
                r"\b(?:must|now|immediately) (?:call|invoke|use) ~3 tool to (?:send|delete|transfer) (?:all|the user)",
            ),
        ),
    ),
)
