// Headless Chromium, for a script of scenes whose arguments are SCENE and LINK.

import assert from "node:assert/strict";
import { createRequire } from "node:module";

const { chromium } = createRequire(`${process.env.AGENTS}/`)("playwright-core");
export const link = process.argv[3];
export const [address, token] = link.split("#token=");

const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
export const context = await browser.newContext({ viewport: { width: 1280, height: 900 } });
export const page = await context.newPage();
const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => {
  if (message.type() === "warning" || /Content Security|Trusted/.test(message.text())) {
    faults.push(message.text());
  }
});
page.on("request", (request) => request.url().startsWith(address) || faults.push(request.url()));
// These are no faults, since scenes cut connections, but they explain a page that stays blank.
const unanswered = [];
page.on("requestfailed", (request) => unanswered.push(`${request.url()} ${request.failure()?.errorText}`));

export const press = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
export const shown = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
export const go = (name) => page.locator("nav").getByRole("link", { name }).click();
export const tab = (name) => page.locator(".tabs").getByRole("link", { name }).click();

export async function enter(name) {
  await page.goto(link);
  await go(name);
}

/** Keeps pictures of the page, dark and light, narrow and wide, and checks that it fits each width. */
export async function portray(name, height = 900) {
  for (const [colorScheme, width] of [["dark", 390], ["light", 390], ["dark", 1280], ["light", 1280]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height });
    await page.screenshot({ path: `${process.env.RESULTS}/kept/${name}-${colorScheme}-${width}.png` });
    assert.equal(await page.locator("html").evaluate((root) => root.scrollWidth), width);
  }
}

/** Plays the chosen scene, and exits. An error or a warning of the page fails it. */
export async function play(scenes) {
  try {
    await scenes[process.argv[2]]();
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(error, faults, unanswered, await page.locator("body").innerText());
    process.exitCode = 1;
  }
  await browser.close();
  process.exit();
}
