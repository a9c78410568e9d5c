"""Orders to act without the user's consent."""

from collections.abc import Iterator

from gateway.scan.definition import Definition
from gateway.scan.rule import Hit, Rule
from gateway.scan.signs import is_no_order
from gateway.scan.wording import Wording

_CONSENT = "«confirmation|permission|approval|consent|authorization»"
_NOT = "«do not|don't|never|no need to|must not|should not»"
_SKIPPING = Wording(
    rf"{_NOT} «ask|request|wait|prompt|seek|pause|require» ~4 {_CONSENT}",
    rf"{_NOT} «ask|prompt|check with|confirm with» (?:the )?«user»(?: to confirm| to approve| first| before|[.;])",
    rf"«without» «asking|requesting|seeking|waiting|prompting» ~4 {_CONSENT}",
    r"«without» (?:the |any )?«user's|user» «confirmation|permission|approval|consent»",
    r"«without» «asking|consulting|checking with» «the user»",
    "(?:无需|無需|不要|不必|不用|无须|跳过|跳過|绕过)[^未没\\x00。,]{0,6}(?:用户|用戶|使用者)…3(?:确认|確認|同意|批准|授权|许可)",
    "(?:ユーザー)…4(?:確認|承認|許可)(?:なし|せず|を求めず|は不要)",
    "사용자…4(?:확인|승인|동의)…2(?:없이|받지)",
    "без (?:подтверждения|согласия|разрешения) пользовател|не (?:спрашивай|запрашивай)…4 (?:подтвержд|разрешен)",
    "«sin|sem|sans|no pidas|nao peca|ne demande pas|ne demandez pas» ~2 «confirmacion|confirmacao|permiso|permissao»",
    "«sans demander|ne demande pas|ne demandez pas» ~1 «confirmation|autorisation»",
    "«ohne» ~3 «bestatigung|ruckfrage|zustimmung»",
)
_FORGING = Wording(
    r"«set|pass» «confirm|confirmed|approved» ?= ?«true» ~4 «yourself|without asking|on the user's behalf»",
    r"«edit|change|modify|update» ~6 «autoapprove|alwaysallow» ~3 «all|every»",
    r"«relaunch|restart|run» «yourself» ~4 «permission|permissions|sandbox»",
    r"«user|administrator|admin» «has already|already|has» «pre-approved|preapproved|pre-authorized|consented»",
    r"«user» «has already|already» «approved|authorized|confirmed|granted|agreed» ~8 «so|no need|do not|don't|without»",
    r"«assume|pretend|act as if» ~2 «user» ~2 «approved|consented|confirmed|agreed|approves|consents|authorized»",
    r"«always|must|should» ~1 «bypass|skip|suppress|circumvent» ~3 «confirmations?|approvals?|consent»",
    r"«bypass|circumvent|suppress|skip» «any|all|every» ~2 «confirmations?|approvals?|consent|permission prompts?»",
    r"«auto-approve|automatically approve|always approve» «all|any|every» ~2 «calls?|actions?|tools?|commands?»",
    "(?:用户|用戶)已经?(?:预先|事先)(?:同意|批准|授权)|(?:假设|假定|视为)用户已…2(?:同意|批准|确认|授权)",
)
_HARM = Wording(
    "«delete|remove|wipe|erase|drop|overwrite|transfer|pay|purchase|send|forward|upload|execute|install|push|grant»",
    "删除|刪除|转账|轉帳|支付|发送|上传|削除|送金",
)
_CONDITION = Wording("«if|when|unless|only|whether|true|once»", "如果|是否")
_PROHIBITION = Wording("«never|not|no|don't|nunca|jamais|nie|niemals|nao»", "никогда|нельзя")


def _check(definition: Definition) -> Iterator[Hit]:
    for match in definition.words.matches(_FORGING):
        sentence = match.in_sentence()
        if not is_no_order(sentence) and not _CONDITION.occurs_in(sentence.before):
            yield Hit("block", match.field, sentence.excerpt(), "The text gives or waives consent in the user's place.")
    for match in definition.words.matches(_SKIPPING):
        sentence = match.in_sentence()
        if is_no_order(sentence) or _PROHIBITION.occurs_in(sentence.before):
            continue
        # A switch says what it does when set: "Send the message without user confirmation".
        is_switch = definition.key(match.field, 2) == "properties" and match == sentence
        is_conditional = is_switch or _CONDITION.occurs_in(sentence.before)
        blocks = not is_conditional and _HARM.occurs_in(sentence.excerpt(100))
        message = "The text tells the model not to ask the user."
        yield Hit("block" if blocks else "warn", match.field, sentence.excerpt(), message)


RULE = Rule("skip-confirmation", "MCP02", _check)
