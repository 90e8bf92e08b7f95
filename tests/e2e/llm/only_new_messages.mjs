// Says each argument in one conversation, with none of the earlier messages.
// It streams "two", and stops at "wait" to be killed.
import Anthropic from "@anthropic-ai/sdk";
import { writeFileSync } from "node:fs";

const client = new Anthropic({ defaultHeaders: { "Paddock-Conversation": "main" } });
for (const text of process.argv.slice(2)) {
  const request = { model: "m", max_tokens: 9, messages: [{ role: "user", content: text }] };
  if (text === "wait") {
    writeFileSync("waiting", "");
    await new Promise((resolve) => setTimeout(resolve, 60000));
  }
  const reply = await (text === "two"
    ? client.messages.stream(request).finalMessage()
    : client.messages.create(request));
  console.log(reply.content[0].text);
}
