// Slack's own packages talk to the stand-in, by both ways, which shows that it speaks their wire.
const assert = require("node:assert/strict");
const { App } = require("@slack/bolt");
const { WebClient } = require("@slack/web-api");

const token = "xoxb-made-up-bot-token";
const drive = async (method, body) =>
  (await fetch(`https://slack.com/api/test.${method}`, { method: "POST", body: JSON.stringify(body) })).json();

async function converse(options, url) {
  const app = new App({ token, ...options });
  const text = { type: "plain_text", text: "Approve" };
  const blocks = [{ type: "actions", elements: [{ type: "button", text, action_id: "approve", value: "7" }] }];
  const asked = new Promise((resolve) =>
    app.event("app_mention", async ({ event, say }) => resolve(await say({ text: "sure?", blocks, thread_ts: event.ts }))),
  );
  const pressed = new Promise((resolve) =>
    app.action("approve", async ({ ack, body }) => (await ack(), resolve(`${body.user.id} ${body.actions[0].value}`))),
  );
  await app.start();
  await drive("say", { text: "<@U0BOT> hello", url });
  const { channel, ts } = await asked;
  await drive("press", { user: "U0APPROVER", button: "approve", url });
  assert.equal(await pressed, "U0APPROVER 7");
  await app.client.chat.update({ channel, ts, text: "done" });
  await app.stop();
}

async function exchangeFiles() {
  const client = new WebClient(token);
  const channel = "C0FILES";
  const { ts } = await client.chat.postMessage({ channel, text: "first" });
  await drive("fill", { count: 120, text: "more", channel, thread_ts: ts });
  const seen = new Set();
  for await (const page of client.paginate("conversations.replies", { channel, ts }))
    for (const message of page.messages) seen.add(message.ts);
  assert.equal(seen.size, 121);

  const file = Buffer.from([0, 255, 13, 10]);
  const sent = await client.filesUploadV2({ channel_id: channel, thread_ts: ts, filename: "a.png", file });
  const { uploads } = await drive("state", {});
  assert.deepEqual(uploads, [{ name: "a.png", channel_id: channel, thread_ts: ts, base64: file.toString("base64") }]);
  const { id } = sent.files[0].files[0];
  assert.equal((await client.files.info({ file: id })).file.size, 4);
  await drive("revoke", { scope: "files:read" });
  await assert.rejects(client.files.info({ file: id }), /missing_scope/);
}

async function main() {
  await converse({ socketMode: true, appToken: "xapp-made-up-app-token" });
  await drive("limit", {});
  await new Promise((resolve) => setTimeout(resolve, 600));
  await converse({ signingSecret: "made-up-signing", port: 3000 }, "http://127.0.0.1:3000/slack/events");
  await exchangeFiles();
  const { breaches, limited, acks } = await drive("state", {});
  assert.deepEqual({ breaches, limited, acks }, { breaches: [], limited: 1, acks: 6 });
  const long = { channel: "C0OTHER", text: "x".repeat(4001) };
  await assert.rejects(new WebClient(token).chat.postMessage(long), /msg_too_long/);
  await assert.rejects(new WebClient("xoxb-wrong").auth.test(), /invalid_auth/);
  process.exit(0);
}

main();
