from contextlib import closing
from pathlib import Path

import pytest

from gateway.errors import GatepostError
from gateway.pins import hashing, identify, read_lock_file, review
from gateway.pins.lockfile import lock_text
from gateway.store import open_store


def script(folder, name=None):
    return identify(name, command=["python", "server.py"], cwd=Path(folder))


async def export(bench, name=None):
    await bench.causes(bench.tool(), server=script("/first/machine", name))
    path = bench.home / "gatepost.lock"
    path.write_text(lock_text(await review.list_pins(bench.store)))
    return path


@pytest.mark.parametrize("name", [None, "notes"])
async def test_a_lock_file_decides_alone_and_on_any_machine(bench, name):
    path = await export(bench, name)
    assert "machine" not in path.read_text()
    wrapper = bench.book(server=script("/ci", name), locked=read_lock_file(path))
    for _ in range(2):
        listed, other = await wrapper.admit("tool", [bench.tool(), bench.tool("other")])
    assert (listed.withheld, listed.reviewed, other.withheld) == (None, True, "the lock file does not list it")
    assert [event[0] for event in await bench.events()] == ["pinned", "withheld"]
    assert all(await bench.causes(bench.tool(), locked=read_lock_file(path)))


@pytest.mark.parametrize("name", [None, "notes"])
@pytest.mark.sqlite_only
async def test_an_import_is_the_baseline_on_another_machine(bench, tmp_path, name):
    lock = read_lock_file(await export(bench, name))
    with closing(open_store(tmp_path)) as store:
        there = type(bench)(store, tmp_path)
        assert [await review.import_lock(store, there.audit, lock, there.reviewer) for _ in range(2)] == [1, 0]
        served, extra = await there.causes(bench.tool(), bench.tool("extra"), server=script("/second", name))
        assert served is None
        assert extra
        assert lock_text(await review.list_pins(store)) == (bench.home / "gatepost.lock").read_text()


async def test_a_file_saved_on_windows_under_an_older_scheme_is_read(bench, monkeypatch):
    path = await export(bench)
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    monkeypatch.setitem(hashing.SCHEMES, 2, lambda definition: hashing.SCHEMES[1](definition)[::-1])
    assert await bench.causes(bench.tool(), server=script("/ci"), locked=read_lock_file(path)) == [None]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Adds two", "Adds three", "does not match its hash"),
        ('"scheme": 1', '"scheme": 9', "Upgrade"),
        ('"kind": "tool"', '"kind": "tool", "efect": "read"', "unknown key"),
        ('"servers": [', '"servers": [1,', 'no valid "name"'),
        ('"servers"', "<<<<<<<", "line 4"),
    ],
)
async def test_an_edited_file_is_an_error(bench, old, new, message):
    path = await export(bench)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(GatepostError, match=message):
        read_lock_file(path)
