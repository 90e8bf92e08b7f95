// Drives the dashboard in headless Chromium: dashboard.mjs STEP LINK

import assert from "node:assert/strict";
import { createRequire } from "node:module";

const { chromium } = createRequire(`${process.env.AGENTS}/`)("playwright-core");
const [step, link] = process.argv.slice(2);
const hostile = "<img src=x onerror=alert(1)><script>alert(2)</script>";

const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const page = await browser.newPage({ viewport: { width: 1240, height: 900 } });
const problems = [];
page.on("dialog", (dialog) => problems.push(`a dialog: ${dialog.message()}`));
page.on("pageerror", (error) => problems.push(error.message));
page.on("request", (request) => {
  if (new URL(request.url()).origin !== new URL(link).origin) problems.push(request.url());
});

const press = (name, within = page) => within.getByRole("button", { name, exact: true }).first().click();
const see = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const open = (name) => page.locator("nav").getByRole("link", { name }).click();

const steps = {
  async work() {
    await page.goto(new URL(link).origin);
    await page.getByLabel("Token").fill("guess");
    await press("Log in");
    await see(".complaint", "not the token");
    await page.getByLabel("Token").fill(link);
    await press("Log in");

    await see(".approval", hostile);
    assert.equal(await page.title(), "(1) Paddock");
    await see(".approval", "\\u202e");
    await press("Allow once");
    await open("box");
    await see("[data-kind='approval.granted']", "dashboard");
    await see("[data-kind='llm.turn']", hostile);
    await see("[data-kind='output']", hostile);
    await see("[data-kind='llm.turn'] .unseen", "U+202E");
    assert.equal(await page.locator("main img, main script").count(), 0);

    await press("Allow host");
    await see(".offer", "Allowed other.example");
    await page.getByLabel("Search messages").fill("onerror");
    await page.keyboard.press("Enter");
    await see("a.row", "<img src=x");
    assert.equal(await page.locator("main img, main script").count(), 0);

    await page.setViewportSize({ width: 375, height: 700 });
    await page.goto(`${new URL(link).origin}/#/sandboxes/box`);
    await see("[data-kind='llm.turn']", hostile);
    assert.ok(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"));
    assert.deepEqual(await page.context().cookies(), []);
  },

  async picture() {
    await page.goto(link);
    await see(".approval", "git push");
    await page.screenshot({ path: "overview.png" });
    await open("shop");
    await see("[data-kind='llm.turn']", "Turn");
    await page.waitForTimeout(2000);
    await page.screenshot({ path: "dashboard.png" });
    await page.emulateMedia({ colorScheme: "dark" });
    await page.setViewportSize({ width: 390, height: 1300 });
    await page.waitForTimeout(1000);
    await page.screenshot({ path: "phone.png" });
  },
};

try {
  await steps[step]();
  assert.deepEqual(problems, []);
} catch (error) {
  console.error(problems, await page.locator("body").innerText());
  throw error;
} finally {
  await browser.close();
}
