// Talks through the official SDKs, and sends only what is new.
//
//   sdk_client.mjs call     asks for a tool call in each conversation, and prints it
//   sdk_client.mjs answer   sends that call's result and one more message, and prints both replies
//   sdk_client.mjs busy     sends a message that the provider turns away once, and one more
//   sdk_client.mjs more     sends one more message
//   sdk_client.mjs together as call, but in all conversations at once

import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(process.env.AGENTS + "/");
const { Anthropic } = require("@anthropic-ai/sdk");
const { GoogleGenAI } = require("@google/genai");
const { OpenAI } = require("openai");

const schema = { type: "object", properties: { command: { type: "string" } } };
const headers = (name) => ({ "Paddock-Conversation": name });

// Each of these returns a function that sends {text} or {callId, result}. That gives the reply's
// text, or the command that it wants run.

function anthropic(name, streams) {
  const api = new Anthropic({ defaultHeaders: headers(name) }).messages;
  return async ({ text, callId, result }) => {
    const content = text ?? [{ type: "tool_result", tool_use_id: callId, content: result }];
    const request = {
      model: "claude-sonnet-4-5",
      max_tokens: 999,
      tools: [{ name: "bash", input_schema: schema }],
      messages: [{ role: "user", content }],
    };
    const reply = await (streams ? api.stream(request).finalMessage() : api.create(request));
    const last = reply.content.at(-1);
    return last.text ?? last.input.command;
  };
}

function chat(name, streams) {
  const api = new OpenAI({ defaultHeaders: headers(name) }).chat.completions;
  return async ({ text, callId, result }) => {
    const request = {
      model: "gpt-5",
      tools: [{ type: "function", function: { name: "bash", parameters: schema } }],
      messages: [
        text
          ? { role: "user", content: text }
          : { role: "tool", tool_call_id: callId, content: result },
      ],
    };
    const reply = await (streams ? api.stream(request).finalChatCompletion() : api.create(request));
    const { content, tool_calls: calls } = reply.choices[0].message;
    return content ?? JSON.parse(calls[0].function.arguments).command;
  };
}

async function respond(client, streams, { text, callId, result }, more) {
  const request = {
    model: "gpt-5",
    store: false,
    tools: [{ type: "function", name: "bash", parameters: schema }],
    input: text ?? [{ type: "function_call_output", call_id: callId, output: result }],
    ...more,
  };
  const api = client.responses;
  const reply = await (streams ? api.stream(request).finalResponse() : api.create(request));
  const last = reply.output.at(-1);
  const said = last.content?.[0].text ?? JSON.parse(last.arguments).command;
  return { said, id: reply.id, callId: last.call_id };
}

function responses(name, streams) {
  const client = new OpenAI({ defaultHeaders: headers(name) });
  return async (message) => (await respond(client, streams, message)).said;
}

// With no header of Paddock's: the client keeps the last reply's id, as it would with OpenAI.
function chained(name, streams) {
  const client = new OpenAI();
  return async (message) => {
    const last = JSON.parse(readFileSync(name, { encoding: "utf8", flag: "a+" }) || "{}");
    const reply = await respond(client, streams, { ...message, callId: last.callId }, {
      previous_response_id: last.id,
    });
    writeFileSync(name, JSON.stringify(reply));
    return reply.said;
  };
}

function gemini(name, streams) {
  const functionDeclarations = [{ name: "bash", parametersJsonSchema: schema }];
  const retryOptions = { attempts: 2, initialDelay: 0.1, httpStatusCodes: [529] };
  const { models } = new GoogleGenAI({ httpOptions: { headers: headers(name), retryOptions } });
  return async ({ text, result }) => {
    const functionResponse = { name: "bash", response: { output: result } };
    const request = {
      model: "gemini-2.5-flash",
      config: { tools: [{ functionDeclarations }] },
      contents: [{ role: "user", parts: [text ? { text } : { functionResponse }] }],
    };
    const chunks = streams
      ? await models.generateContentStream(request)
      : [await models.generateContent(request)];
    let said = "";
    for await (const chunk of chunks) said += chunk.functionCalls?.[0].args.command ?? chunk.text;
    return said;
  };
}

// The jail that asked for the call is gone, so its id comes from the daemon.
async function openCall(name) {
  const stored = await (await fetch(`http://paddock.internal/conversations/${name}`)).text();
  return stored.match(/(toolu|call)_\d+/)?.[0];
}

const steps = {
  call: async (send, name) => [await send({ text: `RUN: echo ${name}` })],
  answer: async (send, name) => [
    await send({ callId: await openCall(name), result: "done" }),
    await send({ text: "more" }),
  ],
  busy: async (send) => [await send({ text: "BUSY" }), await send({ text: "more" })],
  more: async (send) => [await send({ text: "more" })],
  together: (send, name) => steps.call(send, name),
};

for (const dialect of [anthropic, chat, responses, chained, gemini]) {
  for (const streams of [false, true]) {
    const name = `${dialect.name}-${streams ? "streamed" : "whole"}`;
    const step = steps[process.argv[2]](dialect(name, streams), name);
    const printed = step.then((said) => console.log(`${name}: ${said.join("; ")}`));
    if (process.argv[2] !== "together") await printed;
  }
}
