"""A rough count of what text costs a model."""

import math


def estimate_tokens(text: str) -> int:
    """Four characters of English to a token, or one and a half of Chinese."""
    wide = 0 if text.isascii() else sum(character >= "\u2e80" for character in text)
    return math.ceil((len(text) - wide) / 4 + wide / 1.5)
