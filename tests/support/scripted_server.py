"""A stdio server that does what a JSON script says, and writes all that it receives to a journal.

The script is read again for every message, so a test can change the server under a running wrapper.
A call's `arguments.do` picks a misbehaviour.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

SCRIPT = Path(sys.argv[1])
JOURNAL = SCRIPT.with_suffix(".journal")
PREFIX = "io.modelcontextprotocol/"
NO_RESOURCES = {"resources/list": {"resources": []}, "resources/templates/list": {"resourceTemplates": []}}
answers = {}
listeners = []
output = threading.Lock()
capabilities = {}


def script():
    return json.loads(SCRIPT.read_text())


def journal(entry):
    descriptor = os.open(JOURNAL, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(descriptor, entry.rstrip(b"\n") + b"\n")
    os.close(descriptor)


def write(text):
    with output:
        sys.stdout.buffer.write(text.encode(errors="surrogateescape") + b"\n")
        sys.stdout.buffer.flush()


def send(**message):
    write(json.dumps({"jsonrpc": "2.0", **message}))


def reply(request, result):
    send(id=request["id"], result={"resultType": "complete", **result} if script().get("modern") else result)


def text(words):
    return {"content": [{"type": "text", "text": words}]}


def ask(request, arguments):
    question_id = arguments.get("id", f"q{request['id']}")
    answers[question_id] = lambda response: reply(request, text(json.dumps(response)))
    send(id=question_id, method=arguments["asks"], params=arguments.get("params", {}))


def call(request):
    params = request["params"]
    arguments = params.get("arguments") or {}
    for message in json.loads(arguments.get("emit", "[]")) + script().get("emit", []):
        send(**message)
    match arguments.get("do"):
        case "crash":
            os._exit(3)
        case "hang":
            return
        case "raw":
            padding = "x" * arguments.get("pad", 0)
            write(arguments["line"].replace("$ID", json.dumps(request["id"])).replace("$PAD", padding))
        case "result":
            reply(request, arguments["result"])
        case "canned" if "canned_error" in script():
            send(id=request["id"], error=script()["canned_error"])
        case "canned":
            reply(request, script()["canned"])
        case "ask":
            ask(request, arguments)
        case "round" if "inputResponses" not in params:
            reply(request, {"resultType": "input_required", **arguments["round"]})
        case "environment":
            reply(request, text(json.dumps(dict(os.environ))))
        case "announce":
            for listener in listeners or [None]:
                tag = {"params": {"_meta": {PREFIX + "subscriptionId": listener}}} if listener else {}
                send(method="notifications/tools/list_changed", **tag)
            reply(request, text("announced"))
        case "progress":
            token = params["_meta"]["progressToken"]
            send(
                method="notifications/progress",
                params={"progressToken": token, "progress": 1, "message": arguments.get("say", "")},
            )
            reply(request, text("done"))
        case _:
            reply(request, text(json.dumps(params)))


def listing(request, key):
    settings = script()
    items = settings.get(key, []) + [item for name in capabilities for item in settings.get(f"{key}_with_{name}", [])]
    start, size = int((request.get("params") or {}).get("cursor") or 0), settings.get("page_size", 10**9)
    result = {
        key: items[start : start + size],
        **({"ttlMs": 60000, "cacheScope": "public"} if settings.get("modern") else {}),
    }
    if start + size < len(items) or settings.get("endless"):
        result["nextCursor"] = settings.get("cursor", str(start + size))
    reply(request, result)


def serve(request):
    settings, method = script(), request["method"]
    greeting = {
        "capabilities": {"tools": {}, "prompts": {}, "resources": {"subscribe": True}},
        **settings.get("greeting", {}),
    }
    info = {"name": "scripted", "version": "1"}
    if method in settings.get("ignores", []):
        return
    if method == ("initialize" if settings.get("modern") else "server/discover") or method in settings.get("lacks", []):
        send(id=request["id"], error={"code": -32601, "message": "Method not found"})
    elif method == "initialize":
        capabilities.update(request["params"]["capabilities"])
        reply(request, {"protocolVersion": request["params"]["protocolVersion"], "serverInfo": info, **greeting})
    elif method == "server/discover":
        cache = {"ttlMs": 0, "cacheScope": "private"}
        reply(
            request, {"supportedVersions": ["2026-07-28"], "_meta": {PREFIX + "serverInfo": info}, **cache, **greeting}
        )
    elif method in ("tools/list", "prompts/list"):
        listing(request, method.partition("/")[0])
    elif method == "tools/call":
        call(request)
    elif method == "subscriptions/listen":
        listeners.append(request["id"])
        params = {"notifications": {}, "_meta": {PREFIX + "subscriptionId": request["id"]}}
        send(method="notifications/subscriptions/acknowledged", params=params)
    else:
        reply(request, (NO_RESOURCES | settings.get("results", {})).get(method, {"got": request.get("params")}))


def main():
    pids = [os.getpid()]
    if script().get("stubborn"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        sleeper = [sys.executable, "-c", "import time; time.sleep(100)"]
        pids += [subprocess.Popen(sleeper, start_new_session=detach).pid for detach in script()["stubborn"]]
    journal(json.dumps({"started": pids}).encode())
    for line in script().get("banner", []):
        write(line)
    for line in sys.stdin.buffer:
        journal(line)
        message = json.loads(line)
        if "method" not in message:
            answers.pop(message["id"], lambda _: None)(message)
        elif "id" in message:
            serve(message)
    if script().get("stubborn"):
        threading.Event().wait(100)


main()
