"""Under the default policy, the official clients get from real servers what they would get without the wrapper."""

import json

import pytest

from tests.real import servers
from tests.real.visits import direct, make, wrapped

ALL = [servers.filesystem, servers.everything, servers.memory, servers.git, servers.time, servers.notes]
PAIRS = [
    *((client, server) for client in ("1.x", "2.x-handshake") for server in ALL),
    *(("2.x-stateless", server) for server in (servers.git, servers.time, servers.notes_with_listening)),
]


def renamed(seen, old, new):
    return json.loads(json.dumps(seen).replace(old, new))


@pytest.mark.parametrize(("client", "set_up"), PAIRS)
def test_same_answers_and_only_changes_are_confirmed(client, set_up, tmp_path):
    alone, guarded = (set_up(servers.project(tmp_path / name)) for name in ("folder-a", "folder-b"))
    expected, seen = make(client, direct(alone), wrapped(guarded, options=["--name", "real"]))
    expected = renamed(expected, "folder-a", "folder-b")

    # The wrapper announces a change of these lists itself, after a review.
    for kind in {"tools", "prompts"} & set(expected["greeting"]["capabilities"]):
        expected["greeting"]["capabilities"][kind]["listChanged"] = True
    assert seen["greeting"] == expected["greeting"]
    assert ("supportedVersions" in seen["greeting"]) == (client == "2.x-stateless")

    for step, without, through in zip(guarded.steps, expected["steps"], seen["steps"], strict=True):
        assert step.expect in json.dumps(without["result"], ensure_ascii=False), step
        assert len(through["confirmations"]) == step.confirmed, (step, through)
        for asked, shown in zip(without["questions"], through["questions"], strict=True):
            assert shown["message"].endswith(asked["message"])
            assert "real" in shown["message"].removesuffix(asked["message"])
            shown["message"] = asked["message"]
        assert through | {"confirmations": []} == without, step


@pytest.mark.parametrize("order", [1, -1], ids=["plain-client-first", "capable-client-first"])
def test_listing_that_varies_with_the_client_is_never_withheld(order, tmp_path):
    server = servers.everything(servers.project(tmp_path / "project"))
    listing, counts = server.steps[:1], []
    for capabilities in [[], ["elicitation", "sampling", "roots"]][::order]:
        visits = (route(server, listing, capabilities=capabilities) for route in (direct, wrapped))
        expected, seen = make("2.x-handshake", *visits)
        assert seen["steps"] == expected["steps"]
        counts.append(len(seen["steps"][0]["result"]["tools"]))
    fewer, more = counts[::order]
    assert fewer < more
