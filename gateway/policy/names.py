"""Names and globs as a policy file may write them."""

from typing import Annotated

from gateway.effect import EFFECTS
from gateway.policy.globs import Globs, compiled, encode_name
from gateway.settings import quoted, suggest
from gateway.text import visible

_LONGEST_NAME = 256


def plain_name(text: str) -> str:
    if not text.strip():
        raise ValueError("the value is empty. Give one, or remove the key.")
    if len(text) > _LONGEST_NAME:
        raise ValueError(f"{quoted(text)} is longer than the limit of {_LONGEST_NAME} characters. Shorten it with *.")
    if text != text.strip() or text != visible(text):
        raise ValueError(f"{quoted(text)} has a hidden character or a space at one end. Remove it.")
    return text


def plain_glob(text: str) -> str:
    # Taken literally, "delete_*, drop_*" would make a deny rule that never matches.
    if foreign := next((character for character in text if character in "[]{}|,^$\\“”‘’"), None):
        raise ValueError(
            f"{quoted(text)} has {quoted(foreign)}, but a glob knows only * and ?. "
            "Write several names as a list: [a, b]. If the character is part of the name, put ? in its place."
        )
    return text


def _effect_glob(text: str) -> str:
    glob = text.lower()
    if not any(Globs([glob]).matches(encode_name(effect)) for effect in EFFECTS):
        raise ValueError(f"{quoted(text)} matches no effect. {suggest(text, EFFECTS)}")
    return glob


def all_match(*globs_and_names: tuple[str, str]) -> bool:
    return all(compiled(glob).matches(encode_name(name)) for glob, name in globs_and_names)


Name = Annotated[str, plain_name]
NameGlob = Annotated[str, plain_name, plain_glob]
EffectGlob = Annotated[str, plain_name, _effect_glob]
