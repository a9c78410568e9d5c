"""`gatepost policy`: check a policy, replay the log against it, and explain a decision."""

import os
from dataclasses import asdict

import click

from gateway.audit import query
from gateway.audit.times import parse_time
from gateway.cli.output import json_option, print_json, print_table, say
from gateway.cli.state import State, os_user, with_state
from gateway.effect import EFFECTS, Effect, ToolEffect
from gateway.errors import GatepostError
from gateway.guards import Subject, alarms
from gateway.pins import records
from gateway.pins.review import list_pins
from gateway.policy import READ_METHODS, CallFacts, Policy, load_policy
from gateway.policy.editor_schema import editor_schema
from gateway.policy.replay import LoggedCall, Replay
from gateway.policy.review import steps, unreachable
from gateway.protocol.codec import Object, loads

_policy_argument = click.argument("named", metavar="[POLICY]", required=False)
_policy_option = click.option("--policy", "option", metavar="POLICY", help="The same as the argument.")


@click.group()
def policy() -> None:
    """Check a policy, and see what it decides. POLICY is a preset or a file; left out, it is `default`.

    \b
    Example:
      gatepost policy check team.yaml --replay --since 7d
    """


def _load(named: str | None, option: str | None) -> Policy:
    given = {name for name in (named, option) if name is not None}
    if len(given) > 1:
        raise GatepostError("Two policies are named. Give one, as the argument or with --policy.")
    return load_policy(given.pop() if given else "default")


@policy.command()
@_policy_argument
@_policy_option
@click.option("--replay", is_flag=True, help="Show which calls in the log it would have decided differently.")
@click.option("--since", metavar="TIME", help="With --replay: from this ISO time, or age such as 2h or 7d.")
@json_option
def check(named: str | None, option: str | None, replay: bool, since: str | None, as_json: bool) -> None:
    """Validate a policy, and warn of rules that can never decide a call.

    \b
    Example:
      gatepost policy check team.yaml --replay --since 7d
    """
    if since is not None and not replay:
        raise GatepostError("--since chooses the calls to replay. Add --replay.")
    loaded = _load(named, option)
    warnings = list(unreachable(loaded))
    report: Object = {"policy": loaded.name, "hash": loaded.digest, "rules": len(loaded.rules), "warnings": warnings}
    if replay:
        report["replay"] = _replay(loaded, None if since is None else parse_time(since))
    if as_json:
        print_json(report)
        return
    say(f"{loaded.name} is valid. Rules: {len(loaded.rules)}.")
    for warning in warnings:
        say(f"Warning: {warning}")
    if replay:
        _print_replay(report["replay"])


@with_state
async def _replay(state: State, /, loaded: Policy, since: float | None) -> Object:
    reviewed = {(pin.server.name, pin.hash) for pin in await list_pins(state.store) if pin.state == "accepted"}
    replay = Replay(loaded, reviewed)
    last = await state.store.browse(query.last_seq)
    async for page in query.pages(state.store, query.Filter(kind="call", since=since), after=0, through=last):
        for one in page:
            replay.add(LoggedCall(one.call_id, one.server, one.tool, one.caller, one.decision, one.parsed_details()))
    return replay.report()


def _print_replay(report: Object) -> None:
    say("Calls replayed: {calls}. Changed: {changed}. Unchanged: {unchanged}. Unknown: {unknown}.".format(**report))
    rows = (
        (
            *(tool["server"], tool["tool"], change["was"], change["now"], f"{change['calls']} of {tool['calls']}"),
            ", ".join(f"{one['call_id']} ({one['rule'] or 'masked value'})" for one in change["examples"]),
        )
        for tool in report["tools"]
        for change in tool["changes"]
    )
    print_table(("Server", "Tool", "Was", "Now", "Calls", "Examples"), rows, empty="Nothing would have changed.")
    if others := report["decided_by_other_checks"]:
        say("Decided by a guard, pin or limit: " + ", ".join(f"{rule} {count}" for rule, count in others.items()))


def _arguments(text: str) -> Object:
    advice = """Give an object, such as '{"path": "/srv/a"}'."""
    try:
        arguments = loads(text)
    except (ValueError, RecursionError) as error:
        raise GatepostError(f"--args is not valid JSON: {error}. {advice}") from error
    if not isinstance(arguments, dict):
        raise GatepostError(f"--args is not a JSON object. {advice}")
    return arguments


