// Stands in for ssh and a server, as far as an agent sees a login: see OpenSSH's PROTOCOL.agent,
// and section 7 of RFC 4252. The files are Ed25519 host keys in PEM.
//   login.js public FILE            prints the key as known_hosts has it
//   login.js direct FILE [SIGNER]   logs in to that server, whose proof is signed by SIGNER
//   login.js forwarded FILE         the same, as the far end of `ssh -A`
//   login.js unbound FILE           the same, with no proof of the server
const assert = require("node:assert/strict");
const crypto = require("node:crypto");
const fs = require("node:fs");
const net = require("node:net");
const { once } = require("node:events");

const [FAILURE, LIST, SIGN, SIGNATURE, EXTENSION, USERAUTH_REQUEST] = [5, 11, 13, 14, 27, 50];
const [how, hostFile, signerFile = hostFile] = process.argv.slice(2);

const byte = (value) => Buffer.of(value);

function strings(...values) {
  const framed = values.map((value) => {
    const size = Buffer.alloc(4);
    size.writeUInt32BE(Buffer.byteLength(value));
    return Buffer.concat([size, Buffer.from(value)]);
  });
  return Buffer.concat(framed);
}

const stringAt = (bytes, at) => bytes.subarray(at + 4, at + 4 + bytes.readUInt32BE(at));

function blobOf(file) {
  const { x } = crypto.createPublicKey(fs.readFileSync(file)).export({ format: "jwk" });
  return strings("ssh-ed25519", Buffer.from(x, "base64url"));
}

// An Ed25519 key's blob ends with its 32 bytes, and a signature's with its 64.
function isSignedBy(blob, data, signature) {
  const key = { kty: "OKP", crv: "Ed25519", x: blob.subarray(-32).toString("base64url") };
  return crypto.verify(null, data, { key, format: "jwk" }, signature.subarray(-64));
}

async function ask(agent, ...parts) {
  agent.write(strings(Buffer.concat(parts)));
  let reply = Buffer.alloc(0);
  while (reply.length < 4 || reply.length < 4 + reply.readUInt32BE(0)) {
    reply = Buffer.concat([reply, ...(await once(agent, "data"))]);
  }
  return stringAt(reply, 0);
}

async function logIn(agent) {
  const session = crypto.randomBytes(32);
  const host = blobOf(hostFile);
  if (how !== "unbound") {
    const proof = strings("ssh-ed25519", crypto.sign(null, session, fs.readFileSync(signerFile)));
    const binding = strings("session-bind@openssh.com", host, session, proof);
    await ask(agent, byte(EXTENSION), binding, byte(how === "forwarded" ? 1 : 0));
  }
  const key = stringAt(await ask(agent, byte(LIST)), 5);
  const login = Buffer.concat([
    strings(session),
    byte(USERAUTH_REQUEST),
    strings("git", "ssh-connection", "publickey-hostbound-v00@openssh.com"),
    byte(1),
    strings("ssh-ed25519", key, host),
  ]);
  const reply = await ask(agent, byte(SIGN), strings(key, login), Buffer.alloc(4));
  agent.end();
  if (reply[0] === FAILURE) return "refused";
  assert.equal(reply[0], SIGNATURE);
  assert(isSignedBy(key, login, reply));
  return `signed by ssh-ed25519 ${key.toString("base64")}`;
}

if (how === "public") console.log(`ssh-ed25519 ${blobOf(hostFile).toString("base64")}`);
else logIn(net.connect(process.env.SSH_AUTH_SOCK)).then(console.log);
