// Calls a jail's services as MCP tools. Prints their number, and whether each call failed.
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");

const calls = {
  "crm.getCustomer": { id: "2" },
  "crm.deleteCustomer": { id: "2" },
  "crm.updateCustomer": { id: "2", body: {} },
};

async function main() {
  const client = new Client({ name: "test", version: "1" });
  const url = new URL("http://paddock.internal/mcp/services");
  await client.connect(new StreamableHTTPClientTransport(url));
  console.log("tools", (await client.listTools()).tools.length);
  for (const [name, input] of Object.entries(calls)) {
    console.log(name, (await client.callTool({ name, arguments: input })).isError);
  }
  await client.close();
}

main();
