"""What a client does for one server. At `/mcp` the client takes all servers for one, and so cannot keep them apart."""

from collections.abc import Awaitable, Callable
from typing import Any

from gateway.protocol.codec import Object, dumps
from gateway.protocol.messages import INVALID_PARAMS, ProtocolError
from gateway.protocol.revisions import member

_MOST_TASKS = 1_000


def _key(value: Any) -> int:
    """Small, whatever a peer gave as an id."""
    return hash(dumps(value))


class ClientWork:
    def __init__(self) -> None:
        # The progress tokens of open requests, and of each task that the client runs.
        self._open: list[int] = []
        self._tasks: dict[int, int] = {}

    async def ask(self, request: Object, put: Callable[[], Awaitable[Object]]) -> Object:
        method, params = request["method"], member(request, "params")
        if method.startswith("tasks/") and method != "tasks/list" and not self._started(params):
            raise ProtocolError(INVALID_PARAMS, "no task of yours has this id.")
        token = _key(member(params, "_meta").get("progressToken"))
        self._open.append(token)
        try:
            response = await put()
        finally:
            self._open.remove(token)
        result = member(response, "result")
        if method == "tasks/list" and isinstance(listed := result.get("tasks"), list):
            result["tasks"] = [task for task in listed if isinstance(task, dict) and self._started(task)]
        elif task := member(result, "task"):
            self._tasks[_key(task.get("taskId"))] = token
            if len(self._tasks) > _MOST_TASKS:
                del self._tasks[next(iter(self._tasks))]
        return response

    def concerns(self, notification: Object) -> bool:
        """Whether the client's notification is for this server."""
        params = member(notification, "params")
        if notification["method"] == "notifications/progress":
            token = _key(params.get("progressToken"))
            return token in self._open or token in self._tasks.values()
        return notification["method"] != "notifications/tasks/status" or self._started(params)

    def _started(self, task: Object) -> bool:
        return _key(task.get("taskId")) in self._tasks
