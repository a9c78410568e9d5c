// The visit of routes.py, on the official TypeScript SDK. Prints what it saw.
const [packages, transport, endpoint, token, note] = process.argv.slice(2);
const load = require("node:module").createRequire(`${packages}/`);
const sdk = (path) => load(`@modelcontextprotocol/sdk/${path}.js`);
const { CreateMessageRequestSchema, ElicitRequestSchema, ProgressNotificationSchema } = sdk("types");

const capabilities = { elicitation: {}, sampling: {} };
const client = new (sdk("client/index").Client)({ name: "typescript", version: "1" }, { capabilities });
let seen;

client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
  const [field] = params.requestedSchema.required;
  const confirming = params.requestedSchema.properties[field].type === "boolean";
  if (confirming) seen.confirmations.push(params.message);
  else seen.questions.push(params);
  return { action: "accept", content: { [field]: confirming || "example" } };
});
client.setRequestHandler(CreateMessageRequestSchema, ({ params }) => {
  seen.samplings.push(params);
  return { role: "assistant", model: "example", content: { type: "text", text: "A sampled reply." } };
});
// Not `onprogress`: the SDK drops that callback before it handles progress that was read together with the result.
client.setNotificationHandler(ProgressNotificationSchema, ({ params }) => {
  if (params.progressToken === "list_notes") seen.progress.push([params.progress, params.total, params.message]);
});

async function call(name, parameters) {
  seen = { confirmations: [], questions: [], samplings: [], progress: [] };
  const result = await client.callTool({ name, arguments: parameters, _meta: { progressToken: name } });
  return { result, ...seen };
}

async function main() {
  const options = { requestInit: { headers: { Authorization: `Bearer ${token}` } } };
  await client.connect(
    transport === "sse"
      ? new (sdk("client/sse").SSEClientTransport)(new URL(`${endpoint}/sse`), options)
      : new (sdk("client/streamableHttp").StreamableHTTPClientTransport)(new URL(`${endpoint}/mcp`), options),
  );
  const steps = [
    { result: await client.listTools() },
    await call("list_notes", {}),
    await call("get_summary", {}),
    await call("delete_note", { name: note }),
  ];
  console.log(JSON.stringify({ greeting: client.getServerVersion(), steps }));
  await client.close();
}

main();
