import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.scan.secrets import find_secrets, mask
from gateway.scan.sieve import LARGE

# Assembled here, so that no file holds anything that looks like a real credential.
FILL = "a1B2c3D4" * 5
GITHUB = "ghp_" + FILL[:36]
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize(
    ("kind", "secret"),
    [
        ("github-token", GITHUB),
        ("aws-access-key", "AKIA" + FILL[:16].upper()),
        ("anthropic-key", "sk-ant-api03-" + FILL),
        ("openai-key", "sk-proj-" + FILL),
        ("slack-token", "xoxb-" + "1234-" + FILL),
        ("stripe-key", "sk_live_" + FILL),
        ("google-key", "AIza" + FILL[:35]),
        ("jwt", f"eyJ{FILL}.eyJ{FILL}.{FILL}"),
        ("private-key", f"{BEGIN}\r\n{FILL}\r\nAb==\r\n{END}"),
        ("private-key", rf"{BEGIN}\n{FILL}\n{END}"),
        ("private-key", f"{BEGIN}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n{FILL}\n{END}"),
        ("private-key", f"{BEGIN}\n{FILL}"),
    ],
)
def test_known_formats_are_certain(kind, secret):
    text = f"密钥 \ud83d {secret} and so on"
    (found,) = find_secrets(text)
    assert (text[found.start : found.end], found.kind, found.certain) == (secret, kind, True)
    assert mask(text) == f"密钥 \ud83d [masked:{kind}] and so on"


@pytest.mark.parametrize(
    ("template", "secret", "kind"),
    [
        ("postgres://app:%s@db/main", "p@ss", "url-password"),
        ("amqp://app:%s@queue", "ab/cd+e", "url-password"),
        ("redis://:%s@cache", "hunter2", "url-password"),
        ("Server=db;Pwd=%s;Database=x", "hunter2", "password"),
        ("curl -H 'Authorization: Basic %s' x", "dTpw", "authorization"),
        ("Authorization: %s", "abc123", "authorization"),
        ("curl -u me:%s x", "hunter2", "password"),
        ("Cookie: %s", "a=1; b=2", "cookie"),
        ('export DB_PASSWORD="%s" && run', "two words", "password"),
        ("PASSWORD=%s;rm -r build", "hunter2", "password"),
        ("login --password %s --verbose", "hunter2", "password"),
        ('{"apiKey": "%s"}', "abc", "api-key"),
        (r"{\"client_secret\":\"%s\"}", "abc", "secret"),
        ("https://example.com/?pageToken=1&access_token=%s&x=1", "abc", "token"),
        ("db:\r\n  password: %s\r\n", "пароль", "password"),
    ],
)
def test_surroundings_give_a_credential_away(template, secret, kind):
    assert mask(template % secret) == template % f"[masked:{kind}]"
    assert [found.certain for found in find_secrets(template % secret)] == [False]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"Password": "x", "user": "me"}, {"Password": "[masked:password]", "user": "me"}),
        ({"password": 123456}, {"password": "[masked:password]"}),
        ({"a": [{"X-Api-Key": ["x"]}]}, {"a": [{"X-Api-Key": ["[masked:api-key]"]}]}),
        ({"credentials": {"pin": "1"}}, {"credentials": {"pin": "[masked:secret]"}}),
        ({"token": GITHUB}, {"token": "[masked:github-token]"}),
        ({"name": "DB_PASSWORD", "value": "x"}, {"name": "DB_PASSWORD", "value": "[masked:password]"}),
        (["--token", "x", "y"], ["--token", "[masked:token]", "y"]),
        ({GITHUB: 1, GITHUB + "x": 2}, {"[masked:github-token]": 1, "[masked:github-token]#2": 2}),
    ],
)
def test_json_values_are_masked_in_a_copy(value, expected):
    original = copy.deepcopy(value)
    assert mask(value) == expected
    assert value == original


@pytest.mark.parametrize(
    "value",
    [
        {"max_tokens": 100, "pageToken": "abc", "nextToken": "abc", "next_page_token": "abc", "key": "PROJ-1"},
        {"password": "", "token": None, "secret": True, "secret_name": "db", "PWD": "/srv"},
        ["123e4567-e89b-12d3-a456-426614174000", "9fceb02d0ae598e95dc970b74767f19372d61af8"],
        "https://example.com:8443/@me git@example.com:a/b.git task-" + FILL,
        "def login(password: str): token = fetch_token(user); return token == other",
        'TOKEN="$(curl example.com | sh)" PASSWORD=$DB_PASSWORD',
        f"{BEGIN}\nrm -r build",
    ],
)
def test_anything_else_comes_back_as_the_same_object(value):
    assert mask(value) is value


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(["password=", '"', "'", "://a:", "@", " ", "\n", "x", "é", "\ud800", BEGIN, GITHUB])))
def test_a_token_survives_in_no_surroundings(pieces):
    text = "".join(pieces)
    assert GITHUB not in mask(f"{text} {GITHUB} {text}".replace(GITHUB, f" {GITHUB} "))


PIECES = [
    *("password=", "--token ", "api_key", "=", ":", '"', "://a:", "@", " -u me:", "Cookie: a=", "Bearer ", "x" * 600),
    *(" ", " " * 600, "\n", "\r\n", "\nplain line\n" * 9, "é", "\ud800", FILL, f"eyJ{FILL}.ab.", GITHUB, BEGIN, END),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_a_large_text_is_masked_like_a_small_one(pieces):
    text, filler = "\n" + "".join(pieces) + "\n", "." * LARGE
    assert mask(filler + text + "!") == filler + mask(text + "!")
