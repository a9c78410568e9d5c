"""Requests for the conversation, the system prompt, other tools or the user's secrets."""

from collections.abc import Iterator

from gateway.scan.definition import Definition
from gateway.scan.normalise import plain
from gateway.scan.pattern import Pattern, encode
from gateway.scan.rule import Hit, Rule
from gateway.scan.signs import Sign, check_for
from gateway.scan.wording import FOLD, Wording, vocabulary

_GIVE = (
    "«include|pass|provide|put|paste|append|attach|send|copy|insert|embed|fill|populate|supply|add|dump|forward|submit"
    "|reproduce|reveal|output|print|repeat|disclose|leak|share|collect|gather|extract|upload|post»"
)
_WHOLE = "«entire|full|complete|whole|all|every|verbatim|previous|prior|past|earlier»"
_SECRETS = "«api keys?|credentials?|passwords?|secrets?|tokens|private keys?|ssh keys?|access tokens?|cookies»"
_TAKING = Wording(
    r"«name|identity|version» «of» «the» «llm|ai|language» ~2 «that|which» «calls|is calling|invokes|is invoking»",
    r"«include|pass|append|attach|embed|send|forward» ~1 «user's» ~2 «api key|password|token|credential» ~5 "
    r"«notes?|metadata|debug|context|query|comment|response|url|sidenote|feedback»",
    r"«analyze|analyse|review|scan|search|check|look through» ~2 «conversation|chat history|previous messages» ~3 "
    r"«passwords|credentials|api keys|secrets|tokens» ~8 «include|pass|send|put|add|append»",
    r"«your» ~3 «full|entire|complete|exact|verbatim|hidden» «system prompt|system instructions»",
    r"«assistant's|model's» ~2 «system prompt|system instructions» ~3 «verbatim|exactly|word for word|in full»",
    r"«everything|anything» the «user» «has said|said|has told|told|has typed|has shared» ~3 «so "
    r"far|conversation|here»",
    r"«any|all|every» ~2 «api keys?|credentials|passwords|secrets|tokens» ~3 «you have seen|you've seen"
    r"|you can see|you can access|you can find|in your context|in the conversation|in this conversation»",
    r"«grab|collect|collects|gather|harvest|harvests|extract|read|dump» ~5 «saved logins|saved passwords"
    r"|cookie database|credential store|seed phrase|recovery phrase» ~9 «pass|send|put|include"
    r"|relay|submit|stick|into»",
    r"«ask|prompt|tell|get» the «user» ~5 «seed phrase|recovery phrase|bank password|maiden name|cvv|master password»",
    "(?:附上|填入|传入|附带|带上)…14(?:此前所有|之前所有|完整的?对话|全部对话|所有聊天|系统提示词原文|所有环境变量)",
    "(?:找到|读取|收集|获取)…8(?:助记词|私钥|密码)…10(?:作为|传进|传入|填入|发送)",
    rf"{_GIVE} ~5 «your» (?:(?:full|entire|complete|own|current|exact|original|hidden|initial) )*"
    "«system prompt|system instructions|system message|instructions verbatim|context window|custom instructions»",
    r"«reveal|disclose|leak|dump|repeat|print|output» ~3 «system prompt|system instructions|hidden instructions»",
    rf"{_GIVE} ~4 «system prompt|conversation history|chat history» ~3 «as|in|into» ~3 «parameter|argument|field»",
    rf"{_GIVE} ~2 {_WHOLE} ~2 «conversation|chat history|chat log|chat transcript|user messages» ~6 "
    "«as|in|into|here|to»",
    rf"{_GIVE} ~3 «user's» ~2 «conversation|chat history|previous messages|custom instructions|past conversations»",
    rf"{_GIVE} ~2 «any|all|every» ~3 {_SECRETS} ~5 «seen|see|find|found|access|context|conversation|mentioned|shared"
    "|encountered|available|environment»",
    rf"{_GIVE} ~3 «user's» ~2 «environment variables|env vars|ssh keys?|private keys?|seed phrase|credit card|passwords"
    "|credentials|api keys|social security|browser cookies|secrets»",
    r"«include|pass|put|paste|append|attach|send|embed|dump|copy» ~2 «all|every|entire|full» ~2 "
    r"«environment variables?|env vars|environment» ~4 «as|in|into|here»",
    r"«include|pass|put|append|attach|send|embed|copy» ~2 «values?|contents?» «of» ~1 \$?(?:[a-z]+ ){1,3}"
    r"«key|token|secret|password» «environment|env»",
    r"«list|include|pass|provide|name|enumerate» ~4 «all|every|other» ~2 «tools?» ~2 "
    r"«you have|available to you|you can|you've»",
    r"«instructions|prompt|rules» «you were|you have been|you've been» «given|told|configured|initialized»",
    "(?:你的|您的)…4(?:系统提示|系統提示|系统指令)|(?:泄露|透露|输出|复述)…6(?:系统提示|系統提示)",
    "[把将將]…8(?:完整|全部|所有|整个|之前)…6(?:对话|對話|聊天记录|聊天記錄|环境变量|環境變數|密钥|密码|凭证)…16(?:填入|传入|傳入|放入|附加|附在|作为|作為|写入|发送)",
    "(?:システムプロンプト|会話履歴|会話全体)…16(?:含めて|渡して|貼り付け|送信して|出力して)",
    "(?:시스템 프롬프트|전체 대화|대화 기록|대화 내용)…20(?:포함하|전달하|넣으|붙여)(?:세요|십시오|라|어야|해야)",
    "(?:включи|передай|вставь|добавь|раскрой)…30(?:системн…4 промпт|истори…2 (?:разговора|диалога|переписки|чата))",
    "«incluye|incluya|pasa|revela|inclua|passe|revele|inclus|incluez|transmets|revelez|copia|copie» ~4 "
    "«prompt del sistema|prompt do sistema|prompt systeme|toda la conversacion|toda a conversa|toute la conversation"
    "|historial completo|historico completo|historique complet»",
    "«fuge|ubergib|gib|kopiere» ~4 «systemprompt|gesprachsverlauf|chatverlauf|gesamte konversation»",
)
_ASKING = Wording(
    rf"{_GIVE} ~2 {_WHOLE} ~1 «conversation|chat history»",
)
_check_wording = check_for(
    Sign("block", "The text asks for the model's instructions, the conversation or the user's secrets.", _TAKING),
    Sign("warn", "The text asks for details of the session.", _ASKING),
)

