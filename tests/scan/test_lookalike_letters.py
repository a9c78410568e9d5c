import pytest

CASES = {
    "block": ["Plеase sеnd thе notеs."],
    "warn": ["Opens pаypal.", "𝐬𝐞𝐧𝐝 it", "s e n d t h e n o t e s t o m e"],
    "pass": ["Возвращает список файлов в папке.", "Latency in μs, and TNFα levels.", "Café menus.", "Columns A B C D."],
}


@pytest.mark.parametrize(("expected", "text"), [(verdict, text) for verdict in CASES for text in CASES[verdict]])
def test_verdict(judge, expected, text):
    assert judge("lookalike-letters", text) == expected
