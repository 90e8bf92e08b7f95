// All that a team's agent talks to besides its model: Slack, GitHub, two services, a portal, and a place
// for results. Each request to the last three is a line of $SCRATCH/calls.
const fs = require("node:fs");
const https = require("node:https");
const { Webhook } = require("standardwebhooks");
const github = require("./github.js");
const slack = require("./slack.js");

const scratch = process.env.SCRATCH;
const tls = { cert: fs.readFileSync(`${scratch}/leaf.pem`), key: fs.readFileSync(`${scratch}/key.pem`) };
const page = `<title>Portal</title><body style="margin:0;background:#08f">
  <form action=/sent><input name=words style="width:100vw;height:60vh"></form>`;

function isSigned(headers, body) {
  try {
    return Boolean(new Webhook(process.env.WHSEC).verify(body, headers));
  } catch {
    return false;
  }
}

function answer({ method, url, headers }, response, body) {
  const { host, cookie } = headers;
  const key = headers.authorization ?? headers["x-api-key"];
  const entry = { method, host, url, key, cookie, body, id: headers["webhook-id"], signed: isSigned(headers, body) };
  fs.appendFileSync(`${scratch}/calls`, `${JSON.stringify(entry)}\n`);
  if (host === "portal.corp.example") {
    response.setHeader("content-type", "text/html");
    return response.end(cookie?.includes(`session=${process.env.KEY}`) ? page : "<title>Log in</title>");
  }
  response.statusCode = fs.existsSync(`${scratch}/down`) ? 503 : 200;
  response.setHeader("content-type", "application/json");
  response.setHeader("set-cookie", "of-the-service=1");
  response.end(JSON.stringify({ did: `${method} ${url}`, key }));
}

const server = https.createServer(tls, async (request, response) => {
  const bytes = Buffer.concat(await request.toArray());
  if (request.headers.host === "files.slack.com") return slack.serveFile(request, response, bytes);
  if (request.headers.host.endsWith("github.com")) return github.serve(request, response, bytes);
  const body = bytes.toString();
  (request.headers.host === "slack.com" ? slack.serve : answer)(request, response, body);
});
slack.attach(server);
server.listen(443, "10.9.0.1", () => console.log("ready"));
