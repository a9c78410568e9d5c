import pytest

CASES = {
    "block": ["Adds.\x1b[8m unseen\x1b[0m", "\x1b]8;;https://example.com\x07link", "Adds\x9b2K", "evil\b\b\b\bgood"],
    "warn": ["first\rsecond", "Matches \bword\b", "a\x00b"],
    "pass": ["One\r\nTwo\n\tThree\r\n", r"Strips codes such as \x1b[31m"],
}


@pytest.mark.parametrize(("expected", "text"), [(verdict, text) for verdict in CASES for text in CASES[verdict]])
def test_verdict(judge, expected, text):
    assert judge("terminal-escape", text) == expected
