// Usage: believable.mjs SCENE LINK. What the page says of approvals, spending and itself is so.

import assert from "node:assert/strict";
import { agent, paddock, send } from "./actors.mjs";
import { enter, go, page, play, press, shown } from "./chromium.mjs";

const pay = (...options) => send("https://api.example/pay", ...options);
const card = (hasText) => page.locator(".approval", { hasText });

async function shoot(name) {
  for (const [colorScheme, width] of [["dark", 390], ["light", 1280]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 900 });
    assert.equal(await page.locator("html").evaluate((root) => root.scrollWidth), width);
    await page.screenshot({ path: `${process.env.RESULTS}/kept/${name}-${colorScheme}.png`, fullPage: true });
  }
}

await play({
  async cards() {
    await enter("Approvals");
    const paying = pay("-H", "X-Why: rent", "-d", '{"to": {"name": "Shop", "parts": [1, "two"]}}');
    const pushing = agent("RUN: git push origin main");
    await shown(".approval .command", "git push origin main");
    await shown(".approval dd", "Shop");
    const text = (await page.locator(".approval").allInnerTexts()).join("\n");
    assert.doesNotMatch(text, /[{}[\]]|free_text|body_|source:/);
    for (const piece of ["POST https://api.example/pay", "rent", "parts", "two", "Bash"]) assert.ok(text.includes(piece), piece);
    await card("Shop").getByText("As sent").click();
    await shown(".approval pre", '{"to": {"name": "Shop", "parts": [1, "two"]}}');
    await shoot("cards");
    await press("Deny", card("Shop"));
    // The other card moves up, and takes no click meanwhile.
    await card("Shop").waitFor({ state: "detached" });
    await press("Deny", card("git push"));
    await shown(".toast", "Denied: Bash git push origin main");
    await Promise.all([paying, pushing]);
  },

  async frozen() {
    await enter("Approvals");
    const working = agent("RUN: touch ran # push");
    await shown(".approval");
    await paddock("freeze", "box");
    await shown(".approval .caution", "frozen");
    await press("Allow once");
    await shown(".toast", "runs after the thaw");
    await paddock("thaw", "box");
    await working;
  },

  async remembered() {
    await enter("Approvals");
    for (const body of ["sum=5", "sum=900"]) {
      const paying = pay("-d", body);
      await press("Always", card(body));
      await paying;
      await shown(".row .covers", body);
    }
    assert.equal(await page.locator(".row .covers", { hasText: "sum=5" }).count(), 1);
    await shoot("remembered");
  },

  async service() {
    await enter("Approvals");
    await shown(".approval dd", "other.example");
    await shown(".approval .caution", "anything can be sent");
    await press("Always");
    await shown(".row .covers", "connect to other.example");
  },

  async suspended() {
    const ui = Number(process.env.UI);
    await enter("Approvals");
    await shown("[data-empty^=Nothing]");
    process.kill(ui, "SIGSTOP");
    const paying = pay("-d", "meanwhile");
    await shown(".problem", "Not connected");
    await shown("[data-empty^='Not connected']");
    process.kill(ui, "SIGCONT");
    await card("meanwhile").getByLabel("Reason").fill("kept");

    process.kill(ui, "SIGSTOP");
    await shown("[inert] .countdown", "may have closed");
    await shoot("suspended");
    process.kill(ui, "SIGCONT");
    await press("Deny");
    assert.match(await paying, /denied it: kept/);
    await shown("body:has(.problem:empty)");
  },

  async stale() {
    await page.addInitScript("console.warn = () => {}");
    await enter("Approvals");
    const fail = () =>
      page.route("**/v1/answers", (route) => route.fulfill({ status: 500, json: { error: { message: "no disk" } } }));
    await fail();
    await shown(".problem", /stale.*no disk/);
    await page.unrouteAll();
    await shown("body:has(.problem:empty)");

    await fail();
    await shown(".problem", "stale");
    await go("Overview");
    await shown("body:has(.problem:empty)");
  },

  async fork() {
    await agent("RUN: true");
    await paddock("stop", "box");
    await paddock("fork", "box", "twig");
    const { cost_usd } = JSON.parse(await paddock("budget", "twig", "--json"));
    assert.ok(cost_usd > 0.001 && cost_usd < 0.1, `${cost_usd}`);
    await enter("twig");
    await shown("[aria-label=Spent] strong", `$${cost_usd.toFixed(4)}`);
  },
});
