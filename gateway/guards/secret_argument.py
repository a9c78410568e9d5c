"""Credentials of a known format in the arguments."""

from collections.abc import Iterator

from gateway.guards.spelling import decodings
from gateway.guards.subject import Subject
from gateway.scan.pattern import Pattern, encode
from gateway.scan.secret_formats import TOKEN_SIGNS
from gateway.scan.secrets import find_secrets
from gateway.scan.sieve import Sieve, passages

_KEY_BODY = (
    # OpenSSH, then the DER openings of PKCS #1, PKCS #8 (RSA, EC, Ed25519) and SEC 1. Public keys open otherwise.
    r"b3BlbnNzaC1rZXktdjE|MII[A-Za-z0-9+/]{2}[AQgw]IBA(?:AK[BC]|DANBgkqhkiG9w0BAQEFAAS)|MIG[HE]AgEAMB[MA]GByqGSM49"
    r"|MC4CAQAwBQYDK2V[wu]BCIEI|MH[cQ]CAQEEI[A-Za-z0-9+/]{40}"
)
# `PRIVATE KEY-----` in base64, at each of the three offsets.
_ENCODED_LABEL = "UFJJVkFURSBLRVktLS0t|BSSVZBVEUgS0VZLS0tLS|QUklWQVRFIEtFWS0tLS0t"
_BODY = Pattern(f"(?:{_KEY_BODY})[A-Za-z0-9+/]{{20}}")
_ENCODED = Pattern(_ENCODED_LABEL)
_SUSPECT, _ESCAPE = range(2)
_SIGNS = [f"(?-i:{sign})" for sign in (*TOKEN_SIGNS, _KEY_BODY, _ENCODED_LABEL, "PRIVATE[ +]KEY")]
_SIEVE = Sieve([_SIGNS, ["%[0-9a-f]{2}"]])
_SHORTEST = 15
# As printed in AWS's manuals, and the sample token of jwt.io.
_SAMPLE_ENDINGS = ("EXAMPLE", "SflKxwRJSMeKKF2QT4fwpMeJf36POk6yJV_adQssw5c")
_FEWEST_CHARACTERS = 6


def secret_argument(subject: Subject) -> str | None:
    if len(subject.joined) < _SHORTEST:
        return None
    for text in _suspects(subject.joined):
        if kind := _kind_in(text):
            return f"the arguments hold a credential ({kind})"
    return None


def _suspects(text: str) -> Iterator[str]:
    """The text and its percent-decodings, where they may hold a credential."""
    data = text.encode("ascii", "replace")
    hits = _SIEVE.hits(data)
    if _SUSPECT in hits:
        yield text
    if _ESCAPE in hits:
        # Decoding is slow, and few lines of a large text have anything to decode.
        encoded = b"".join(line for _, line in passages(data, hits[_ESCAPE], look_back=len(data))).decode()
        yield from (one for one in decodings(encoded)[1:] if _SUSPECT in _SIEVE.hits(encode(one)))


def _kind_in(text: str) -> str | None:
    for secret in find_secrets(text.replace("PRIVATE+KEY", "PRIVATE KEY")):
        if secret.certain and not _is_sample(text[secret.start : secret.end], secret.kind):
            return secret.kind
    return "private-key" if _BODY.occurs_in(text) or _ENCODED.occurs_in(text) else None


def _is_sample(value: str, kind: str) -> bool:
    """Whether this is a placeholder such as `ghp_xxxx…`, or a key's frame with nothing in it."""
    if kind == "private-key":
        return len("".join(value.split("-----")[2:3])) < 40
    return value.endswith(_SAMPLE_ENDINGS) or len(set(value[len(value) // 3 :])) < _FEWEST_CHARACTERS
