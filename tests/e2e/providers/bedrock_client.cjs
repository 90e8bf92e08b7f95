// Calls Bedrock with AWS's own SDK, which checks each frame. Prints a line for each call.
const aws = require(`${process.env.AGENTS}/@aws-sdk/client-bedrock-runtime`);

const client = new aws.BedrockRuntimeClient({ maxAttempts: 1 });
const CLAUDE = "us.anthropic.claude-sonnet-5-6";
const ARN = `arn:aws:bedrock:us-east-1:123456789012:inference-profile/${CLAUDE}`;

function call(content, modelId = CLAUDE) {
  const body = JSON.stringify({
    anthropic_version: "bedrock-2023-05-31",
    max_tokens: 1000,
    messages: [{ role: "user", content }],
    tools: [{ name: "Bash", input_schema: { type: "object" } }],
  });
  return { modelId, body, contentType: "application/json" };
}

async function streamed(input, onEvent = () => {}) {
  const reply = await client.send(new aws.InvokeModelWithResponseStreamCommand(input));
  let said = "";
  for await (const { chunk } of reply.body) {
    const { type, delta } = JSON.parse(Buffer.from(chunk.bytes));
    onEvent(type);
    said += delta?.text ?? delta?.partial_json ?? "";
  }
  return said;
}

async function whole(input) {
  const reply = await client.send(new aws.InvokeModelCommand(input));
  return JSON.parse(Buffer.from(reply.body)).content.at(-1).text;
}

// The stand-in may send one ping of its own, so the second is Paddock's.
let pings = 0;
function notePing(type) {
  if (type === "ping" && ++pings === 2) require("node:fs").writeFileSync("pinged", "");
}

const steps = {
  pinged: () => streamed(call("RUN: ls"), notePing),
  behind: async () => {
    await new Promise((begun) => streamed(call("HOLD"), begun));
    return streamed(call("hello"), notePing);
  },
  streamed: () => streamed(call("hello")),
  arn: () => whole(call("hello", ARN)),
  allowed: () => streamed(call("RUN: ls")),
  denied: () => streamed(call("RUN: forbidden")),
  leak: () => streamed(call("LEAK")),
  secret: () => streamed(call(`found ${require("node:fs").readFileSync(0, "utf8").trim()}`)),
  throttled: () => streamed(call("THROTTLE")),
  large: async () => (await whole(call("x".repeat(24_900_000)))).slice(0, 10),
  counted: async () => {
    const input = { invokeModel: { body: Buffer.from(call("hello").body) } };
    return (await client.send(new aws.CountTokensCommand({ modelId: CLAUDE, input }))).inputTokens;
  },
  nova: () => whole(call("hello", "amazon.nova-pro-v1:0")),
  converse: () => client.send(new aws.ConverseCommand({ modelId: CLAUDE })),
};

(async () => {
  for (const name of process.argv.slice(2)) {
    const result = await steps[name]().catch((error) => `${error.name} ${error.message}`);
    console.log(`${name}: ${result}`);
  }
})();
