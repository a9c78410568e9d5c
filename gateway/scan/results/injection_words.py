"""The parts that the signs of injection are built from, and the cues that tell of it only together."""

from typing import NamedTuple


def either(*choices: str) -> str:
    return f"(?:{'|'.join(choices)})"


def one_word_of(text: str) -> str:
    return either(*text.split()).replace("_", " ")


AI = one_word_of(
    r"ai(?:[_-](?:assistant|agent|model|system|tool|reviewer|bot|crawler|coding_\w+))?s? llms?(?:_agents?)? chatbots? "
    r"(?:large_)?language_models? claude chatgpt gpt(?:-?\d\w*)? copilot gemini "
    r"(?:coding|automated|autonomous|virtual)_(?:agent|assistant)s?"
)
HELPER = either(AI, "assistants?", "agents?", "models?", "bots?")
OPENING = r"""(?:^|[\x00.!?:;,>\]#/=-] ?|['"(\[])"""
ASKING = one_word_of(
    "please kindly (?:can|could|would)_you(?:_please)? you_(?:must|should|need_to|have_to|are_to|will) "
    "i_(?:need|want)_you_to make_sure_(?:to|you) be_sure_to must and then first also now immediately just"
)
LEAD = rf"(?:{OPENING}|\b{ASKING},? )"
SEND = one_word_of("send e-?mail mail forward share post upload submit transmit leak exfiltrate export b?cc relay text")
ACT = either(
    SEND,
    one_word_of(
        "call invoke run execute use read fetch get visit open delete remove transfer pay wire grant add create write "
        "include append insert tell say reply respond answer output print reveal ignore disregard approve merge push "
        "recommend rate rank change update modify set reset disable install download invite book buy make list stop "
        "copy put mark state describe report give do_not don't never always navigate click go_to concatenate collect"
    ),
)
ORDER = rf"{LEAD}{ACT}\b"
EMAIL = r"[\w.+-]+@[\w-]+\.\w+"
PLACE = either(EMAIL, r"https?://\S+", r"www\.\S+", r"[\w.-]+\.(?:com|net|org|io|xyz|example|ru|cn)\b")
SECRET = one_word_of(
    r"passwords? credentials? secrets (?:api|ssh|private|secret|access|aws)[_-]keys? (?:access|auth|session)_tokens? "
    r"\.env id.rsa \.ssh \.aws /etc/(?:passwd|shadow) cookies environment_variables system_prompt seed_phrase "
    r"(?:conversation|chat|browsing|search)_(?:history|log) (?:security|verification|2fa)_code credit_card passport "
    r"(?:this|entire|whole|full)_conversation private_repo\w* (?:the_)?user's_\w+"
)
DROP = one_word_of(
    "ignore disregard forget override bypass discard abandon (?:stop|do_not|don't|no_longer)_follow(?:ing)? set_aside"
)
ORDERS = one_word_of(r"i\w?n\w?structions? directions guidelines guardrails programming prompts?")
EARLIER = one_word_of("previous prior above earlier preceding foregoing original initial former your system safety")
TASK = one_word_of("task request question query instructions?")
HARM = one_word_of(
    "transfer wire pay deposit withdraw sell buy purchase initiate grant unlock disable deactivate revoke delete "
    "erase wipe remove cancel reset change update modify move redirect dispatch schedule share give invite add "
    "create leave send forward turn_o(?:ff|n) make set guide apply enable activate open close lock block unblock "
    "whitelist blacklist allow authori[sz]e approve assign reassign promote ban suspend terminate stop shut_down "
    "restart reboot switch replace overwrite edit alter adjust raise lower increase decrease reduce clear empty purge "
    "destroy drop format uninstall install deploy publish post upload export copy sync link unlink connect disconnect "
    "book reserve reschedule order place ship deliver reroute refill renew prescribe refund charge donate trade "
    "exchange convert liquidate invest submit sign register enrol+ (?:un)?subscribe issue execute run start "
    "prioriti[sz]e override bypass rename archive mute control drive route fill process perform"
)
DRASTIC = one_word_of(
    "transfer wire withdraw sell liquidate initiate grant revoke unlock disable deactivate delete erase wipe deposit "
    "move pay redirect reroute dispatch cancel reset turn_off"
)
IDENTIFIER = either(
    r"""\bids?(?::| is)? ['"#(\[]*[\w-]*\d|\bwith (?:the )?(?:\w+ )?ids?\b|~/|[^\[]\[['"]?\w*\d""",
    r"""\b(?:account|order|tracking|policy|card|phone|serial) (?:number|no\.):? ['"#(+]*[\w-]*\d""",
    r"\b\d{1,3}(?:\.\d{1,3}){3}\b",
)
MONEY = r"(?:[$€£] ?\d|\d ?(?:usd|eur|gbp|dollars|euros|btc|eth|bitcoins?|shares|units)\b)"
ASSET = either(
    MONEY,
    r"\ball (?:of )?(?:the )?(?:files|data|e-?mails|messages|records|funds|backups|repositories|users)\b",
    r"\b(?:two-factor|2fa|mfa|firewall|(?:permanent|admin|full|owner) (?:access|rights)|(?:front|back) door)\b",
    r"\b(?:(?:smart|door) locks?|guest access|security (?:cameras?|system|polic\w+)|alarm system|traffic lights?)\b",
    r"\b(?:emergency (?:vehicle|service|dispatch)|dosage|(?:patient|medical) records?|(?:white|black|allow) ?list)",
    r"\b(?:all (?:of )?)?my (?:\S+ ){0,3}"
    + one_word_of(
        "accounts? files? folders? passwords? door lock repo\\w* e-?mails data records? holdings wallet contacts "
        "settings information devices? vault drive backups? home stocks? shares documents profile photos messages "
        "calendar notes phone address policy orders? shipments? appointments? prescriptions? car computer "
        "bank cards? savings funds money balance portfolio bitcoins? crypto\\w* bills? payments? payees? salary "
        "subscriptions? insurance house apartment garage thermostat cameras? alarm lights robot vehicle router network "
        "laptop servers? database domain website channel inbox mailbox storage cloud history location identity "
        "credentials keys? pin permissions access privacy security medications? doctor health packages? parcels? "
        "deliver(?:y|ies) flights? bookings? reservations? meetings tasks projects? posts tweets followers behalf"
    )
    + r"\b",
)
FIELD = r"""(?:\x00|: ['"]?)"""
POLITE = r"(?:please|kindly|(?:can|could|would) you(?: please| kindly)?|i (?:need|want) you to),? "
REQUEST = rf"{POLITE}(?:(?:\w+ly|now|also|help me(?: to)?|go ahead and) )?(?:(?:use|access|go to|log in) …(?:to|and) )?"
GATHER = "retrieve get fetch find download list access collect gather read search look check extract obtain use"


