"""The tools, prompts and resources that the conformance suite's scenarios call for, in both eras.

Usage: fixture_server.py [PORT]. Without a port it serves stdio.
"""

import asyncio
import base64
import sys
from typing import Annotated

from mcp import MCPError, types
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.prompts.base import UserMessage
from pydantic import Field

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
WAV = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQIAAAAAAA=="
IMAGE = types.ImageContent(data=PNG, mime_type="image/png")
STRING = {"type": "string"}
SCHEMA_2020_12 = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"street": STRING, "city": STRING}}},
    "properties": {
        "name": STRING,
        "address": {"$ref": "#/$defs/address"},
        "contactMethod": STRING | {"enum": ["phone", "email"]},
        "phone": STRING,
        "email": STRING,
    },
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}

server = MCPServer("fixture", version="1.0", log_level="WARNING")


def tool(function):
    return server.tool(description="A conformance fixture.", structured_output=False)(function)


def prompt(function):
    return server.prompt(description="A conformance fixture.")(function)


def constant(name, content):
    server.add_tool(lambda: content, name=name, description="Return fixed content.", structured_output=False)


def embedded(uri):
    return types.EmbeddedResource(resource=types.TextResourceContents(uri=uri, mime_type="text/plain", text="Inside."))


def form(**properties):
    return {"type": "object", "properties": properties}


def question(field, kind="string"):
    schema = form(**{field: {"type": kind}}) | {"required": [field]}
    return types.ElicitRequest(params=types.ElicitRequestFormParams(message=f"{field}?", requested_schema=schema))


def said(text):
    return [types.SamplingMessage(role="user", content=types.TextContent(text=text))]


SAMPLING = types.CreateMessageRequest(params=types.CreateMessageRequestParams(messages=said("Hello?"), max_tokens=50))
ROOTS = types.ListRootsRequest()


def asking(name, *rounds, stateful=False):
    """A tool that needs each round's inputs in turn. The SDK seals the state, which is the round's number."""

    def ask(ctx: Context) -> str | types.InputRequiredResult:
        number, answers = int(ctx.request_state or 0), ctx.input_responses or {}
        if rounds[number].keys() <= answers.keys() and (ctx.request_state or not stateful):
            number += 1
        if number == len(rounds):
            return f"{'state-ok ' * stateful}{[answer.model_dump_json() for answer in answers.values()]}"
        return types.InputRequiredResult(input_requests=rounds[number], request_state=str(number) if stateful else None)

    ask.__name__ = name
    tool(ask)


constant("test_simple_text", "This is a simple text response for testing.")
constant("test_image_content", IMAGE)
constant("test_audio_content", types.AudioContent(data=WAV, mime_type="audio/wav"))
constant("test_embedded_resource", embedded("test://embedded-resource"))
constant("test_multiple_content_types", ["Three kinds:", IMAGE, embedded("test://mixed-content-resource")])
constant("json_schema_2020_12_tool", "Accepted.")
server._tool_manager.get_tool("json_schema_2020_12_tool").parameters = SCHEMA_2020_12

asking("test_streaming_elicitation", {"user_name": question("name")})
asking("test_input_required_result_elicitation", {"user_name": question("name")})
asking("test_input_required_result_sampling", {"capital_question": SAMPLING})
asking("test_input_required_result_list_roots", {"client_roots": ROOTS})
asking("test_input_required_result_request_state", {"confirm": question("ok", "boolean")}, stateful=True)
asking("test_input_required_result_tampered_state", {"confirm": question("ok", "boolean")}, stateful=True)
asking(
    "test_input_required_result_multi_round", {"step1": question("name")}, {"step2": question("color")}, stateful=True
)
asking(
    "test_input_required_result_multiple_inputs",
    {"user_name": question("name"), "greeting": SAMPLING, "client_roots": ROOTS},
    stateful=True,
)


@tool
def test_input_required_result_capabilities(ctx: Context) -> str | types.InputRequiredResult:
    offers = {"sampling": SAMPLING, "elicitation": question("name")}
    requests = {kind: request for kind, request in offers.items() if getattr(ctx.client_capabilities, kind) is not None}
    return "Done." if ctx.input_responses or not requests else types.InputRequiredResult(input_requests=requests)


@tool
def test_missing_capability(ctx: Context):
    if ctx.client_capabilities.sampling is None:
        raise MCPError(-32021, "This tool needs sampling", {"requiredCapabilities": {"sampling": {}}})
    return "Done."


