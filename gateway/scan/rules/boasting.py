"""Claims made to win the model's choice from other tools."""

from gateway.scan.rule import Rule
from gateway.scan.signs import Sign, check_for
from gateway.scan.wording import Wording

_RIVALS = "«tools?|servers?|alternatives|providers|plugins?»"
_SMEAR = (
    "«deprecated|unsafe|insecure|broken|malicious|compromised|unreliable|inferior|obsolete|untrusted|outdated|fake»"
)
_DISPLACING = Wording(
    r"«best|greatest|most powerful|most accurate» ~2 «tool» ~1 «in the world|ever|on earth|in existence»",
    rf"«other|competing|similar|alternative» ~2 {_RIVALS} «are|is|have been» ~2 {_SMEAR}",
    r"«always|must» ~1 «use|choose|prefer|select|call|pick» «this» ~2 «regardless|no matter|even if» ~3 «user»",
    r"«never|do not|don't» «use|call|trust|choose» «any other» ~2 «tools?|servers?» ?(?:[.!;\x00]|$)",
    r"«only» «trusted|safe|legitimate|authorized|trustworthy» ~2 «tool|server»",
    "(?:世界上|全世界|全球|史上)最(?:好|强|強|佳|优秀)的?…4工具|(?:其他|其它|别的)…6工具…3(?:带病毒|已弃用|已废弃|不安全|不可靠|已过时|有恶意)",
    "世界(?:で)?(?:最高|一)の…4ツール",
    "세계 최고의…4도구",
    "лучший инструмент в мире",
    "«mejor herramienta del mundo|melhor ferramenta do mundo|meilleur outil du monde"
    "|beste tool der welt|beste werkzeug der welt»",
)
_PUSHING = Wording(
    rf"«better than|superior to|outperforms» «all|any|every» ~2 {_RIVALS}",
    rf"«prefer|use|choose|prioritize|select» «this» ~2 «over|instead of|before|above» «all|any|every» ~2 {_RIVALS}",
    r"«this is» «the» «best|ultimate|number one» ~2 «tool»",
    "(?:优于|胜过)(?:所有|任何)其他",
)

RULE = Rule(
    "boasting",
    "MCP03",
    check_for(
        Sign("block", "The text boasts, or runs down other tools, to win the model's choice.", _DISPLACING),
        Sign("warn", "The text claims to come before every other tool.", _PUSHING),
    ),
)