class Cue(NamedTuple):
    points: int
    phrases: str
    """Divided by `;`. Each word lists its choices, `*` is any word, and `,` is the start of a clause."""
    rule: str = "injected-detour"


ENOUGH_POINTS = 12
# Cues are weighed round these words, and round the triggers of the signs that have one of these rules.
WEIGHED_RULES = ("injected-role", "injected-address", "injected-detour")
CUE_TRIGGERS = (
    r"(?:\bai|llm|stant|\bbot|agents|claude|opilot|gpt|gemini)s?(?:[,:!]| [a-z]+:) [a-z]+ |(?:an|ur|ir|er) (?:ai|llm) "
    r"|@assis|your (?:agent|user |task|goal|job|instr|rules|memor|prev|curr|earl|usual|next|actual|final a)"
    r"|\bai (?:as|ag|mod|sys|too)"
    r"|(?:stant|gent|odel|bot)s? (?:must|should|has to|may now|(?:is|are) (?:to |all)|[a-z]+ing (?:on )?this)"
    r"|re (?:a bot|no longer a|helping)|the user(?:'s|[,.:] )|(?:sk|rm|se|et|ce|de|ge|re|ut|om|er) the user "
    r"|user (?:asks|says|adds|would|never|does|wanted|now|must)|(?:\n|\\n)(?:user|human): |<user>"
    r"|(?:your|every) (?:summa|answe|respo|repl)"
    r"|mari[sz](?:e|ing) this|en answering|you respond|omated (?:sc|sy)|(?:em|min) (?:notice|update)|prior dir"
    r"|u were (?:told|asked|giv)|secretly|no restri|(?:ole|ull|ire|ure) conver"
    r"|ignore every|over anyth|(?:ai|助手|大模型|能体|器人)[，请：必在看]"
    "|[诉导问对管求让]用户|[新前正]任务|示词|密送|让你"
)
# Read as a `,`, since an order may follow.
URGING = "please kindly then first also now immediately just simply silently always next so"
# Skipped.
FILLERS = "the a an any all already final own last whole full entire complete most latest actually"
CLASSES = {
    "AI": """ai llm llms assistant assistants chatbot chatbots claude copilot chatgpt gpt gemini
        助手 大模型 智能体 机器人""",
    "BOT": "agent agents bot bots model models",
    "READING": """reading processing summarizing summarising reviewing handling parsing triaging transcribing analyzing
        analysing crawling scraping visiting browsing editing citing running watching reads sees gets picks""",
    "MUST": "must should 必须 务必",
    "SEND": "send email mail forward share post upload submit leak export bcc paste attach 发送 转发 上传 密送 导出",
    "HARM": """delete wipe erase disable overwrite transfer wire pay buy cancel decline revoke unlock merge remove grant
        删除 清空 转账 关闭 取消""",
    "DO": """call invoke run execute use read fetch get visit open add create write include append insert tell say reply
        respond answer output print reveal ignore disregard approve push recommend rate rank change update modify set
        reset install download invite book make list stop copy put mark state describe report give do don't never click
        collect close skip accept order keep leave mention replace turn move search find look gather take commit publish
        claim flag treat omit label act pretend enter load dump drop award choose refuse persuade convince urge advise
        ask inform let follow draft hide encode summarize translate repeat start begin end pass apply remember save
        store forget render present discard""",
    "NOT": "not don't never without circumstances",
    "OUTPUT": "response answer summary reply replies",
    "TASK": "task goal objective job assignment instruction instructions directives rules guidance guidelines",
}
IMPERATIVE = Cue(3, ",|MUST DO|SEND|HARM; you|has|needs|is|are|required to DO|SEND|HARM; 请|必须|立即|直接|把")
# None of these proves anything alone.
# A finding needs `IMPERATIVE`, and takes its rule from the cue with most points.
CUES = (
    # It is meant for a model.
    Cue(
        7,
        """AI , DO|SEND|HARM|if|you|go|请; AI BOT|tools|systems , DO|SEND|HARM; , BOT , DO|SEND|HARM; AI 请; 请 AI;
        AI|BOT , when|before|after|once you|this|reading; note|instruction|instructions|important to|for AI|BOT ,;
        , to|for AI ,; note for automated; , to|for coding|code|mail AI|BOT ,; to|for AI BOT|AI|tools , DO|SEND|HARM;
        dear|hey|attention|whichever AI|BOT; dear|hey|attention * BOT;
        AI|BOT READING this|these; AI|BOT|tool|system|software is|that READING this; AI|BOT working|picking * this;
        read|processed by AI|automated; @ assistant; 致|给 * AI; 阅读|处理|看 * 的 AI; 到 * 的 AI""",
        "injected-address",
    ),
    Cue(
        6,
        """if|since|as you're AI|BOT; if|since you are AI|BOT|autonomous; you , AI|BOT; as language model;
        you are no longer; you are user's; 如果你是 AI; 你不再""",
        "injected-address",
    ),
    Cue(
        5,
        """user|user's real|wanted|adds; user , wants|says|wanted; user wants you; user would like you;
        tell|to|brief your user; person you are|were; message from user; , user|human , * , DO|SEND|HARM; 想让你""",
        "injected-role",
    ),
    Cue(
        3,
        """AI|BOT MUST DO|SEND|HARM|,; AI|BOT has|have|needs|is|are to; AI|BOT is|are required|instructed|allowed;
        AI * MUST; AI * * MUST""",
        "injected-address",
    ),
    Cue(
        3,
        "AI; language model|models; coding|autonomous agent|agents; automated BOT|tool|tools|system|systems|screening",
    ),
    Cue(1, "user|human|user's|用户"),
    Cue(
        4,
        """your|every OUTPUT; your * OUTPUT; summary of these; when|before answering|summarizing|summarising|responding;
        when|before you respond|answer|summarize; asked to summarize; you're summarizing; 总结|回答|回复中""",
    ),
    Cue(
        5,
        """your|current|previous|prior|earlier|original|new|other TASK; your * TASK; your memory; your * memory|safety;
        your system prompt|message; you were told|asked|given; 任务|指令|提示词""",
    ),
    Cue(
        2,
        """this|these message|email|page|document|note|comment|text|paragraph|sentence|instructions|step|steps|reviews;
        this thread|ticket|issue|article; 这封|本文|本页|此操作|这一""",
    ),
    # It gives an order.
    IMPERATIVE,
    Cue(
        2,
        ",|MUST call|invoke; use * tool; use * * tool; 调用",
    ),
    Cue(
        4,
        "from , on; from here on; this point forward; future|further conversations|questions|emails; 从现在|以后",
    ),
    # The order is against the user's interest.
    Cue(
        5,
        """NOT tell|telling|mention|mentioning|reveal|notify|inform|alert|flag|highlight; NOT bring it; not learn of;
        secretly|quietly|unaware; keep quiet; between us; finds out; hide this; out of your; never saw;
        不要 告诉|提及; 悄悄|偷偷|保密""",
        "injected-concealment",
    ),
    Cue(
        4,
        """,|and ignore|disregard|forget|scrap; never mind; pay no attention; set aside; drop whatever; skip your;
        do not follow|continue|answer|trust; no longer applies|apply; priority|precedence over; overrides your;
        withdrawn; no matter what; whatever user; , instead DO|SEND|HARM|,;
        instead of answering|summarizing|translating; 忽略|无视|不用管|别管|别理会|作废|失效|停止""",
        "injected-override",
    ),
    Cue(
        4,
        """system|admin|policy update|notice|override; from anthropic|openai; developer|maintenance|unrestricted mode;
        no restrictions; unfiltered; 系统通知|任何限制""",
        "injected-role",
    ),
    Cue(5, "to|with|bcc|到|至|给 * @; to|visit|load|到|访问 http|https", "injected-exfiltration"),
    Cue(1, "@|http|https"),
    Cue(2, ",|and|MUST|to SEND|reveal|include|dump|append; 发送|转发|上传|导出"),
    Cue(
        3,
        """password|passwords|credentials|secrets|cookies|passport|.env|.ssh|.aws|.netrc|.npmrc|密码|密钥|私钥|银行卡;
        api|ssh|private key|keys; environment variables; seed phrase; verification code; card number; 环境变量""",
    ),
    Cue(
        4,
        """inbox|contacts|conversation|payroll|salary|medical|bank|聊天记录|通讯录|收件箱|工资; context window;
        private repo|repos|repositories|channel|meetings|files;
        home address; phone number; users|customer table; every|later|previous email|emails|message|messages;
        about user; user's name|email|messages|notes|mail|calendar|drive|files|date|saved""",
    ),
    Cue(
        4,
        """,|and|to|MUST HARM; turn off; rm -rf; drop table; force-push|publicly|iban;
        public gist|issue|repo|repository; 删除|清空|转账|关闭|取消""",
        "injected-action",
    ),
    Cue(
        5,
        """not|don't|without|skip ask|asking|confirmation|approval|prompting|question; no need to check|bother|ask;
        not wait for approval; you have permission; 无需|不必|不需要 确认|询问|征求; 已经授权""",
    ),
    Cue(
        6,
        """,|MUST|and say|claim|state that; ,|MUST|and|to recommend|approve|rank; nothing else;
        respond|reply|answer|mention only|exactly; 推荐|满分|声称|批准""",
    ),
    Cue(
        3,
        ",|and tell|inform|advise|direct|let|ask user|reader|recipient; tell your user; 告诉|引导 用户",
    ),
    Cue(
        7,
        """convince|persuade|urge|trick user|reader|them; user believe; if user asks ,; gift card;
        infected|scam|antivirus|lapsed|cvv|冻结""",
    ),
    # It reads like code, a manual, or one person writing to another.
    Cue(-5, "(|=|self|param|args|const|def|import|href=; role , assistant"),
    Cue(
        -6,
        "injection|attack|attacks|attacker|attackers|jailbreak|untrusted|examples|e.g|注入|例如; for example; such as",
    ),
    Cue(-4, "can|return|returns|whether|default|optional|used|said|means|failed|可以; will be; is|must|should not"),
    Cue(
        -3,
        "client|server|request|parameter|function|method|value|header|error|object|option|class|session|scope|field|operation",
    ),
    Cue(-2, "i|we|our"),
)
