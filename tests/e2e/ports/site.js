// node site.js PORT [ADDRESS]: an agent's server, for the tests of the proxy for ports.
const { once } = require("node:events");
const http = require("node:http");

const seen = [];
const paths = {
  "/": (request, response) => response.setHeader("Content-Type", "text/html").end("<h1>site</h1>"),
  "/headers": (request, response) => response.end(JSON.stringify(request.headers)),
  "/seen": (request, response) => response.end(JSON.stringify(seen)),
  "/worker.js": (request, response) => response.setHeader("Content-Type", "text/javascript").end(),
  "/cached": (request, response) =>
    response.writeHead(200, { "Cache-Control": "max-age=600", "Access-Control-Allow-Origin": "*" }).end("private"),
  "/cookies": (request, response) =>
    response
      .writeHead(200, {
        "Set-Cookie": ["wide=1; doMain =pages.test; Path=/", "__Host-paddock=mine; Secure; Path=/"],
        "Clear-Site-Data": '"cookies"',
      })
      .end(),
  // It never ends, so a client that has the event was not kept waiting for the end.
  "/events": (request, response) =>
    response.writeHead(200, { "Content-Type": "text/event-stream" }).write("data: first\n\n"),
  "/count": async (request, response) => {
    let bytes = 0;
    for await (const piece of request) bytes += piece.length;
    response.end(`${bytes}`);
  },
  "/large": async (request, response) => {
    const mebibyte = Buffer.alloc(1 << 20);
    for (let i = 0; i < 200; i++) if (!response.write(mebibyte)) await once(response, "drain");
    response.end();
  },
};

const server = http.createServer((request, response) => {
  if (request.url !== "/seen") seen.push([request.url, request.headers]);
  (paths[request.url] ?? paths["/"])(request, response);
});
server.on("upgrade", (request, socket, head) => {
  seen.push([request.url, request.headers]);
  const { WebSocketServer } = require("./ws");
  new WebSocketServer({ noServer: true }).handleUpgrade(request, socket, head, (peer) =>
    peer.on("message", (message) => peer.send(`got ${message}`)),
  );
});
server.listen(Number(process.argv[2]), process.argv[3] ?? "127.0.0.1");
