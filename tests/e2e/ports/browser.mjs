// Usage: browser.mjs LINK NEIGHBOURS_LINK. Chromium logs in to two sandboxes' pages.

import assert from "node:assert/strict";
import { createRequire } from "node:module";

const { chromium } = createRequire(`${process.env.AGENTS}/`)("playwright-core");
const [link, neighboursLink] = process.argv.slice(2);
const { origin, hostname } = new URL(link);

const browser = await chromium.launch({
  executablePath: "/usr/bin/chromium",
  args: ["--ignore-certificate-errors", "--host-resolver-rules=MAP *.pages.test 127.0.0.1"],
});
const context = await browser.newContext();

const talk = (page) =>
  page.evaluate(
    (url) =>
      new Promise((resolve) => {
        const socket = new globalThis.WebSocket(url);
        socket.onopen = () => socket.send("hello");
        socket.onmessage = (message) => resolve(message.data);
        socket.onerror = () => resolve("refused");
      }),
    `${origin.replace("http", "ws")}/talk`,
  );
const read = (page, path) =>
  page.evaluate((url) => fetch(url, { credentials: "include" }).then((r) => r.text(), () => "refused"), origin + path);

// The link is clicked on another site's page.
const own = await context.newPage();
await own.setContent(`<a href="${link}">open</a>`);
await own.click("a");
await own.locator("h1").waitFor();
assert.equal(own.url(), `${origin}/`);
await own.reload();
assert.equal(await own.locator("h1").textContent(), "site");
assert.equal(await talk(own), "got hello");
assert.equal(await read(own, "/cached"), "private");
await read(own, "/cookies");

const login = (await context.cookies()).find((cookie) => cookie.name === "__Host-paddock");
assert.equal(login.domain, hostname);
const inSight = await own.evaluate(() => {
  const { document, navigation } = globalThis;
  const addresses = [...navigation.entries(), navigation.activation?.from].map((entry) => entry?.url);
  return JSON.stringify([document.cookie, document.referrer, addresses, performance.getEntries()]);
});
assert.match(inSight, /wide=1/);
const registered = await own.evaluate(() =>
  globalThis.navigator.serviceWorker.register("/worker.js").catch((error) => error.message),
);
assert.match(registered, /403/);

const neighbour = await context.newPage();
await neighbour.goto(neighboursLink);
await neighbour.locator("h1").waitFor();
assert.equal(await neighbour.evaluate(() => globalThis.document.cookie), "");
assert.equal(await talk(neighbour), "refused");
assert.equal(await read(neighbour, "/ridden"), "refused");
assert.equal(await neighbour.evaluate((url) => fetch(url).then((r) => r.text(), () => "refused"), `${origin}/cached`), "refused");
await neighbour.evaluate((domain) => {
  globalThis.document.cookie = `__Host-paddock=tossed; Secure; Path=/; Domain=${domain}`;
  if (domain === "localhost") globalThis.document.cookie = `tossed=1; Domain=${domain}`;
}, hostname.slice(hostname.indexOf(".") + 1));
for (const [method, path] of [["post", "/ridden"], ["get", "/ridden"], ["get", "/.paddock/enter"]]) {
  await neighbour.goto(new URL(neighboursLink).origin);
  await neighbour.setContent(`<form method=${method} action="${origin}${path}"><button>go</button></form>`);
  const [response] = await Promise.all([neighbour.waitForResponse((r) => r.url().startsWith(origin)), neighbour.click("button")]);
  assert.equal(response.status(), 403, `${method} ${path}`);
  await neighbour.waitForURL((url) => url.origin === origin);
}

await read(own, "/last");
const seen = await read(own, "/seen");
assert.match(seen, /\/last/);
assert.doesNotMatch(seen, /ridden|tossed|__Host/);
for (const secret of [new URL(link).searchParams.get("token"), login.value]) {
  assert.ok(!(seen + inSight).includes(secret));
}
await browser.close();
