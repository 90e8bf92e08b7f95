// Has the model make two calls at once, answers those that arrive, and says one thing more: in each
// of the ways in which a client can keep a history. Prints what it ran, and what it was last told.

import { createRequire } from "node:module";

const require = createRequire(process.env.AGENTS + "/");
const { Anthropic } = require("@anthropic-ai/sdk");
const { GoogleGenAI } = require("@google/genai");
const { OpenAI } = require("openai");

const [task, ...chosen] = process.argv.slice(2);
const schema = { type: "object", properties: { command: { type: "string" } } };
const user = (content) => ({ role: "user", content });
const claude = {
  model: "claude-sonnet-5-6",
  max_tokens: 999,
  system: "Be brief.",
  tools: [{ name: "bash", input_schema: schema }],
};

// Each way gives a function that sends a text or the results of some calls. That gives the reply's
// calls, each with its id and command, and its text.

function anthropic(exchange) {
  return async (said) => {
    const results = (calls) =>
      calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: "done" }));
    const { content } = await exchange(user(typeof said === "string" ? said : results(said)));
    const calls = content.filter((block) => block.type === "tool_use");
    return [calls.map(({ id, input }) => ({ id, ...input })), content.at(-1).text];
  };
}

function messages(stream, defaultHeaders) {
  const api = new Anthropic({ defaultHeaders }).messages;
  const kept = [];
  return anthropic(async (message) => {
    const request = { ...claude, messages: [...kept, message] };
    const reply = await (stream ? api.stream(request).finalMessage() : api.create(request));
    if (!defaultHeaders) kept.push(message, { role: "assistant", content: reply.content });
    return reply;
  });
}

function thread(stream) {
  const held = new Anthropic().beta.messages.thread(claude);
  return anthropic((said) => (stream ? held.stream(said).finalMessage() : held.send(said)));
}

// `carry` gives the members by which the next request goes on from this one and its reply.
function responses(stream, carry, defaultHeaders) {
  const api = new OpenAI({ defaultHeaders }).responses;
  const tools = [{ type: "function", name: "bash", parameters: schema }];
  let carried = {};
  return async (said) => {
    const result = ({ id }) => ({ type: "function_call_output", call_id: id, output: "done" });
    const added = typeof said === "string" ? [user(said)] : said.map(result);
    const input = [...(carried.input ?? []), ...added];
    const request = { model: "gpt-5", tools, ...carried, input };
    const reply = await (stream ? api.stream(request).finalResponse() : api.create(request));
    carried = carry(input, reply);
    const calls = reply.output.filter((item) => item.type === "function_call");
    return [
      calls.map((call) => ({ id: call.call_id, ...JSON.parse(call.arguments) })),
      reply.output.at(-1).content?.[0].text,
    ];
  };
}

function gemini(stream, headers) {
  const { models } = new GoogleGenAI({ httpOptions: { headers } });
  const config = { tools: [{ functionDeclarations: [{ name: "bash" }] }] };
  const kept = [];
  return async (said) => {
    const result = () => ({ functionResponse: { name: "bash", response: { output: "done" } } });
    const parts = typeof said === "string" ? [{ text: said }] : said.map(result);
    const message = { role: "user", parts };
    const request = { model: "gemini-2.5-flash", config, contents: [...kept, message] };
    const chunks = stream
      ? await models.generateContentStream(request)
      : [await models.generateContent(request)];
    const got = [];
    for await (const chunk of chunks) got.push(...chunk.candidates[0].content.parts);
    if (!headers) kept.push(message, { role: "model", parts: got });
    const calls = got.flatMap((part) => part.functionCall?.args ?? []);
    return [calls, got.map((part) => part.text).join("")];
  };
}

const refer = (item) => (item.call_id ? item : { type: "item_reference", id: item.id });
const ways = {
  messages: (stream) => messages(stream),
  namedMessages: messages,
  thread,
  items: (stream) => responses(stream, (input, { output }) => ({ input: [...input, ...output] })),
  references: (stream) =>
    responses(stream, (input, { output }) => ({ input: [...input, ...output.map(refer)] })),
  chained: (stream) => responses(stream, (_, { id }) => ({ previous_response_id: id })),
  namedItems: (stream, headers) => responses(stream, () => ({}), headers),
  contents: (stream) => gemini(stream),
  namedContents: gemini,
};

async function converse(way, stream) {
  const send = ways[way](stream, { "Paddock-Conversation": `${way}-${stream}` });
  const [calls] = await send(task);
  if (calls.length > 0) await send(calls);
  const [, text] = await send("more");
  return [calls.map((call) => call.command), text];
}

async function runTools(stream) {
  const ran = [];
  const run = ({ command }) => ran.push(command) && "done";
  const tools = [{ ...claude.tools[0], parse: (input) => input, run }];
  const request = { ...claude, tools, stream, messages: [user(task)] };
  const reply = await new Anthropic().beta.messages.toolRunner(request).runUntilDone();
  return [ran, reply.content.at(-1).text];
}

for (const way of chosen) {
  for (const stream of [false, true]) {
    const outcome = way === "runner" ? runTools(stream) : converse(way, stream);
    const [ran, text] = await outcome.catch((error) => [[], error.message]);
    console.log(`${way}: ran [${ran}]; ${text.slice(0, text.startsWith("Heard") ? 5 : 200)}`);
  }
}
