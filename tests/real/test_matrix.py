"""Any client works with any server, under the default policy, with the official SDKs on both ends."""

import json
from contextlib import ExitStack
from pathlib import Path

from tests.real.processes import call_isolated
from tests.real.routes import HERE, KINDS, assert_whole_visit, start_gateway, start_upstream, visit_every_pairing
from tests.support.third_party import npm_folder, run

TYPESCRIPT_UPSTREAMS = ["stdio-legacy", "http-modern"]
TYPESCRIPT_PAIRINGS = [(client, upstream) for client in ("http", "sse") for upstream in TYPESCRIPT_UPSTREAMS]


def test_every_pairing_of_transport_and_era(tmp_path, subtests):
    seen = call_isolated(visit_every_pairing, tmp_path)
    for upstream in KINDS:
        for client in KINDS:
            with subtests.test(client=client, upstream=upstream):
                assert_whole_visit(seen[upstream][client], client, tmp_path, f"{client}-to-{upstream}.txt")


def visit_from_typescript(folder, packages):
    folder, seen = Path(folder), []
    with ExitStack() as stack:
        upstreams = {kind: start_upstream(stack, kind, folder) for kind in TYPESCRIPT_UPSTREAMS}
        port, token = start_gateway(stack, folder, upstreams)
        for client, upstream in TYPESCRIPT_PAIRINGS:
            note = f"{client}-to-{upstream}.txt"
            (folder / note).touch()
            arguments = [client, f"http://127.0.0.1:{port}/servers/{upstream}", token, note]
            seen.append(json.loads(run("node", HERE / "sdk_client.cjs", packages, *arguments)))
    return seen


def test_typescript_client(tmp_path):
    visits = call_isolated(visit_from_typescript, tmp_path, npm_folder("servers"))
    for (client, upstream), seen in zip(TYPESCRIPT_PAIRINGS, visits, strict=True):
        assert_whole_visit(seen, f"{client}-legacy", tmp_path, f"{client}-to-{upstream}.txt")
