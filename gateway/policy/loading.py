"""Finding a policy and merging it with those that it extends."""

import os
from pathlib import Path

from msgspec import structs

from gateway.errors import GatepostError
from gateway.policy.decision import Policy
from gateway.policy.schema import PolicyFile
from gateway.settings import Document, suggest
from gateway.text import visible

PRESETS = ("default", "strict", "monitor")

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel has the presets inside the package; a checkout, editable installs included, has them beside it.
_PRESET_FOLDER = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "policies"
_PRESET_FILES = {name: _PRESET_FOLDER / f"{name}.yaml" for name in PRESETS}
_PRESET_NAMES = {path: name for name, path in _PRESET_FILES.items()}


def load_policy(name_or_path: str) -> Policy:
    """Load a preset or a file. Raises `GatepostError` with the file, the line and the cause."""
    chain = _read_chain(name_or_path)
    labels = _labels([document.path for document in chain])
    settings = chain.pop().build(PolicyFile)
    call_origins = dict.fromkeys(structs.asdict(settings.calls), "default")
    for document in reversed(chain):
        parent = settings
        settings = _extend(parent, document)
        is_strict = document.path == _PRESET_FILES["strict"]
        for key, action in structs.asdict(settings.calls).items():
            if is_strict or action != getattr(parent.calls, key):
                call_origins[key] = labels[document.path]
        if settings.approvals.grants and "strict" in call_origins.values():
            raise document.locate("approvals").error(
                "approvals.grants: strict asks each time, so it has no grants. Extend default, or add an allow rule."
            )
    return Policy(settings, labels, call_origins)


def _extend(parent: PolicyFile, document: Document) -> PolicyFile:
    """Settings replace the parent's; lists of entries come before the parent's."""
    bare = structs.replace(
        parent,
        rules=(),
        servers=(),
        rates=(),
        visibility=(),
        overrides=(),
        guards=structs.replace(parent.guards, off=()),
        scanner=structs.replace(parent.scanner, mute=()),
    )
    child = document.build(PolicyFile, base=bare)
    return structs.replace(
        child,
        rules=child.rules + parent.rules,
        servers=child.servers + parent.servers,
        rates=child.rates + parent.rates,
        visibility=child.visibility + parent.visibility,
        overrides=child.overrides + parent.overrides,
        profiles=parent.profiles | child.profiles,
        guards=structs.replace(child.guards, off=child.guards.off + parent.guards.off),
        scanner=structs.replace(child.scanner, mute=child.scanner.mute + parent.scanner.mute),
    )


def _read_chain(name_or_path: str) -> list[Document]:
    """The policy and its ancestors, ending with the default preset."""
    chain = [Document(_find(name_or_path, Path()))]
    real_paths = [chain[0].path.resolve()]
    while (child := chain[-1]).path != _PRESET_FILES["default"]:
        extends = child.get("extends", str)
        try:
            path = _find("default" if extends is None else extends, child.path.parent)
        except GatepostError as error:
            raise child.locate("extends").error(f"extends: {error}") from error
        if path.resolve() in real_paths:
            circle = visible(" -> ".join(file.name for file in [*real_paths, path]))
            raise child.locate("extends").error(f"extends goes in a circle: {circle}. End it with a preset.")
        chain.append(Document(path))
        real_paths.append(path.resolve())
    return chain


def _find(name_or_path: str, folder: Path) -> Path:
    if preset := _PRESET_FILES.get(name_or_path.lower()):
        return preset
    path = (folder / os.path.expanduser(name_or_path)).absolute()
    if not os.path.isfile(path):
        raise GatepostError(
            f'The policy "{visible(name_or_path)}" is no preset, and there is no file at {visible(str(path))}. '
            f"Correct the path or name a preset. {suggest(name_or_path, PRESETS)}"
        )
    return _PRESET_FILES.get(_PRESET_NAMES.get(path.resolve(), ""), path)


def _labels(paths: list[Path]) -> dict[Path, str]:
    """Short names for the log: a preset's name, else the file's, else, where that is taken, the whole path."""
    labels: dict[Path, str] = {}
    taken = set(PRESETS)
    for path in paths:
        labels[path] = _PRESET_NAMES.get(path) or visible(str(path.resolve()) if path.name in taken else path.name)
        taken.add(path.name)
    return labels
