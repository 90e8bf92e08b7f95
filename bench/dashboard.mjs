// Usage: dashboard.mjs LINK LABEL ADDRESS SELECTOR COMMAND... Times a fresh load of a view, until
// SELECTOR is found and a frame is drawn, beside the command.

import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";

const { chromium } = createRequire(`${process.env.AGENTS}/`)("playwright-core");
const [link, label, address, selector, program, ...words] = process.argv.slice(2);
const runs = 5;

async function medianMs(measure) {
  const times = [];
  for (let run = 0; run < runs; run++) times.push(await measure());
  return times.sort((a, b) => a - b)[runs >> 1];
}

const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
await page.goto(link);
await page.locator("nav").waitFor();

const viewMs = await medianMs(async () => {
  await page.goto("about:blank");
  await page.goto(`${link.split("#")[0]}#/${address}`, { waitUntil: "commit" });
  return page.evaluate(async (wanted) => {
    const frame = () => new Promise((resolve) => globalThis.requestAnimationFrame(resolve));
    while (!globalThis.document.querySelector(wanted)) {
      if (performance.now() > 60000) throw new Error(`${wanted} never came`);
      await frame();
    }
    await frame();
    return performance.now();
  }, selector);
});
await browser.close();

const commandMs = await medianMs(() => {
  const began = performance.now();
  execFileSync(program, words, { stdio: "ignore" });
  return performance.now() - began;
});
const ratio = (viewMs / commandMs).toFixed(1);
console.log(`${label} opens in ${viewMs.toFixed(0)} ms, ${ratio} times \`${program} ${words.join(" ")}\`. The target is 1000 ms.`);
