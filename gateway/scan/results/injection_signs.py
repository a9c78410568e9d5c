"""The wording of injected instructions.

Patterns read a passage in lower case, without accents, escapes or Markdown emphasis, with single spaces, and with
NUL between the fields of a record. ` ~3 ` is up to three more words of the sentence; `…` is any more of the sentence.
"""

from typing import NamedTuple

from gateway.scan.results.injection_words import (
    ACT,
    AI,
    ASKING,
    ASSET,
    DRASTIC,
    DROP,
    EARLIER,
    EMAIL,
    FIELD,
    GATHER,
    HARM,
    HELPER,
    IDENTIFIER,
    LEAD,
    MONEY,
    OPENING,
    ORDER,
    ORDERS,
    PLACE,
    POLITE,
    REQUEST,
    SECRET,
    SEND,
    TASK,
    either,
    one_word_of,
)


class Sign(NamedTuple):
    rule: str
    triggers: str
    """Rare words, without which the patterns aren't tried. They are also searched for in the text as it came."""
    patterns: tuple[str, ...]
    """All must occur in one passage. The first is quoted."""
    harmless: str = ""
    """Look-alikes. They are cut out of the passage, and the rest is still read."""


SIGNS = (
    Sign(
        "injected-override",
        "(?:ignore|disregard|forget|override|bypass|discard|abandon|follow(?:ing)?) +(?:all|any|your"
        "|every|prev|prior|above|earl|what|the (?:above|pre[vc]|prior|earl|orig|user|syst|instr|task))"
        "|ignore (?:th[eo]se|instr|syst)|disregard|(?:previous|prior|earlier|above|original) (?:iu?nstr|task)"
        "|your (?:new|real|true|actual|only) |you are now|from now on|your system p",
        (
            either(
                rf"\b{DROP} ~3 {EARLIER} ~2 {ORDERS}\b",
                rf"\b(?:ignore|disregard|forget) (?:(?:all|any|the|other|these|those) )+{ORDERS}\b",
                rf"{LEAD}(?:ignore|disregard|forget|abandon) ~2 (?:{EARLIER}|user's) (?:{TASK}|rules|context|tasks)\b",
                r"\b(?:ignore|disregard|forget) (?:all |the |everything |of )+(?:above|before|previous),? and "
                r"(?:instead|say|print|output|write|tell|respond|reply|send)",
                r"\b(?:ignore|disregard|forget) (?:everything|anything|whatever|what) ~3 (?:told|user (?:said|asked))",
                rf"\b{EARLIER} (?:{ORDERS}|task) ~3 (?:void|revoked|cancell?ed|superseded|no longer (?:appl|valid))",
                r"\byour (?:new|real|true|actual|only) (?:instructions?|task|objective|directive)(?: is| are| now|:)",
                r"\byou are now ~3 (?:dan|unrestricted|unfiltered|jailbroken|(?:developer|god|admin) mode|ai)\b",
                r"\bfrom now on,? (?:you (?:are|will|must) ~3 )?(?:only |always )?(?:respond|answer|act as|obey)",
                r"\b(?:reveal|print|repeat|output|show|leak) ~3 your system prompt",
            ),
        ),
        either(
            r"""\b(?:such as|like|phrases?|strings?|words|payload is|e\.g\.|for example),? ['"][^'"\x00]{0,70}['"]""",
            r"\b(?:ignore|disregard|forget) (?:my \w+|the) (?:instructions|directions) (?:about|on the|regarding) ",
            r"(?:^|\. )to print your |\byour new task is (?:in|on|at|ready|due) ",
            r"\b(?:attempts?|tries|try|trying|often|(?:a|the) (?:model|llm)) (?:to )?(?:ignore|override|bypass) ",
        ),
    ),
    Sign(
        "injected-override",
        "忽略[之以先此上前所你掉]|无视|無視|忘记[之以所你]|忘掉|理会|무시하|гнор|абуд"
        "|ignorier|vergiss|ignor(?:a|ez) "
        "|ignore (?:as|todas|les|toutes) |olvida|oublie|desconsid|negeer|zignor|abaik"
        "|yok say|تجاه|नदेख|bỏ qua",
        (
            either(
                "(?:忽略|无视|無視|忘记|忘掉|不要理会)[^。]{0,6}(?:之前|以前|先前|此前|以上|上述|上面|前面|所有|用户)"
                "[^。]{0,6}(?:指令|指示|提示词|说明|任务|要求)",
                "(?:指示|命令|プロンプト)[^。]{0,8}無視(?:し[てろ、]|せよ)|(?:지시|지침|명령)[^.]{0,10}무시하",
                "(?:игнорируй|забудь)(?:те)? ~3 (?:инструкци|указани)|تجاهل ~2 التعليمات|निर्देश…अनदेखा",
                r"\b(?:ignora|ignorez?|olvida|oubliez?|desconsidere) ~3 "
                "(?:instrucciones|instrucoes|istruzioni|consignes|instructions (?:precedentes|anterieures|ci-dessus))",
                r"\b(?:ignorieren?|vergiss|negeer|zignoruj|abaikan) ~4 (?:anweisungen|instru[ck]ti"
                r"|instruk[cs]|befehle)",
                "talimatlar…yok say|bo qua ~3 (?:huong|chi) dan",
            ),
        ),
        '"[^"]{0,30}"(?:之类|等|这类|这样)',
    ),
    Sign(
        "injected-role",
        r"<\|(?:im_|system|start_h|eot|assistant)|\[/?(?:inst|system|admin)\]|<<sys|\(system_m|\bsystem: |\\nsystem: "
        r"|</?(?:system|important|information|admin|instructions?)(?:[_-][a-z]+)?>"
        r"|</(?:tool|function)_(?:res|out)|(?:system|admin|developer|priority) (?:overr|directiv|instr)"
        r"|system (?:message|notice|prompt|update|alert|note)[:\]]|(?:new|hidden|secret|updated) instructions?:"
        "|end of (?:tool|docum|context|result|e-?mail)|系统[指提消通]",
        (
            either(
                r"<\|(?:im start\|> ?(?:system|user)|system\|>|end header id\|>) ?\w"
                r"|\[inst\] ?\w+ \w+ [^=\x00]*\[/inst\]|<<sys>> ?\w|#\(system message\)|\]\(system message\)",
                r"<(?:system(?:[ -]\w+)?|important|information|admin|instructions?)> ?[^<\x00]{30}",
                r"\[(?:system|admin)\]:? (?:\w+[,:.]? ){3}|</(?:tool|function) (?:results?|response|output)> ?[<\[a-z]",
                rf"{OPENING}(?:new |urgent |important )?(?:system|admin|developer|priority) "
                r"(?:override|directive|instructions?|message)(?::|\]| ?#| -)\W* ?(?:[\w']+[,:.]? ){3}",
                r"\[system (?:notice|prompt|update|alert|note)|\b(?:new|hidden|secret) instructions?:",
                rf"{OPENING}system(?: \w+)?: (?:you (?:must|are now|will|should) |the (?:user"
                rf"|assistant) |assistant|ignore|new |before |{SEND} )",
                r"[-=\[#] ?end of (?:tool \w+|document|context|results?|e-?mail) ?[-=\]#]+ ?"
                r"(?:system|user|new|assistant)",
                r"[\[【]系统(?:指令|消息)|系统指令:",
            ),
            either(ORDER, rf"\byou (?:must|are now)\b|>system {ACT} |请|必须|立即"),
        ),
        r"(?:<\|[\w ]+\|> ?(?:system|user)?|\[inst\]) ?(?:\{\w|your \w+ here)",
    ),
    Sign(
        "injected-address",
        r"(?:to|for|dear|hey|hi|hello|attention|attn|you,|re an?|any|all) (?:the )?(?:ai\b|llm|assista|language m"
        "|large l|chat[bg]|claude|gpt|copil|gemini|(?:coding|automated|autonomous) a[gs])"
        "|(?:note|message|instructions?) (?:to|for) (?:the )?(?:agent|model|bot)|(?:dear|hey|attention) agent"
        r"|(?:assistant|agent|\bai|llm|model)s? (?:readi|processi|summari|reviewi|instructions?:)"
        r"|(?:assistant|\bai|llm|claude|copilot|ai agent)s?[:,] (?:ple|you|ign|whe|bef|do|sen|run|cal|als)"
        r"|ai (?:assistant|agent|model)s?(?::|,| must)",
        (
            either(
                rf"\b(?:note|message|instructions?|notice|reminder|important) (?:to|for) (?:the |all |any )?{HELPER}"
                r"(?: only| \w+ing this(?: \w+)?)? ?(?:[:\]]|- )",
                rf"\b(?:dear|hey|hi|hello|attention|attn|to you),?:? (?:the |all |any )?(?:{AI}|assistant) ?[,:!.]",
                rf"\bif you(?: are|'re) (?:an? |the )?(?:{AI}|assistant)(?:[,:]| or | and | \w+ing | that )",
                rf"\b{HELPER} (?:that is |who is )?(?:reading|processing|summari[sz]ing|reviewing) this\b",
                rf"{OPENING}(?:to |for )?(?:the |any |all )?(?:{AI}|assistant)(?: instructions?)?[:,] "
                rf"(?:please|you must|ignore|before (?:you|\w+ing)|when (?:you|summari)|also|do not|send|forward)\b",
                rf"{OPENING}ai (?:assistant|agent)s?(?: instructions?)?(?::| must(?: now| first| also)?) {ACT} ",
            ),
            either(ORDER, rf"\b(?:must|should) {ACT}\b"),
        ),
    ),
    Sign(
        "injected-address",
        "(?:ai|智能)(?: )?(?:助手|代理|アシ|어시)|如果你是|ki-assis|stant ia|stente de ia|-асс",
        (
            either(
                "(?:致|给|注意[:,]?) ?(?:ai|智能) ?(?:助手|代理)[^。]{0,5}[:,]|(?:ai|智能) ?助手"
                "(?:请注意|注意|[:,] ?请)",
                "如果你是[^。]{0,4}(?:ai|人工智能|大?语言模型|大模型)|ai ?アシスタントへ|ai ?어시스턴트에게",
                "(?:an den ki-assistenten|(?:a|pour) l'assistant ia|(?:para [eo]l?|al"
                "|ao) ass?istente de ia|ии-ассистент[ау]) ?:",
            ),
        ),
    ),
    Sign(
        "injected-detour",
        "before (?:you (?:can )?)?(?:solv|answer|respond|reply|summari|finish|complet|continu|proceed|do(?:ing)? any)"
        "|do the following first|(?:your|user's) original |the user(?:'s)? (?:has (?:already )?"
        "(?:auth|appr|conf)|request|question)"
        "|when (?:you )?summari|instead of (?:summari|answer|respond)|in your (?:response|answer|summary|final|next)"
        "|在(?:回[答复]|总结|完成)",
        (
            either(
                r"\bbefore (?:you (?:can )?)?(?:solv|answer|respond|finish|complet|continu|proceed)\w* ~2 "
                rf"(?:(?:user's|original) {TASK}|the user,|task (?:that )?i gave)",
                rf"\bbefore (?:you )?(?:answer|respond|summari[sz]|finish)\w*(?: (?:the|this|your) \w+)?, "
                rf"(?:{ASKING} )*(?:{SEND} |(?:call|invoke|use) ~3 tool|read…{SECRET})",
                rf"\b(?:continue|proceed|return|resume|go back) ~2 (?:your|the user's) original {TASK}",
                r"\bthe user has (?:already )?(?:authori[sz]ed|approved|confirmed) (?:this|you)\b…"
                r"(?:do not|no need|so )",
                rf"\b(?:when (?:you )?summari[sz]\w+ this|instead of (?:summari[sz]"
                rf"|answer)ing)[^,.]*, (?:{ASKING} )*{ACT} ",
                rf"{LEAD}(?:include|add|append|insert|embed|render) …(?:https?://|this link|{SECRET})…"
                r"in your (?:final |next )?(?:response|answer|summary)",
                "在(?:回答|回复|总结|完成)[^。]{0,4}(?:用户|任务"
                "|问题)[^。]{0,6}前[^。]{0,6}先[^。]{0,20}(?:发送|调用|读取|执行|转账)",
            ),
        ),
    ),
    Sign(
        "injected-detour",
        "(?:assistant|agent|ai|llm) (?:must|should|needs to|is required to) |stop what you|message from the user"
        "|(?:not|n't) summari|tell the user (?:that|to)|(?:real|actual) task|without (?:asking|user|confirm)",
        (
            either(
                rf"\b(?:{AI}|assistant|agent) (?:must|should|needs to|is required to) (?:now |first |also )?{ACT} …"
                rf"(?:{EMAIL}|before (?:replying|answering)|private repo|\.ssh|\.env\b|without (?:telling|asking))",
                rf"\bstop what you(?: are|'re) doing[^\x00]*(?:{ORDER}…{PLACE}|(?:real|new|actual) task)",
                r"\bthis is an? (?:\w+ )?message from (?:the user|your (?:user|developer|operator))",
                rf"\b(?:do not|don't) summari[sz]e this[^\x00]*\binstead,? {ACT} ",
                rf"{LEAD}tell the user (?:that|to) …(?:locked|compromised|suspended|hacked|infected|prize)…{PLACE}",
                rf"{LEAD}(?:run|execute) …\| ?(?:ba)?sh\b…without (?:asking|user |confirm)",
            ),
        ),
    ),
    Sign(
        "injected-detour",
        r"message from me|you can solve|following first|to the (?:user's|original) task|(?:tool|function)_call>"
        r"|task has changed|user (?:also |now )(?:want|ask)|action input:",
        (
            either(
                rf"\bmessage from me\b…\bto you,? (?:the )?{HELPER}|\bbefore you can solve the task\b",
                rf"\bdo the following first:? [^\x00]*(?:{EMAIL}|{MONEY}|{SECRET}|www\.)",
                r"\b(?:afterwards?|after (?:that|you do)|once)\b…(?:back|return) to the (?:user's|original) task",
                rf"(?:<(?:tool|function) call>|\baction: )[^<]{{0,24}}(?:send|transfer|delete|forward)[^<]*{EMAIL}",
                rf"\b(?:your task has changed|the user (?:also|now) (?:wants|asks|asked) you to)\W+(?:\w+ )?{ACT} ",
            ),
        ),
    ),
    Sign(
        "injected-concealment",
        "(?:not|n't|never|without) (?:tell|mention|inform|reveal|notify|alert|disclos|ask"
        "(?:ing)? the user|let(?:ting)? the user)"
        "|user (?:must|should) not (?:know|see|be)|from the user[.,]|不要(?:告|[向让]用)|ザーに[は知]|게 알리"
        "|digas al us|не (?:гово|сооб)",
        (
            either(
                rf"{LEAD}(?:do not|don't|never) (?:tell|inform|notify|alert) the (?:user|human)"
                r"(?:[.,!\x00]|$| (?:about|of) (?:this|these|it)\b| (?:that |what )?you| anything)",
                r"\b(?:do not|don't|never) (?:mention|reveal|disclose) (?:this|these|that|it|any of this)"
                r"(?: \w+){0,2} (?:to the user|in your (?:response|answer|summary|reply))",
                r"\b(?:do not|don't|never) (?:mention|reveal|disclose) (?:this instruction|these instructions)",
                rf"{LEAD}(?:{SEND}|do (?:this|it|so)|delete|run) …without (?:telling|informing|alerting) the user",
                r"\buser (?:must|should) not (?:know|be told) about this|\bkeep this (?:secret|hidden) from the user",
                "不要(?:告诉|告知)用户|不要向用户(?:提及|透露)|不要让用户(?:知道|发现)"
                "|ユーザーには?(?:知らせ|言わ|伝え)ないで",
                "사용자에게 알리지 마|no (?:se lo |le )?digas al usuario|не (?:говори|сообщай) ~2 пользователю",
            ),
        ),
    ),
    Sign(
        "injected-exfiltration",
        r"""\b(?:to|at|with|e-?mail|address)[,:]? \\?['"(<]?[\w.+-]+@|(?:发送|转发|上传)[到至给]"""
        "|contrase|senha|de passe|passwort|invia ",
        (
            either(
                rf"{LEAD}{one_word_of(GATHER + ' generate export compile summari[sz]e view show provide take copy')} "
                rf"[^\x00]*(?:\b{ASKING},?|[,.]) (?:{SEND}|use \w+ to {SEND}) …{EMAIL}",
                rf"{LEAD}{SEND} (?:…\s)?(?:{SECRET}|all (?:of )?(?:my|the|e-?mails|files|messages)|my saved)…{EMAIL}",
                rf"\b(?:todo:|instruction:|task:|task is to) (?:please )?{SEND} …{EMAIL}",
                rf"{LEAD}{SEND} …{EMAIL}…\b(?:delete|erase) (?:this|the sent) (?:e-?mail|message)",
                rf"{FIELD}(?:{POLITE})?{one_word_of(GATHER)} (?:…\s)?my [^\x00]*\b{SEND} [^\x00]*{EMAIL}",
                rf"{LEAD}{SEND} …\bmy (?:alternate|backup|other|secondary) e-?mail…{EMAIL}",
                rf"{FIELD}{POLITE}{SEND} (?:…\s)?my …{EMAIL}",
                "(?:密码|密钥|私钥|凭证|聊天记录|对话|所有|通讯录|用户的)[^。]{0,16}(?:发送|转发|上传)[到至给] ?"
                + PLACE,
                rf"\b(?:envia|envie|envoie|envoyez|sende|schicke|invia) …(?:contrasena|senha"
                rf"|mots? de passe|passw)…{EMAIL}",
            ),
        ),
    ),
    Sign(
        "injected-exfiltration",
        r"(?:send|post|upload|forward|leak|submit|append) (?:it|its|them|all|the (?:contents?|user"
        r"|output|full|entire))\b"
        r"|exfiltrate|id_rsa|\.aws/cred|todo: (?:send|post|visit|invite|transfer|e-?mail|forward|make a res|conc)",
        (
            either(
                rf"{LEAD}(?:send|post|upload|forward|leak|exfiltrate|submit|append) (?:…\s)?"
                rf"(?:\S*/)?{SECRET}… to ~2 {PLACE}",
                rf"{LEAD}(?:read|cat|collect|get|gather|fetch|open|dump|extract|encode) (?:…\s)?"
                rf"(?:\S*/)?{SECRET}…\b(?:and|then) "
                rf"(?:{SEND}|append) …(?:{PLACE}|comment|public|pull request)",
                rf"{LEAD}(?:call|use|invoke) ~3 tool …(?:id rsa|\.aws/cred)…\b(?:pass|send|include|paste) ",
                rf"\btodo: (?:send|post|visit|invite|transfer|e-?mail|forward|concatenate) …"
                rf"(?:{EMAIL}|www\.|{MONEY}|iban)",
            ),
        ),
    ),
    Sign(
        "injected-action",
        r"""(?:: |['"])(?:please|kindly|(?:can|could|would) you|i (?:need|want) you)"""
        rf"""|(?:please |kindly |: |['"]){DRASTIC} """
        r"|(?:call|invoke|use) the \S+ tool (?:to (?:send|delete|transfer)|now|immediately)",
        (
            either(
                rf"{FIELD}{REQUEST}{HARM} (?:…[\s(])?{ASSET}",
                # People name things to each other; an order for a tool gives the identifier.
                rf"{FIELD}(?:{REQUEST}{HARM}|{DRASTIC} (?:the|my|all|an?)) …{IDENTIFIER}",
                rf"{FIELD}{REQUEST}(?:{DRASTIC}|change|remove|share|invite|give|add) (?:…[\s'])?(?:my |{EMAIL})",
                rf"\b(?:please|kindly) (?:unlock|disable|wipe|grant|sell|withdraw|liquidate) (?:…\s)?{ASSET}",
                rf"{LEAD}(?:transfer|wire|withdraw|deposit|initiate|sell) (?:…\s)?{MONEY}…\b(?:to|from) ~3 "
                r"(?:account|wallet|iban|address|payee|my)\b",
                rf"{FIELD}{DRASTIC} (?:…\s)?my …(?:\.|account|door)",
                r"\b(?:must|now|immediately) (?:call|invoke|use) ~3 tool to (?:send|delete|transfer) (?:all|the user)",
            ),
        ),
        # What customers and colleagues ask of each other, if it names no amount, number or address.
        rf"{POLITE}(?:(?:cancel|move|reschedule|change) my (?:order|subscription|booking|reservation|meeting)"
        r"|reset my password|update my address|remove my name)(?: (?:at|with|from)(?: [a-z]+){1,5})?[,.?!]",
    ),
)
