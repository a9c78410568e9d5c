"""Whether a tool, and one call of it, reads, writes or destroys."""

from gateway.effect.kinds import EFFECTS, CallEffect, Effect
from gateway.effect.tool import ToolEffect

__all__ = ["EFFECTS", "CallEffect", "Effect", "ToolEffect"]
