"""What every driver offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from gateway.errors import GatepostError

T = TypeVar("T")


class StoreError(GatepostError):
    """The store is locked, full, corrupt or out of reach."""


class Rows(Protocol):
    @property
    def rowcount(self) -> int: ...
    def fetchone(self) -> Any: ...
    def fetchall(self) -> list[Any]: ...
    def __iter__(self) -> Iterator[Any]: ...


class Transaction(Protocol):
    def execute(self, sql: str, parameters: Sequence[Any] = ..., /) -> Rows:
        """Run one statement with `?` placeholders. Rows are tuples."""


class Store(ABC):
    """`work` may run on another thread and may be run again, so it touches nothing but its transaction."""

    @abstractmethod
    async def read(self, work: Callable[[Transaction], T]) -> T:
        """Run a quick query."""

    @abstractmethod
    async def browse(self, work: Callable[[Transaction], T]) -> T:
        """Run long queries on one snapshot, without holding up calls."""

    @abstractmethod
    async def write(self, work: Callable[[Transaction], T], *, durable: bool = False) -> T:
        """Run `work` under the store's one write lock, and commit. `durable` also syncs to disk."""

    @abstractmethod
    def at_length(self, work: Callable[[Transaction], T], *, writing: bool) -> T:
        """Like `browse` or `write`, but on this thread and with no deadline, so that two stores can be open at once."""

    @abstractmethod
    def close(self) -> None: ...

    async def revision(self, topic: str) -> int:
        """A number that grows whenever any process announces a change to `topic`."""
        row = await self.read(
            lambda tx: tx.execute("SELECT number FROM revisions WHERE topic = ?", (topic,)).fetchone()
        )
        return int(row[0]) if row else 0


def announce(tx: Transaction, topic: str) -> None:
    tx.execute(
        "INSERT INTO revisions (topic, number) VALUES (?, 1)"
        " ON CONFLICT (topic) DO UPDATE SET number = revisions.number + 1",
        (topic,),
    )