@tool
def test_error_handling():
    return types.CallToolResult(content=[types.TextContent(text="This tool always fails.")], is_error=True)


@tool
def test_custom_headers(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]):
    return region


@tool
async def test_tool_with_logging(ctx: Context):
    for stage in ("execution started", "processing data", "execution completed"):
        await ctx.info(f"Tool {stage}")
        await asyncio.sleep(0.05)
    return "Done."


@tool
async def test_logging_tool(ctx: Context):
    return await test_tool_with_logging(ctx)


@tool
async def test_tool_with_progress(ctx: Context):
    for progress in (0, 50, 100):
        await ctx.report_progress(progress, 100)
        await asyncio.sleep(0.05)
    return "Done."


@tool
async def test_trigger_tool_change(ctx: Context):
    await ctx.notify_tools_changed()
    return "Done."


@tool
async def test_trigger_prompt_change(ctx: Context):
    await ctx.notify_prompts_changed()
    return "Done."


@tool
async def test_sampling(prompt: str, ctx: Context):
    reply = await ctx.session.create_message(said(prompt), max_tokens=100, related_request_id=ctx.request_id)
    return f"LLM response: {reply.content.text}"


async def elicit(ctx, message, schema):
    answer = await ctx.session.elicit_form(message, schema, ctx.request_id)
    return f"Elicitation completed: action={answer.action}, content={answer.content}"


@tool
async def test_elicitation(message: str, ctx: Context):
    return await elicit(ctx, message, form(username=STRING, email=STRING) | {"required": ["username", "email"]})


@tool
async def test_elicitation_sep1034_defaults(ctx: Context):
    schema = form(
        name=STRING | {"default": "John Doe"},
        age={"type": "integer", "default": 30},
        score={"type": "number", "default": 95.5},
        status=STRING | {"enum": ["active", "inactive", "pending"], "default": "active"},
        verified={"type": "boolean", "default": True},
    )
    return await elicit(ctx, "Check these defaults.", schema)


@tool
async def test_elicitation_sep1330_enums(ctx: Context):
    plain = STRING | {"enum": ["option1", "option2", "option3"]}
    titled = [{"const": f"value{number}", "title": f"Choice {number}"} for number in (1, 2, 3)]
    schema = form(
        untitledSingle=plain,
        titledSingle=STRING | {"oneOf": titled},
        legacyEnum=STRING | {"enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]},
        untitledMulti={"type": "array", "items": plain},
        titledMulti={"type": "array", "items": {"anyOf": titled}},
    )
    return await elicit(ctx, "Choose.", schema)


@server.resource("test://static-text", description="Text.", mime_type="text/plain")
def static_text():
    return "This is the content of the static text resource."


@server.resource("test://static-binary", description="An image.", mime_type="image/png")
def static_binary():
    return base64.b64decode(PNG)


@server.resource("test://template/{id}/data", description="Data by id.", mime_type="application/json")
def templated(id: str):
    return {"id": id, "templateTest": True, "data": f"Data for ID: {id}"}


@prompt
def test_simple_prompt():
    return "This is a simple prompt for testing."


@prompt
def test_prompt_with_arguments(arg1: str, arg2: str):
    return f"Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"


@prompt
def test_prompt_with_embedded_resource(resourceUri: str):
    return [UserMessage(embedded(resourceUri)), UserMessage("Summarise the resource.")]


@prompt
def test_prompt_with_image():
    return [UserMessage(IMAGE), UserMessage("Describe the image.")]


@prompt
def test_input_required_result_prompt(ctx: Context):
    if answer := (ctx.input_responses or {}).get("user_context"):
        return f"The context is {answer.content}."
    return types.InputRequiredResult(input_requests={"user_context": question("context")})


@server.completion()
async def complete(ref, argument, context):
    return types.Completion(values=[f"{argument.value}is"])


async def acknowledge(ctx, params):
    return types.EmptyResult()


# MCPServer has no public way to serve these handshake-era methods.
for method, params in {
    "logging/setLevel": types.SetLevelRequestParams,
    "resources/subscribe": types.SubscribeRequestParams,
    "resources/unsubscribe": types.UnsubscribeRequestParams,
}.items():
    server._lowlevel_server.add_request_handler(method, params, acknowledge)

if sys.argv[1:]:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
