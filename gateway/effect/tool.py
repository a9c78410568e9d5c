"""The effect of a tool and of its calls."""

from typing import Any

from gateway.effect.kinds import CallEffect, Effect


class ToolEffect:
    def __init__(self, definition: dict[str, Any], corrected: Effect | None = None) -> None:
        annotations = definition.get("annotations")
        reads = isinstance(annotations, dict) and annotations.get("readOnlyHint") is True
        self.effect: Effect = corrected or ("read" if reads else "destructive")
        self.reason = "its server marks it read-only" if reads else "nothing shows that it only reads"
        self.contradicted = False
        self.mixed = False

    def of_call(self, arguments: dict[str, Any]) -> CallEffect:
        return CallEffect(self.effect, self.reason, "delete" not in arguments.values())
