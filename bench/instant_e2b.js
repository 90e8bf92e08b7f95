// Answers a create, a command and a kill at once and does nothing, to show what the SDK spends.
const { createServer } = require("node:http");

function envelope(flags, message) {
  const text = Buffer.from(JSON.stringify(message));
  const head = Buffer.from([flags, 0, 0, 0, 0]);
  head.writeUInt32BE(text.length, 1);
  return Buffer.concat([head, text]);
}

const sandbox = JSON.stringify({ sandboxID: "none", envdVersion: "0.5.7", envdAccessToken: "a" });
const command = Buffer.concat([
  envelope(0, { event: { start: { pid: 2 } } }),
  envelope(0, { event: { end: { exitCode: 0, exited: true } } }),
  envelope(2, {}),
]);

function answer(request, response) {
  if (request.method === "DELETE") {
    response.writeHead(204).end();
  } else if (request.url === "/process.Process/Start") {
    response.writeHead(200, { "Content-Type": "application/connect+json" }).end(command);
  } else {
    response.writeHead(201, { "Content-Type": "application/json" }).end(sandbox);
  }
}

createServer((request, response) => {
  request.resume().on("end", () => answer(request, response));
}).listen(Number(process.argv[2]), "127.0.0.1");
