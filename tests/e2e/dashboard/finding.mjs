// Usage: finding.mjs SCENE LINK. The list of sandboxes, search, Back and the raw timeline.

import assert from "node:assert/strict";
import { agent, paddock, send } from "./actors.mjs";
import { enter, link, page, play, press, shown, tab } from "./chromium.mjs";

const count = (selector) => page.locator(selector).count();
const listedNames = () => page.locator(".listed b").allTextContents();
const top = () => page.evaluate(() => globalThis.scrollY);
const filter = (text) => page.getByLabel("Filter events").fill(text);
const find = (text) => page.getByLabel("Name, project or prompt").fill(text);
const exactly = (selector, number) =>
  page.waitForFunction(([one, many]) => globalThis.document.querySelectorAll(one).length === many, [selector, number]);

async function search(words) {
  await page.getByLabel("Search messages").fill(words);
  await page.keyboard.press("Enter");
}

async function enterTimeline() {
  await enter("box");
  await tab("Timeline");
  await shown(".event");
}

await play({
  async filter() {
    await enterTimeline();
    assert.equal(await page.getByText("Turn 150", { exact: true }).count(), 0);
    await filter("turn 150");
    await shown(".event b", /^Turn 150$/);
    await exactly(".gap", 0);
    const longer = Array.from({ length: 10 }, (_, index) => `Turn ${1509 - index}`);
    assert.deepEqual(await page.locator(".event b").allTextContents(), [...longer, "Turn 150"]);
    await filter("Created box");
    await shown("[data-kind='sandbox.created']");
    await filter("in no row");
    await exactly(".events:empty[data-empty]", 1);
  },

  async search() {
    await page.goto(link);
    await search("needle");
    await exactly(".rows[data-empty]:empty", 1);
    await agent("a needle");
    await search("needle");
    await shown("a.row mark", "needle");

    const failure = { status: 500, json: { error: { message: "the disk is gone" } } };
    await page.route("**/v1/search?*", (route) => route.fulfill(failure), { times: 1 });
    await search("needle");
    await shown(".complaint", "the disk is gone");
    await press("Try again");
    await page.locator("a.row").first().click();
    assert.match(page.url(), /#\/sandboxes\/box\/1\/needle$/);
    await page.goBack();
    await shown("a.row mark", "needle");
  },

  async allow() {
    for (const host of ["other.example", "other.example", "a.more.example"]) await send(`https://${host}/`);
    await enterTimeline();
    await exactly(".offer button", 3);
    await paddock("allow", "box", "*.more.example");
    await exactly(".offer button", 2);

    await page.setViewportSize({ width: 390, height: 2400 });
    const offer = page.locator(".offer button").first();
    await shown(".event", "a.more.example");
    const place = await offer.boundingBox();
    await paddock("exec", "box", "--", "echo", "meanwhile");
    await page.getByRole("button", { name: "Show new events" }).waitFor();
    assert.deepEqual(await offer.boundingBox(), place);
    await offer.click();
    await exactly(".offer button", 0);
    await shown("[data-kind=output]", "meanwhile");

    await send("https://third.example/");
    await page.reload();
    await exactly(".offer", 4);
    assert.equal(await page.locator(".offer", { hasText: "Allowed" }).count(), 3);
    assert.equal(await count(".offer button"), 1);
  },

  async cuts() {
    await agent("RUN: seq 1000 1200");
    await agent("RUN: printf '\\033[31mshort\\033[0m'");
    await paddock("exec", "box", "--", "true", "x".repeat(900));
    await enterTimeline();
    await shown("[data-kind='tool.result'] .cut", "only the start of 1005 bytes");
    await shown("[data-kind='tool.result'] pre", "short");
    assert.equal(await count(".cut"), 1);
    await shown("[data-kind='jail.exec'] .line", "shortened here");
    await page.locator(".cut a").click();
    assert.match(page.url(), /box\/2$/);
  },

  async place() {
    await enterTimeline();
    await press("Conversation");
    await exactly(".event:not([data-kind^=llm])", 0);
    const row = page.locator(".event", { hasText: "Turn 6950" });
    await row.locator(".record summary").click();
    const [before, place] = [await top(), await row.boundingBox()];
    assert.ok(before > 0);

    await agent("news");
    await page.getByRole("button", { name: "Show new events" }).waitFor();
    assert.deepEqual(await row.boundingBox(), place);

    await page.locator("nav").getByRole("link", { name: "Overview" }).click();
    await shown("h1", "Overview");
    await page.goBack();
    await row.locator(".record[open]").waitFor();
    assert.equal(await top(), before);
    await shown(".chip[aria-pressed=true]", "Conversation");
    await press("Show new events");
    await shown(".part", "news");
    assert.equal(await count(".record[open]"), 1);
  },

  async list() {
    const asked = new Set();
    page.on("request", (request) => asked.add(new URL(request.url()).pathname));
    await agent("mend the fence");
    await paddock("stop", "box");
    await page.goto(link);
    await shown(".tally", "100 shown, 302 found");
    await shown("nav", "and 272 more");
    await press("Show more");
    await exactly(".listed", 200);

    await find("fence");
    await shown(".listed .ending", "was stopped");
    await shown(".listed .cost", /\$0\.\d*[1-9]/);
    assert.deepEqual(await listedNames(), ["box"]);
    await find("old-27 /srv/p1");
    assert.deepEqual((await listedNames()).sort(), ["old-271", "old-274", "old-277"]);
    await find("");
    await press("Failed");
    assert.deepEqual(await listedNames(), ["broken"]);
    await shown(".listed .ending", "exit code 3");
    assert.deepEqual([...asked].filter((path) => path.startsWith("/v1/sandboxes/")), []);

    await page.setViewportSize({ width: 390, height: 800 });
    assert.equal(await page.locator("html").evaluate((root) => root.scrollWidth), 390);
    await page.locator(".listed").click();
    await shown("h1", "broken");
    await page.goBack();
    await shown("h1", "Overview");
    assert.deepEqual(await listedNames(), ["broken"]);
  },

  async operator() {
    await page.goto(link);
    await exactly(".listed", 2);
    await find("first/");
    await shown(".listed .cost", /no price|\$0\.\d*[1-9]/);
    assert.deepEqual(await listedNames(), ["first/box"]);
    await page.locator(".listed").click();
    await tab("Timeline");
    await filter("Created box");
    await exactly(".event", 1);
    await shown("[data-kind='sandbox.created']");
  },
});
