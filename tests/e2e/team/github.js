// GitHub as one App meets it: its tokens, pull requests and comments, and git, which forge.py serves.
// Each request is a line of $SCRATCH/github. A token lasts for $SCRATCH/token-seconds, or an hour.
const crypto = require("node:crypto");
const fs = require("node:fs");
const http = require("node:http");

const scratch = process.env.SCRATCH;
const installation = {
  repositories: ["app", "site", "vault"],
  permissions: { contents: "write", issues: "write", pull_requests: "write", workflows: "write" },
};
const tokens = new Map();
const read = (name) => (fs.existsSync(`${scratch}/${name}`) ? fs.readFileSync(`${scratch}/${name}`, "utf8") : "");

function faultOfWebToken(authorization) {
  const parts = /^Bearer ([\w-]+)\.([\w-]+)\.([\w-]+)$/.exec(authorization ?? "");
  if (!parts) return "it is no JSON Web Token";
  const [header, claims] = [1, 2].map((at) => JSON.parse(Buffer.from(parts[at], "base64url")));
  const signed = Buffer.from(`${parts[1]}.${parts[2]}`);
  const now = Date.now() / 1000;
  if (header.alg !== "RS256" || !crypto.verify("sha256", signed, read("app.pub"), Buffer.from(parts[3], "base64url")))
    return "its signature is wrong";
  if (![1234, "Iv23liYourClientId"].includes(claims.iss)) return "no such app";
  // These two hold with a clock that is half a minute behind.
  if (!Number.isInteger(claims.iat) || claims.iat > now - 30) return "iat is not in the past";
  if (!Number.isInteger(claims.exp) || claims.exp <= now || claims.exp > now + 570) return "exp is out of range";
  return "";
}

function mint({ url, headers }, body) {
  const fault = faultOfWebToken(headers.authorization);
  if (fault) return [401, { message: fault }];
  if (url !== "/app/installations/12345678/access_tokens") return [404, { message: "Not Found" }];
  const grant = { ...installation, ...JSON.parse(body.toString() || "{}") };
  const isHeld = ([name, level]) => name in installation.permissions && ["read", "write"].includes(level);
  if (
    !grant.repositories.every((name) => installation.repositories.includes(name)) ||
    !Object.entries(grant.permissions).every(isHeld)
  )
    return [422, { message: "The installation does not have that" }];
  const token = `ghs_minted${crypto.randomBytes(15).toString("hex")}`;
  const end = Date.now() + 1000 * Number(read("token-seconds") || 3600);
  tokens.set(token, { ...grant, end });
  return [201, { token, expires_at: new Date(end).toISOString().replace(/\.\d+/, "") }];
}

function allows(token, repository, permission, writes) {
  const grant = tokens.get(token);
  const level = grant?.permissions[permission];
  return grant?.end > Date.now() && grant.repositories.includes(repository) && (writes ? level === "write" : level);
}

function callApi(request, body) {
  const { method, url, headers } = request;
  if (!headers["user-agent"]) return [403, { message: "A User-Agent is required" }];
  if (method === "POST" && url.startsWith("/app/")) return mint(request, body);
  const token = /^(?:Bearer|token) (.*)/.exec(headers.authorization ?? "")?.[1];
  if (!(tokens.get(token)?.end > Date.now())) return [401, { message: "Bad credentials" }];
  const [, repository, part] = /^\/repos\/acme\/(\w+)\/(pulls|issues)/.exec(url) ?? [];
  if (!allows(token, repository, part === "pulls" ? "pull_requests" : part, method !== "GET"))
    return [404, { message: "Not Found" }];
  if (method === "GET") return [200, { echo: token }];
  const { head } = JSON.parse(body);
  if (part === "pulls" && !fs.existsSync(`${scratch}/forge/acme/${repository}.git/refs/heads/${head}`))
    return [422, { message: "No such head" }];
  return [201, { number: 100 }];
}

function serveGit({ method, url, headers }, response, body) {
  const [user, token] = Buffer.from(headers.authorization?.slice(6) ?? "", "base64").toString().split(":");
  const repository = /^\/acme\/(\w+)/.exec(url)?.[1];
  if (user !== "x-access-token") return response.writeHead(401, { "www-authenticate": 'Basic realm="GitHub"' }).end();
  if (!allows(token, repository, "contents", url.includes("git-receive-pack"))) return response.writeHead(404).end();
  const passed = { ...headers, "content-length": body.length };
  delete passed["transfer-encoding"];
  const options = { host: "127.0.0.1", port: 8000, method, path: url, headers: passed };
  http.request(options, (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers))).end(body);
}

exports.serve = (request, response, body) => {
  if (request.headers.host === "github.com") return serveGit(request, response, body);
  const [status, reply] = callApi(request, body);
  const entry = { method: request.method, url: request.url, status, body: body.toString() };
  fs.appendFileSync(`${scratch}/github`, `${JSON.stringify(entry)}\n`);
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(reply));
};
