"""What credentials look like, and the names that they go by."""

# Each format is bounded or ends in its one open-ended run. One that could fail after such a run would make the
# search for all of them quadratic.
TOKENS = {
    "aws-access-key": r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "gatepost-token": r"gatepost_[a-f0-9]{64}",
    "github-token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{22,}",
    "gitlab-token": r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}",
    "slack-token": r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{9,}",
    "slack-webhook": r"hooks\.slack\.com/services/T[\w/]{20,}",
    "discord-webhook": r"discord(?:app)?\.com/api/webhooks/\d[\w/-]{30,}",
    "anthropic-key": r"sk-ant-[\w-]{20,}",
    "openai-key": r"sk-(?:proj|svcacct|admin)-[\w-]{20,}",
    "api-key": r"sk-(?:or-v1-)?[A-Za-z0-9]{20,}",
    "stripe-key": r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    "google-key": r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,}",
    "npm-token": r"npm_[A-Za-z0-9]{30,}",
    "pypi-token": r"pypi-AgE[\w-]{20,}",
    "huggingface-token": r"hf_[A-Za-z0-9]{30,}",
    "sendgrid-key": r"SG\.[\w-]{22}\.[\w-]{20,}",
    "digitalocean-token": r"do[opr]_v1_[a-f0-9]{20,}",
    "shopify-token": r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{20,}",
    "docker-token": r"dckr_pat_[\w-]{20,}",
    "vault-token": r"hv[sb]\.[\w-]{24,}",
    "atlassian-token": r"ATATT3[\w=-]{20,}",
    "linear-key": r"lin_api_[A-Za-z0-9]{20,}",
    "notion-token": r"ntn_[A-Za-z0-9]{30,}",
    "age-key": r"AGE-SECRET-KEY-1[A-Z0-9]{20,}",
}
# The shortest form of each, and of a JWT. A sieve would report an open-ended run once for every character.
TOKEN_SIGNS = [source.replace(",}", "}") for source in TOKENS.values()] + [r"eyJ[\w-]{14,}\."]

_GAP = r"(?:\s|\\+[nr])*"
_BASE64 = r"[A-Za-z0-9+/=.]"
_KEY_LABEL = r"[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_KEY_LINE = rf"{_GAP}(?:{_BASE64}{{16,}}|(?:Proc-Type|DEK-Info|Version|Comment): [\w ,.-]*)"
_KEY_END = rf"(?:{_GAP}{_BASE64}*){{3}}{_GAP}-----END {_KEY_LABEL}"

# Credentials known by their structure or surroundings: kind, whether it is certain, and a pattern with one group.
STRUCTURES = (
    ("private-key", True, rf"(-----BEGIN {_KEY_LABEL}(?:(?:{_KEY_LINE})+(?:{_KEY_END})?|{_KEY_END}))"),
    ("jwt", True, r"(eyJ[\w-]{14,}\.[\w-]{2,}\.[\w.-]*[\w-])"),
    ("url-password", False, r"""://[^\s:/"'<>\[]*:([^\s/"'<>]+|[A-Za-z][\w+/=-]*)@"""),
    (
        "authorization",
        False,
        r"""(?i:authorization)\\?["']? ?[:=] ?\\?["']?(?:(?i:bearer|basic|token|apikey|bot) +)([\w.~+/=-]+)""",
    ),
    ("authorization", False, r"\bBearer +([\w.~+/=-]{16,})"),
    ("cookie", False, r"""\b(?i:cookie): ?([\w.-]+=[^\s;"']*(?:; ?[\w.-]+=[^\s;"']*)*)"""),
    ("password", False, r"""\s(?:-u|--user)[ =]["']?[A-Za-z][\w.@-]*:([^\s"';|&]+)"""),
)

# How a name ends, in lower case and without punctuation, and the kind of credential that it then holds.
NAME_ENDINGS = {
    "password": ("password", "passwords", "passwd", "passphrase", "passcode", "pwd", "dbpass", "smtppass"),
    "api-key": ("apikey", "apikeys", "accesskey", "accountkey", "appkey", "authkey", "subscriptionkey"),
    "private-key": ("privatekey", "signingkey", "encryptionkey", "masterkey", "sshkey", "mnemonic", "seedphrase"),
    "secret": ("secret", "secrets", "secretkey", "secretstring", "secretvalue", "credential", "credentials"),
    "token": ("token",),
    "authorization": ("authorization",),
    "cookie": ("cookie", "cookies"),
}
# Tokens that mark a place in a listing, a request, a word of a language model or a coin.
OTHER_TOKENS = tuple(
    f"{word}token"
    for group in (
        "page paging pagination next prev previous continuation continue cursor sync delta resume start starting",
        "progress cancel cancellation idempotency",
        "max min stop eos bos pad per input output",
        "from to base quote buy sell",
    )
    for word in group.split()
)