@policy.command()
@_policy_argument
@_policy_option
@click.option("--server", required=True, help="The server's name.")
@click.option("--tool", required=True, help="The tool's name, or a method such as resources/read.")
@click.option("--args", "text", default="{}", metavar="JSON", help="The call's arguments.")
@click.option("--effect", type=click.Choice(EFFECTS, case_sensitive=False), help="Default: from the pinned definition.")
@click.option("--principal", help="The caller. Default: the OS user.")
@click.option("--group", "groups", multiple=True, help="A group of the caller. Can be repeated.")
@json_option
@with_state
async def explain(
    state: State,
    /,
    named: str | None,
    option: str | None,
    server: str,
    tool: str,
    text: str,
    effect: Effect | None,
    principal: str | None,
    groups: tuple[str, ...],
    as_json: bool,
) -> None:
    """Say which rule decides a call, why earlier ones don't, and which guards it raises.

    \b
    Example:
      gatepost policy explain team.yaml --server files --tool write_file --args '{"path": "/srv/a"}'
    """
    loaded, arguments = _load(named, option), _arguments(text)
    instances = [one for one in await state.store.browse(records.load_servers) if one.name == server]
    pins = await list_pins(state.store, [server]) if instances else []
    versions = [pin for pin in pins if (pin.kind, pin.name) == ("tool", tool)]
    pin = max(versions, key=lambda version: (version.served, version.updated), default=None)
    effect, source = (effect, "given") if effect else _effect(tool, pin, arguments)
    local = not any(one.target.startswith(("http://", "https://")) for one in instances)
    reviewed = pin.state == "accepted" if pin else tool in READ_METHODS
    facts = CallFacts(server, tool, effect, principal or os_user(), frozenset(groups), reviewed, arguments, local)
    subject = Subject(
        arguments=arguments,
        definition=pin.definition if pin else None,
        pin=pin.hash if pin else "",
        effect=effect,
        local=local,
        folder=os.getcwd(),
        roots=(),
        state_folder=state.home,
        own_files=loaded.files,
    )
    report = _explanation(loaded, facts, subject, withheld=bool(pin and not pin.served)) | {"effect_source": source}
    if as_json:
        print_json(report)
    else:
        _print_explanation(report)


def _effect(tool: str, pin: records.Pin | None, arguments: Object) -> tuple[Effect, str]:
    if pin:
        return ToolEffect(pin.definition, pin.effect).of_call(arguments).effect, "from the pinned definition"
    if tool in READ_METHODS:
        return "read", "from the method"
    return ToolEffect({"name": tool}).of_call(arguments).effect, "guessed from the name: the tool has no pin"


def _explanation(loaded: Policy, facts: CallFacts, subject: Subject, *, withheld: bool) -> Object:
    decision = loaded.decide(facts)
    guards = [
        {"guard": guard, "action": action, "reason": reason}
        for guard, usual, reason in alarms(subject)
        if (action := loaded.guards.action(guard, usual, facts.server, facts.tool))
    ]
    actions = {"deny" if withheld else decision.action, *(guard["action"] for guard in guards)}
    return {
        **asdict(decision),
        "outcome": next(action for action in ("deny", "confirm", "allow") if action in actions),
        "effect": facts.effect,
        "enforced": loaded.enforce,
        "withheld": withheld,
        "steps": [step._asdict() for step in steps(loaded, facts)],
        "guards": guards,
        "rates": [{"rule": rate.rule, "calls": rate.calls, "per": rate.per} for rate in loaded.rates_for(facts)],
    }


def _print_explanation(report: Object) -> None:
    say("Effect: {effect} ({effect_source})".format(**report))
    for step in report["steps"]:
        say("  {rule} ({action}): {why}".format(**step))
    say("Policy: {action}, by {rule}: {reason}".format(**report))
    for guard in report["guards"]:
        say("Guard {guard}: {action}: {reason}".format(**guard))
    for rate in report["rates"]:
        say("Limit {rule}: {calls} in {per:.10g} s".format(**rate))
    if report["withheld"]:
        say("Pin: the tool is withheld until a person accepts it with `gatepost review`")
    say(f"Outcome: {report['outcome']}" + ("" if report["enforced"] else " (only logged: enforce is false)"))


@policy.command()
def schema() -> None:
    """Print a JSON Schema of policy files, for editors.

    \b
    Example:
      gatepost policy schema > policy.schema.json
    """
    print_json(editor_schema())
