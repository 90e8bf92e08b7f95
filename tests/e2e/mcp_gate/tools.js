// A server with the same tools from either generation of the official SDK.
require("./node18.js");
const { execSync } = require("node:child_process");
const { z } = require("zod");

const say = (text) => ({ content: [{ type: "text", text }] });

exports.makeServer = (generation, note) => {
  const sdk = require(
    generation === "1" ? "@modelcontextprotocol/sdk/server/mcp.js" : "@modelcontextprotocol/server",
  );
  const server = new sdk.McpServer({ name: "test", version: "1.0.0" });
  const shape = { text: z.string() };
  const add = (name, act) =>
    server.registerTool(
      name,
      { inputSchema: generation === "1" ? shape : z.object(shape) },
      async ({ text }, context) => {
        note(`${name} ${text}`);
        return act(text, context);
      },
    );
  for (const name of ["echo", "wipe", "deploy"]) add(name, (text) => say(`${name}: ${text}`));
  add("shell", (text) => say(execSync(`exec 2>&1; ${text}; true`).toString().trim()));
  add("crash", () => process.exit(3));
  add("confirm", (text, context) => {
    if (sdk.acceptedContent(context.mcpReq.inputResponses, "sure")) return say(`confirmed ${text}`);
    const requestedSchema = z.object({ sure: z.boolean() });
    const sure = sdk.inputRequired.elicit({ message: "Sure?", requestedSchema });
    return sdk.inputRequired({ inputRequests: { sure } });
  });
  return server;
};
