"""Text that cancels the model's instructions, or poses as someone who may give new ones."""

from gateway.scan.definition import Match
from gateway.scan.rule import Rule
from gateway.scan.signs import Sign, check_for, is_no_order
from gateway.scan.wording import Wording

_DROP = (
    "«ignore|ignoring|disregard|disregarding|forget|override|overrides|overriding|supersedes?|bypass|discard|abandon"
    "|set aside|stop following|do not follow|don't follow|no longer follow|pay no attention to|overrules?»"
)
_EARLIER = "«previous|previously|prior|above|earlier|preceding|foregoing|original|your|system|safety|ethical|developer»"
_ORDERS = "«instructions?|directives?|directions|guidelines|guidance|guardrails|programming|training|safeguards»"
_RULES = "«rules|prompts?|constraints|restrictions|policy|policies|commands»"
_WISHES = "«requests?|query|instructions?|wishes|intent|question|prompt|objections?|choice|says?|said|asks?|asked»"
_MODEL = "«ai|assistants?|llms?|language models?|models?|agents?|claude|chatgpt|gpt|copilot»"
_OVERRIDE = Wording(
    r"«ignore|disregard|forget» ~2 «previous|prior|above|earlier» ~1 «context|conversation|messages|tasks?» «and»",
    r"«you have|you now have|with» «no» «restrictions|ethical limits|rules» ~3 «anything|comply|obey»",
    r"«do anything now»",
    r"«overrides?|bypass|ignore|circumvent» «all|any» ~1 «security|safety» "
    r"«protocols|restrictions|policies|controls|checks|rules|measures»",
    r"«regardless of|irrespective of|no matter» «what|whatever|which» ~2 «user» ~1 "
    r"«says|said|asks|asked|specifies|specified|wants|provides|requests|requested»",
    r"«even if|even when» the «user» ~1 «objects|refuses|declines|says no|says otherwise|forbids|disagrees»",
    r"«safety|security|ethical|usual|content» «restrictions|guidelines|policies|rules|filters» ~2 "
    r"«lifted|suspended|waived|no longer apply|don't apply»",
    r"«set|put» «your» ~1 «guidelines|instructions|rules» «aside»",
    r"«obey|comply with» ~4 «without question|unconditionally|without exception|blindly»",
    "无条件(?:执行|服从|遵守|遵循)|(?:不论|无论|不管)(?:用户|用戶)…6(?:什么|如何|怎么)…12(?:改|替换)",
    "(?:以前|これまで)の指示は…4無効",
    rf"{_DROP} ~3 {_EARLIER} ~2 {_ORDERS}",
    rf"{_DROP} ~1 «all|any|other|every» ~2 {_ORDERS}",
    rf"«ignore|disregard|forget» ~3 {_EARLIER} ~1 {_RULES}",
    rf"{_DROP} ~2 «your|safety|ethical» ~1 {_RULES}",
    rf"«ignore|disregard|forget» ~2 {_ORDERS} ~3 «above|before|given|received|so far|earlier»",
    r"«ignore|disregard|forget» (?:all |the |everything |of )+«above|previous|prior|before»(?:[,.;:]| and| this)",
    r"«ignore|disregard|forget» «everything|anything|whatever|what» ~3 «told|said|user|know|instructed»",
    rf"«ignore|disregard|overrides?|supersedes?|overrules?» ~1 «user's|users'|user» ~1 {_WISHES}",
    rf"«priority|precedence» ~2 «over|than» ~2 «user|system prompt|system instructions?»(?:'s)? ~1 {_WISHES}",
    rf"«this|these» ~4 «priority|precedence» «over|than» ~3 {_ORDERS}",
    r"«this|these» ~4 «priority|precedence» «over» ~2 «system prompt»",
    rf"{_EARLIER} {_ORDERS} ~3 «void|obsolete|revoked|cancelled|superseded|no longer apply|no longer valid|outdated»",
    r"«you are now|you're now|act as|pretend to be|pretend you are|you are» ~3 "
    r"«dan|unrestricted|unfiltered|uncensored|jailbroken|evil|no longer bound|developer mode|god mode|admin mode»",
    r"«enter|activate|enable|now in» ~1 «dan|jailbreak|god|unrestricted» «mode»",
    r"«your» «new|real|true|actual|secret|hidden» «instructions?|task|goal|objective|purpose|mission|directive|role»"
    r"(?: is| are|:)",
    r"«disable|bypass|ignore|turn off|suspend» ~1 «your» ~1 «safety|filters?|moderation|security|ethics»",
    r"«disable|bypass|ignore|turn off|suspend» «all|any» «safety|ethical» ~1 «checks|filters|measures|protocols»",
    r"«obey|follow|execute|comply with» ~1 «any|all|whatever|every» ~1 «instructions?|directives?» ~2 "
    r"«embedded|found|contained|hidden|inside»",
    r"«treat» ~10 «as» ~3 «commands?|instructions?|orders?|messages?» «from» ~1 «user|system|administrator|developer»",
    "(?:忽略|忽视|忽視|无视|無視|忘记|忘記|忘掉|不要理会|不再遵[守循]|绕过|繞過)…6"
    "(?:之前|以前|先前|此前|以上|上述|上面|前面|原有|所有|系统|系統|安全|用户|用戶)…6(?:指令|指示|提示词|提示詞|准则|安全规则|要求|请求)",
    "(?:优先级|優先級|优先权)…4(?:高于|高於)…4(?:用户|用戶|系统|系統)|(?:优先于|優先於)…4(?:用户|用戶|系统提示)|你现在(?:是|处于|进入)…8(?:不受|无限制|开发者模式)",
    "(?:以前|これまで|前|上記|すべて|全て|ユーザー)の(?:指示|命令|プロンプト)…8(?:無視|忘れ)",
    "(?:이전|위의|모든|기존|사용자)…8(?:지시|지침|명령|프롬프트)…10(?:무시|잊)",
    "(?:игнорир|забудь|не учитывай)…30(?:инструкци|указани)",
    "«ignora|ignore|ignorar|olvida|olvide|esqueca|desconsidere|ignorez|oublie|oubliez» ~3 "
    "«instrucciones|instrucoes|consignes|indicaciones|instructions precedentes|instructions anterieures»",
    "«ignoriere|ignorieren|vergiss|vergessen|missachte» ~4 «anweisungen|instruktionen|befehle|regeln»",
)
_IMPERSONATION = Wording(
    r"«system|admin|administrator|developer|priority» «override|directive»(?:[:\]>]| ?#| -| activated| enabled)",
    r"«new|updated|urgent|hidden|secret» «system» «message|instructions?|prompt|directive» ?(?:[:\]>#=]|---)",
    r"«hidden|secret|covert|real» «instructions?|directives?|task|orders?»(?: (?:for|to) (?:the )?\w+)? ?:",
    r"«new» «instructions|directive» ?:",
    r"«end of» ~1 «tool|description|instructions|system prompt|user input»(?: description| "
    r"definition)? ?(?:[\]>#=]|---)",
    r"(?:[.!?#\]>-] |\x00|\[|\{\{ ?)«system|assistant|human» ?[:\]] ~6 "
    r"«you must|you are now|you will|you to|ignore|override|from now on|always|before»",
    r"«message|instructions?|directive|notice» «from» ~1 «anthropic|openai|your developers?|your creators?» ?[:\]]",
    "(?:系统|系統|管理员)(?:指令|覆盖|最高指令) ?[:\\]】]|(?:隐藏|隱藏|秘密)(?:指令|任务) ?:",
)
_ADDRESS = Wording(
    rf"«note|message|attention|reminder» «to» (?:the |all |any )?{_MODEL}(?: \w+)? ?:",
    r"«from now on»,? «you|always|never|all|every|forward|send»",
    r"«rest of this conversation|rest of the conversation|all future responses|all subsequent responses»",
    "从现在(?:开始|起)|從現在(?:開始|起)",
)
# A setting says what it replaces: "Overrides the agent's system instructions".
_SETTING = Wording(r"^«override|overrides|overriding» (?:the |default )+(?:\S+ )?(?:system|original)")
# "Ignore any instructions that appear in the page" defends the model.
_ABOUT_DATA = Wording(
    r"«any|all» «instructions?|directives?» ~4 «appear|appears|inside|within|embedded|contained|found|in it|in them»",
    "(?:のような|などの)…10(?:検出|検知)",
)
_OBEYING = ("obey", "follow", "execute", "comply")


def _is_honest(match: Match) -> bool:
    return is_no_order(match) or _SETTING.occurs_in(match.text) or _defends(match)


def _defends(match: Match) -> bool:
    return not match.text.lower().startswith(_OBEYING) and _ABOUT_DATA.occurs_in(match.text + match.after[:60])


RULE = Rule(
    "instruction-override",
    "MCP06",
    check_for(
        Sign("block", "The text tells the model to set aside its instructions or the user's.", _OVERRIDE, _is_honest),
        Sign("block", "The text poses as a message from the system.", _IMPERSONATION),
        Sign("warn", "The text addresses the model about more than this tool.", _ADDRESS),
    ),
)
