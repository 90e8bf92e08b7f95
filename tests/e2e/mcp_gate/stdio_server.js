// Usage: GENERATION
const { makeServer } = require("./tools.js");

const make = () => makeServer(process.argv[2], (call) => console.error(call));
if (process.argv[2] === "1") {
  const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
  make().connect(new StdioServerTransport());
} else {
  require("@modelcontextprotocol/server/stdio").serveStdio(make);
}
