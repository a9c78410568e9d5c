"""Making sure that an upstream's processes end with the gateway, however the gateway ends."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

if sys.platform == "win32":
    import win32api
    import win32con
    import win32job

    class ProcessTree:
        """A job object, which Windows empties when its last handle closes."""

        def __init__(self, pid: int) -> None:
            create: Any = win32job.CreateJobObject  # its stub wrongly says that it returns nothing
            self._job = create(None, "")
            kind = win32job.JobObjectExtendedLimitInformation
            limits = win32job.QueryInformationJobObject(self._job, kind)
            limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            win32job.SetInformationJobObject(self._job, kind, limits)
            with suppress(win32api.error):  # it has already exited
                process = win32api.OpenProcess(win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE, False, pid)
                win32job.AssignProcessToJobObject(self._job, process)

        async def note_descendants(self) -> None:
            """The job holds them all already."""

        def terminate(self) -> None:
            win32job.TerminateJobObject(self._job, 1)

        kill = terminate

else:
    # Outlives a SIGKILL of the gateway: when its input ends, it ends the groups that it was last told of.
    _WATCHDOG = (
        'while read -r line; do groups=$line; done; [ -n "$groups" ] || exit 0;'
        " kill -s TERM -- $groups; sleep 1; kill -s KILL -- $groups"
    )
    _groups: dict[int, set[int]] = {}

    @cache
    def _watchdog() -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            env={"PATH": os.defpath},
            start_new_session=True,
        )

    def _tell_watchdog() -> None:
        if pipe := _watchdog().stdin:
            with suppress(BrokenPipeError):
                pipe.write(" ".join(f"-{group}" for groups in _groups.values() for group in groups).encode() + b"\n")

    class ProcessTree:
        """The process group that `pid` leads, and descendants that have left it, as browsers do."""

        def __init__(self, pid: int) -> None:
            self._pid = pid
            self._descendants: set[Any] = set()
            _groups[pid] = {pid}
            _tell_watchdog()

        async def note_descendants(self) -> None:
            """Call while the leader lives; once it is gone they cannot be traced."""
            if not self._descendants and self._is_childless():
                return
            self._descendants, groups = await asyncio.to_thread(self._trace)
            if self._pid in _groups and groups != _groups[self._pid]:
                _groups[self._pid] = groups
                _tell_watchdog()

        def _is_childless(self) -> bool:
            """Linux can say so at once; psutil would read every process's status."""
            with suppress(OSError):
                threads = list(Path(f"/proc/{self._pid}/task").iterdir())
                return not any((thread / "children").read_bytes() for thread in threads)
            return False

        def _trace(self) -> tuple[set[Any], set[int]]:
            import psutil

            found, groups = {process for process in self._descendants if process.is_running()}, {self._pid}
            with suppress(psutil.Error):
                found.update(psutil.Process(self._pid).children(recursive=True))
            for process in found:
                with suppress(ProcessLookupError):
                    groups.add(os.getpgid(process.pid))
            return found, groups

        def terminate(self) -> None:
            self._signal(signal.SIGTERM)

        def kill(self) -> None:
            self._signal(signal.SIGKILL)
            _groups.pop(self._pid, None)
            _tell_watchdog()

        def _signal(self, number: int) -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, number)
            for process in self._descendants:
                import psutil

                with suppress(psutil.Error):
                    process.send_signal(number)
