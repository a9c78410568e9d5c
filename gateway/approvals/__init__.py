"""Asking a person: the question, the queue of waiting calls, and timed grants."""

from gateway.approvals.question import Approver, Question
from gateway.approvals.queue import Claim, NotOpen, Queue, Request

__all__ = ["Approver", "Claim", "NotOpen", "Question", "Queue", "Request"]
