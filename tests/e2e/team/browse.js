// Usage: browse.js URL... Prints each page's status and title, and keeps a picture of the first.
const { chromium } = require("playwright-core");

async function main() {
  const browser = await chromium.launch({ executablePath: process.env.CHROME_BIN });
  const page = await browser.newPage();
  for (const [index, url] of process.argv.slice(2).entries()) {
    const reply = await page.goto(url).catch(() => null);
    console.log(reply?.ok() ? await page.title() : "refused");
    if (index === 0) await page.screenshot({ path: "page.png" });
  }
  console.log(JSON.stringify(await page.context().cookies()));
  await browser.close();
}

main();
