// Usage: changes.mjs SCENE LINK. Reviews the files of the sandbox "box", from inside its project.

import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { agent, hostile, paddock } from "./actors.mjs";
import { enter, page, play, portray, press, shown, tab } from "./chromium.mjs";

const dialog = page.locator("dialog");
const row = (path) => page.locator(".file", { has: page.getByText(path, { exact: true }) });
const read = (path) => readFileSync(path, "utf8");
const inBox = (script) => paddock("exec", "box", "--", "bash", "-c", script);
const planned = () => dialog.locator(".planned code").allTextContents();

async function review() {
  await enter("box");
  await tab("Changes");
}

await play({
  async everything() {
    await review();
    await shown(".review h3", "210 files changed");
    assert.equal(await page.locator(".file").count(), 210);
    assert.match(await page.locator(".file").first().innerText(), /zz\/\.envrc\s+tools on your machine run this file/);
    await shown(".patch ins", hostile);
    assert.equal(await page.locator("main img, main script").count(), 0);
    await shown(".remark", /git ignores them, but tools on your machine run.*ignored\/\.envrc/);
    await shown(".remark", "Not shown: 1 changed file that git ignores");
    await shown(".remark", /checkpoints leave them out.*node_modules/);
    await shown(".remark", ".git has changed too");
    await portray("changes");

    for (const path of ["binary", "long", "longer", "link"]) await row(path).locator("summary").click();
    await row("binary").getByText("so no lines are shown").waitFor();
    await row("longer").getByText("too long to show here").waitFor();
    await row("link").getByText("It is a symbolic link").waitFor();
    await press("Show more (1,000 lines to go)");
    await shown(".patch ins", /^\+0+3000$/);
    await press("Show ignored files");
    await row("ignored/.envrc").waitFor();

    // The same list stands in the timeline.
    await tab("Timeline");
    await page.getByText("Show the changes").click();
    await shown(".changes .file:first-child", "tools on your machine run this file");
  },

  async live() {
    await inBox("echo one >m");
    const checkpoints = await paddock("checkpoints", "box");
    await review();
    await shown(".patch ins", "+one");
    await row("m").locator("ins").evaluate((line) => globalThis.getSelection().selectAllChildren(line));
    await inBox("echo new >a");
    await row("a").waitFor();
    assert.deepEqual(await page.locator(".file > summary code").allTextContents(), ["m", "a"]);
    await row("a").locator("summary").evaluate((summary) => summary.click());
    await shown(".patch ins", "+new");
    assert.equal(await page.evaluate(() => `${globalThis.getSelection()}`.trim()), "+one");
    // The numbers of lines stay the same.
    await inBox("echo two >m; rm a");
    await shown(".patch ins", "+two");
    await row("a").waitFor({ state: "detached" });
    const idle = await page.waitForResponse(/changes\?.*known=\w/);
    assert.deepEqual((await idle.json()).files, []);
    assert.equal(await paddock("checkpoints", "box"), checkpoints);
  },

  async undo() {
    await agent("RUN: echo first >a; echo first >b");
    await agent("RUN: echo second >c; echo second >d");
    await paddock("stop", "box");
    await review();
    await press("Undo the last prompt…");
    await shown("dialog pre", "echo second");
    assert.deepEqual(await planned(), ["c", "d"]);
    writeFileSync("d", "mine");
    await press("Undo", dialog);
    await shown("dialog .complaint", "nothing was undone");
    await shown("dialog .remark", /you may have changed these.*d/);
    assert.equal(read("c"), "second\n");
    await portray("undo");
    await press("Keep those…");
    await press("Undo", dialog);
    await shown("dialog", "reverses this");
    assert.deepEqual([existsSync("c"), read("d")], [false, "mine"]);
    await press("Close");
    await row("c").waitFor({ state: "detached" });

    await press("Undo this file…", row("a"));
    await press("Cancel");
    await press("Undo this file…", row("b"));
    await press("Undo", dialog);
    await shown("dialog", "reverses this");
    assert.deepEqual([read("a"), existsSync("b")], ["first\n", false]);
  },

  async undoConflict() {
    await agent("RUN: echo theirs >a");
    await paddock("stop", "box");
    writeFileSync("a", "mine");
    await review();
    await press("Undo this file…", row("a"));
    await press("Undo those too");
    await shown("dialog", "reverses this");
    assert.equal(existsSync("a"), false);
    const [, ...reversal] = (await dialog.locator("p code").textContent()).split(" ");
    await paddock(...reversal);
    assert.equal(read("a"), "mine");
  },

  async fork() {
    await agent("RUN: echo first >a");
    await agent("RUN: echo second >b");
    await review();
    await press("Fork at a turn…");
    await dialog.getByLabel("Moment").selectOption({ label: "Turn 2" });
    await dialog.getByLabel("Name of the fork").fill("box");
    await press("Fork", dialog);
    await shown("dialog .complaint", "box");
    await dialog.getByLabel("Name of the fork").fill("other");
    await press("Fork", dialog);
    await shown("dialog", "other has 2 turns");
    assert.match(await paddock("diff", "other", "--stat"), /^added +a .*\n1 file changed/);
  },

  // The copy has changed "mine" and added .envrc.
  async apply() {
    await review();
    await press("Apply to the project…");
    await shown("dialog", process.cwd());
    assert.deepEqual(await planned(), [".envrc", "mine"]);
    await shown("dialog .planned", "tools on your machine run this file");
    writeFileSync("mine", "edited");
    await press("Apply", dialog);
    await shown("dialog .complaint", "nothing was applied");
    assert.equal(existsSync(".envrc"), false);
    await shown("dialog .remark", /You have changed these too.*mine/);
    await portray("apply");
    await press("Apply, and set mine aside");
    await shown("dialog", "your version is now mine.before-apply");
    assert.deepEqual(["mine", "mine.before-apply", ".envrc"].map(read), ["theirs\n", "edited", "true\n"]);
    await press("Close");
    await press("Apply to the project…");
    await shown("dialog", "There is nothing to apply");
  },

  async operator() {
    await review();
    await shown("main", "An operator reads none of its files");
  },
});
