"""Turning a request away."""

from gateway.errors import GatepostError

Headers = list[tuple[bytes, bytes]]


class Refusal(GatepostError):
    def __init__(self, status: int, code: str, message: str, headers: Headers | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.headers = headers or []


class InvalidToken(Refusal):
    def __init__(self, message: str) -> None:
        super().__init__(401, "invalid_token", message)
