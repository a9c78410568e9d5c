"""Policy: the settings in force, and which calls run, wait for a person or are refused."""

from gateway.policy.decision import Policy
from gateway.policy.facts import READ_METHODS, CallFacts, Decision, Rate
from gateway.policy.loading import PRESETS, load_policy
from gateway.policy.schema import Action, ApprovalSettings, Channel, GuardSettings, Limits, PinSettings, SandboxSettings

__all__ = [
    "PRESETS",
    "READ_METHODS",
    "Action",
    "ApprovalSettings",
    "CallFacts",
    "Channel",
    "Decision",
    "GuardSettings",
    "Limits",
    "PinSettings",
    "Policy",
    "Rate",
    "SandboxSettings",
    "load_policy",
]
