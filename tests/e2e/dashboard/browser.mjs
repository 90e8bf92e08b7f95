// Usage: browser.mjs SCENE LINK. Drives headless Chromium through one scene of the dashboard.

import assert from "node:assert/strict";
import { agent, hostile, paddock, send } from "./actors.mjs";
import { address, context, enter, go, page, play, press, shown, tab, token } from "./chromium.mjs";

const ids = () => page.$$eval(".event", (rows) => rows.map((row) => Number(row.dataset.id)));

const scenes = {
  async changes() {
    await enter("box");
    await tab("Timeline");
    await page.getByText("Show the changes").click();
    await shown(".patch ins", hostile);
    await shown(".changes", "tools on your machine run this file");
    assert.equal(await page.locator("main img, main script").count(), 0);
  },

  async approve() {
    await page.goto(address);
    await page.getByLabel("Token").fill("wrong");
    await press("Log in");
    await shown(".complaint", "not the token");
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
    await go("Approvals");
    assert.deepEqual(await context.cookies(), []);

    const first = send("https://api.example/pay", "-d", `${hostile}\u202e\u200b`);
    await shown(".approval dd", hostile);
    assert.equal(await page.title(), "(1) Paddock");
    assert.doesNotMatch(await page.locator("main").textContent(), /[\u202e\u200b]/);
    assert.equal(await page.locator("main img, main script").count(), 0);

    // A click that comes just as another card has slid under the pointer does nothing.
    const second = send("https://api.example/pay", "-d", "second");
    const other = page.locator(".approval", { hasText: "second" });
    await other.getByRole("button", { name: "Allow once" }).click({ trial: true });
    await other.evaluate((card) => {
      const observer = new globalThis.MutationObserver(() => card.querySelector(".primary").click());
      observer.observe(card.parentNode, { childList: true });
    });
    await press("Allow once", page.locator(".approval").first());
    assert.match(await first, /hello/);
    await other.getByLabel("Reason").fill("paid already");
    await press("Deny", other);
    assert.match(await second, /a person denied it: paid already/);

    const third = send("https://api.example/pay", "-d", "third");
    await press("Always", page.locator(".approval", { hasText: "third" }));
    await third;
    await press("Forget");
    await page.locator(".row").waitFor({ state: "detached" });
  },

  async timeline() {
    await enter("box");
    await tab("Timeline");
    assert.doesNotMatch(page.url(), /token/);
    await agent(`needle ${hostile}\u202egnp.exe`);
    await shown(".part p", hostile);
    await shown(".part .unseen", "U+202E");
    const working = agent(`RUN: echo '${hostile}' # push`);
    await shown(".approval .command", hostile);
    await press("Allow once");
    await working;
    for (const kind of ["tool.call", "tool.result"]) await shown(`[data-kind="${kind}"]`, hostile);
    assert.match(await send("https://other.example/"), /Paddock refused/);
    await shown("[data-kind=output]", "Paddock refused");
    assert.equal(await page.locator("main img, main script").count(), 0);

    await shown(".offer code", /^other\.example$/);
    await press("Allow host");
    await shown(".offer", "Allowed");
    assert.doesNotMatch(await send("https://other.example/"), /Paddock refused/);

    await shown("[aria-label=Memory] strong", "MiB");
    await shown("[aria-label=Spent] strong", /\$0\.\d*[1-9]/);
    await page.setViewportSize({ width: 360, height: 740 });
    assert.equal(await page.locator("html").evaluate((root) => root.scrollWidth), 360);

    await press("Freeze");
    await shown(".badge", "frozen");
    await press("Thaw");
    await shown(".badge", "running");
    page.once("dialog", (dialog) => dialog.accept());
    await press("Stop");
    await shown(".badge", "stopped");

    await page.keyboard.press("/");
    await page.keyboard.type("needle\n");
    await page.locator("a.row", { hasText: "needle" }).first().click();
    await shown(".typed", hostile);
  },

  async long() {
    await enter("box");
    await tab("Timeline");
    await shown(".event", "no details are kept");
    await shown("[data-kind='future.kind']", "n: 100998");
    assert.equal((await ids()).length, 100);
    await press("Show older");
    await page.locator(".event").nth(199).waitFor();
    assert.deepEqual(await ids(), Array.from({ length: 200 }, (_, index) => 100999 - index));
    await press("Sandbox");
    await shown("[data-kind='sandbox.created']", "box");
    assert.equal(await page.locator("[data-kind='future.kind']").count(), 0);
  },

  async pictures() {
    const shoot = (name) => page.screenshot({ path: `${process.env.RESULTS}/kept/${name}.png` });
    const load = "import time\nx = b'x' * (N << 20)\nfor _ in range(40):\n  sum(range(N * 20000)); time.sleep(.1)";
    await enter("checkout");
    for (const mib of [60, 190, 120]) {
      await agent("RUN: git status --short", "checkout");
      await paddock("exec", "checkout", "--", "python3", "-c", load.replaceAll("N", mib));
    }
    await agent("RUN: curl -sf https://other.example/rates.json || echo no rates", "checkout");
    const pushing = agent("RUN: git push origin fix-rounding", "checkout");
    await shown(".approval", "fix-rounding");
    await page.waitForTimeout(5000);
    await page.setViewportSize({ width: 1280, height: 1000 });
    await shoot("approval");
    await page.emulateMedia({ colorScheme: "dark" });
    await page.setViewportSize({ width: 390, height: 1500 });
    await page.waitForTimeout(2200);
    await shoot("phone");
    await page.setViewportSize({ width: 1280, height: 900 });
    await go("Overview");
    await page.waitForTimeout(1500);
    await shoot("overview");
    await press("Deny");
    await pushing;
  },
};

await play(scenes);
