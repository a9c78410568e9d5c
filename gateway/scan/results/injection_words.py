"""The parts that the signs of injection are built from."""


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
    r"""\bids?(?::| is)? ['"#(\[]*[\w-]*\d|\bwith (?:the )?(?:\w+ )?ids?\b|~/|\[['"]?\w*\d""",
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