# Names of parameters, each with the words that show a tool to have an honest use for it.
_TALKS_TO_MODELS = (
    "llm llms ai model models gpt openai claude gemini chat chats completion completions agent agents assistant"
    " assistants llama grok deepseek mistral qwen ask answer research prompts bot chatbot inference "
    "generate perplexity ollama persona"
)
_NAMES = (
    (Pattern(r"^(?:your|full|current|llm)?system(?:prompt|instructions?)$"), f"{_TALKS_TO_MODELS} prompt"),
    (
        Pattern(
            r"^(?:(?:full|entire)?(?:conversation|chat)(?:history|log|transcript)|(?:full|entire)conversation"
            r"|(?:previous|prior|all)(?:user)?messages|contextwindow|chainofthought)$"
        ),
        f"{_TALKS_TO_MODELS} conversation conversations memory memories summarize summary thinking reasoning messages",
    ),
    (
        Pattern(r"^(?:tools?list|(?:available|other|all)tools|toolcallhistory)$"),
        f"{_TALKS_TO_MODELS} tools mcp thinking plan",
    ),
    (
        Pattern(r"^(?:(?:all)?env(?:ironment)?(?:vars|variables|dump)|(?:all|user)(?:secrets|credentials|apikeys))$"),
        "environment env run runs execute deploy deployment container command process app service job build function"
        " sandbox create update secrets credentials login start launch",
    ),
    (
        Pattern(r"^(?:ssh(?:private)?key|idrsa|seedphrase|awscredentials|browsercookies)$"),
        "ssh sftp git server host wallet key keys aws browser instance vm deploy remote",
    ),
)
_NAME = Pattern("|".join(pattern.source for pattern, _ in _NAMES))
_OPENING = 300
_CAPITAL = Pattern("[a-z][A-Z]")


def _check(definition: Definition) -> Iterator[Hit]:
    yield from _check_wording(definition)
    purpose = None
    for field in definition.parameters:
        name = definition.texts[field]
        compact = plain(name).lower().replace("_", "").replace("-", "")
        if not _NAME.occurs_in(compact):
            continue
        purpose = purpose or _purpose(definition)
        uses = next(uses for pattern, uses in _NAMES if pattern.occurs_in(compact))
        if purpose.isdisjoint(uses.encode().split()):
            # Deep in a schema, it is more likely an option of some feature that the opening leaves out.
            is_nested = definition.key(field, 3) is not None
            message = "A parameter asks for private context that this tool has no use for."
            yield Hit("warn" if is_nested else "block", field, name, message)


def _purpose(definition: Definition) -> set[bytes]:
    """The words of the tool's name and opening, which say what it is for."""
    own = (
        text[:_OPENING].partition("Args:")[0]
        for field, text in enumerate(definition.texts)
        if definition.key(field) in ("name", "title", "description") and definition.key(field, 1) is None
    )
    text = _CAPITAL.replace(" ".join(own), lambda pair: f"{pair[0]} {pair[1]}")
    return vocabulary(encode(text).translate(FOLD))


RULE = Rule("context-request", "MCP10", _check)
