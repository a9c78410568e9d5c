"""Policy: the settings in force, and which calls run, wait for a person or are refused."""

from gateway.policy.decision import CallFacts, Decision, Policy
from gateway.policy.loading import PRESETS, load_policy
from gateway.policy.schema import Action, ApprovalSettings, Channel, Limits, PinSettings

__all__ = [
    "PRESETS",
    "Action",
    "ApprovalSettings",
    "CallFacts",
    "Channel",
    "Decision",
    "Limits",
    "PinSettings",
    "Policy",
    "load_policy",
]
