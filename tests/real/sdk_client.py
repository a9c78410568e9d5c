"""A client on the official SDK, 1.x or 2.x, whichever the interpreter has.

Reads a JSON list of visits from stdin, makes them at once, and prints what it saw in each.
"""

import asyncio
import json
import sys
from contextlib import asynccontextmanager

import mcp
from mcp import types
from mcp.client.stdio import stdio_client


def plain(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


class Visit:
    def __init__(self, command, environment, mode, root, steps, capabilities, answer):
        environment = {"GATEPOST_DESKTOP": "off", **(environment or {})}
        self.server = mcp.StdioServerParameters(command=command[0], args=command[1:], env=environment)
        self.mode, self.root, self.steps, self.answer = mode, root, steps, answer
        callbacks = {
            "elicitation": ("elicitation_callback", self.on_elicitation),
            "sampling": ("sampling_callback", self.on_sampling),
            "roots": ("list_roots_callback", self.on_roots),
        }
        self.callbacks = dict(callbacks[name] for name in capabilities) | {"message_handler": self.on_message}
        self.updates = asyncio.Queue()
        self.seen = {}

    async def make(self):
        async with self.connect() as (self.client, greeting):
            steps = []
            for method, *arguments in self.steps:
                self.seen = {"confirmations": [], "questions": [], "samplings": [], "progress": []}
                step = getattr(self, method, None) or getattr(self.client, method)
                steps.append({"result": plain(await step(*arguments)), **self.seen})
            return {"greeting": greeting, "steps": steps}

    @asynccontextmanager
    async def connect(self):
        if hasattr(mcp, "Client"):
            async with mcp.Client(self.server, mode=self.mode, cache=None, **self.callbacks) as client:
                session = client.session
                yield client, plain(session.initialize_result if self.mode == "legacy" else session.discover_result)
        else:
            async with stdio_client(self.server) as streams, mcp.ClientSession(*streams, **self.callbacks) as session:
                yield session, plain(await session.initialize())

    async def call_tool(self, name, arguments):
        return await self.client.call_tool(name, arguments, progress_callback=self.on_progress)

    async def complete(self, prompt, argument):
        return await self.client.complete(types.PromptReference(type="ref/prompt", name=prompt), argument)

    async def watch(self, uri, tool):
        """Subscribe to a resource, call the tool that touches it, and return the notification."""
        if self.mode == "legacy":
            await self.client.subscribe_resource(uri)
            await self.call_tool(tool, {})
            return await self.updates.get()
        async with self.client.listen(resource_subscriptions=[uri]) as subscription:
            await self.call_tool(tool, {})
            return types.ResourceUpdatedNotificationParams(uri=(await anext(subscription)).uri)

    async def on_elicitation(self, context, params):
        question = plain(params)
        schema = question["requestedSchema"]
        required = schema.get("required", [])
        if [schema["properties"][name]["type"] for name in required] != ["boolean"]:
            self.seen["questions"].append(question)
            return types.ElicitResult(action="accept", content={"name": "example"})
        self.seen["confirmations"].append(question["message"])
        if isinstance(self.answer, bool):
            return types.ElicitResult(action="accept", content={required[0]: self.answer})
        return types.ElicitResult(action=self.answer)

    async def on_sampling(self, context, params):
        self.seen["samplings"].append(plain(params))
        content = types.TextContent(type="text", text="A sampled reply.")
        return types.CreateMessageResult(role="assistant", content=content, model="example")

    async def on_roots(self, context):
        return types.ListRootsResult(roots=[types.Root(uri=self.root, name="project")])

    async def on_progress(self, progress, total, message):
        self.seen["progress"].append([progress, total, message])

    async def on_message(self, message):
        notification = getattr(message, "root", message)
        if isinstance(notification, types.ResourceUpdatedNotification):
            self.updates.put_nowait(notification.params)


async def main(visits):
    async with asyncio.timeout(60):
        return await asyncio.gather(*(Visit(**visit).make() for visit in visits))


if __name__ == "__main__":
    json.dump(asyncio.run(main(json.load(sys.stdin))), sys.stdout)
