// Usage: GENERATION URL STEP... Prints a line for each step: "list", "TOOL TEXT" or "!COMMAND".
// A call whose text is "cancel" is given up at its first sign of progress.
require("./node18.js");
const exec = require("node:util").promisify(require("node:child_process").exec);

async function connect(generation, url) {
  const info = { name: "test", version: "1.0.0" };
  if (generation === "2") {
    const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
    const capabilities = { elicitation: { form: {} } };
    const client = new Client(info, { capabilities, versionNegotiation: { mode: "auto" } });
    client.setRequestHandler("elicitation/create", () => ({
      action: "accept",
      content: { sure: true },
    }));
    await client.connect(new StreamableHTTPClientTransport(url));
    return client;
  }
  const load = (name) => require(`@modelcontextprotocol/sdk/client/${name}.js`);
  const client = new (load("index").Client)(info);
  const Transport =
    url.pathname === "/sse"
      ? load("sse").SSEClientTransport
      : load("streamableHttp").StreamableHTTPClientTransport;
  await client.connect(new Transport(url));
  return client;
}

async function take(client, generation, step) {
  if (step === "list") return (await client.listTools()).tools.map((tool) => tool.name).join(" ");
  if (step.startsWith("!")) return (await exec(step.slice(1))).stdout.trim();
  const [, name, text] = step.match(/^(\S+) (.*)/s);
  const control = new AbortController();
  const onprogress = ({ message }) => {
    console.error(message);
    if (text === "cancel") control.abort("given up");
  };
  const options = [{ onprogress, signal: control.signal }];
  if (generation === "1") options.unshift(undefined);
  const result = await client.callTool({ name, arguments: { text } }, ...options);
  return `${result.isError ? "error: " : ""}${result.content[0].text}`;
}

async function main(generation, url, ...steps) {
  const client = await connect(generation, new URL(url));
  for (const step of steps) {
    console.log(await take(client, generation, step).catch((error) => `thrown: ${error.message}`));
  }
  await client.close();
}

main(...process.argv.slice(2));
