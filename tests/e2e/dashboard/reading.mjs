// Usage: reading.mjs SCENE LINK. The scenes of a run that is read as a conversation.

import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { hostile, paddock } from "./actors.mjs";
import { address, enter, link, page, play, portray, press, shown, tab } from "./chromium.mjs";

const act = (steps, box = "box") => paddock("exec", box, "--", "python3", "play.py", JSON.stringify(steps));
const bash = (command, say) => ({ tool: "Bash", input: { command }, say });
const texts = (selector) => page.locator(selector).allTextContents();
const open = (label) => page.locator("summary", { hasText: label }).first().click();
const shoot = (name) => page.screenshot({ path: `${process.env.RESULTS}/kept/${name}.png` });

async function assertOnlyText() {
  assert.equal(await page.locator("main img, main script, .conversation a[href]").count(), 0);
  const text = await page.locator(".prompts").innerText();
  assert.doesNotMatch(text, /\{"|\u202e|U\+001B|tool[._](call|result)|<system-reminder>|<environment_context>/);
}

// What real agents make of `cat notes.md`, and then of an edit.
async function realAgent() {
  await enter("box");
  await shown(".prompts .command", "cat notes.md");
  await shown(".step .ink-red", "FAILED");
  await shown(".step .printed", hostile);
  await shown(".markdown", hostile);
  await shown(".edit ins", "+fresh");
  const prompts = await texts(".steps > .turn > .typed");
  assert.deepEqual(prompts.slice(0, 2).map((text) => /RUN|CALL/.exec(text)?.[0]), ["RUN", "CALL"]);
  await page.locator(".outcome").nth(1).scrollIntoViewIfNeeded();
  await shown(".touched", "made.txt");
  assert.equal(await page.locator("main img, main script, .conversation a[href]").count(), 0);
  assert.doesNotMatch(await page.locator(".step").first().innerText(), /\{"|U\+001B/);
}

async function showNotes(tag) {
  assert.equal(await page.locator(".prompts .printed:visible", { hasText: tag }).count(), 0);
  await open("that the agent added");
  await shown("details .printed", tag);
}

await play({
  async claude() {
    await realAgent();
    await shown(".markdown strong", "bold");
    await shown(".aside > summary", "Subagent · HOLD");
    assert.equal(await page.locator(".aside", { hasText: "Subagent" }).count(), 10);
    await portray("claude", 1800);
    await showNotes("<system-reminder>");
    await tab("Changes");
    await shown(".patch ins", "+fresh");
    await portray("claude-changes");
    await tab("Timeline");
    await shown(".event", "Turn");
    await portray("claude-timeline");
  },

  async codex() {
    await realAgent();
    await shown(".result", "An empty result.");
    await shown(".steps > .turn > .typed", "Only talk");
    await portray("codex", 1800);
    await showNotes("<environment_context>");

    await press("Undo from this prompt…", page.locator(".outcome").nth(1));
    await shown("dialog .planned", "made.txt");
    assert.equal(existsSync("made.txt"), true);
    await press("Undo");
    await shown("dialog", "reverses this");
    assert.equal(existsSync("made.txt"), false);
  },

  async opencode() {
    await realAgent();
    await shown(".edit del", "-stale");
    await shown(".aside > summary", "Side call");
  },

  async live() {
    writeFileSync("a.txt", "one\ntwo\n");
    await enter("box");
    await shown(".console .command", "sleep 280");
    const say = `# Plan\n- **first** ${hostile}\u202e\n- [docs](https://other.example/a) ![x](https://other.example/b.png)\n\n|a|b|\n|---|---|\n|1|2|`;
    const edit = { tool: "Edit", input: { file_path: "a.txt", old_string: "one\ntwo", new_string: "one\nthree" } };
    const working = act([
      { aside: true, prompt: "Name this", say: "A title" },
      { prompt: hostile },
      bash(String.raw`printf '\033[1;31mred\033[0m plain'`, say),
      edit,
      bash("echo push one"),
      { say: "Done." },
      { prompt: "Once more" },
      bash("echo push two"),
    ]);
    await shown(".approval", "push one");
    await shown(".markdown li strong", "first");
    await shown(".markdown li", hostile);
    await shown(".markdown td", "2");
    assert.deepEqual(await texts(".address"), ["(https://other.example/a)", "(https://other.example/b.png)"]);
    assert.deepEqual(await texts(".step .ink-red.bold"), ["red"]);
    await shown(".edit ins", "three");
    assert.deepEqual(await texts(".edit > *"), [" one\n", "-two\n", "+three\n"]);
    await open("Side call");
    await shown(".aside .markdown", "A title");

    await press("Allow once");
    await shown(".verdict", "Approved by");
    await press("Deny", page.locator(".approval", { hasText: "push two" }));
    await working;
    await shown(".verdict", "Refused: a person denied it");
    assert.equal(await page.locator(".aside[open]").count(), 1);
    assert.deepEqual(await texts(".steps > .turn > .typed"), [hostile, "Once more"]);
    await assertOnlyText();

    const first = page.locator(".outcome").first();
    await first.scrollIntoViewIfNeeded();
    await shown(".outcome", /\$0\.\d*[1-9]\d* · 5 turns/);
    await first.locator("summary", { hasText: "a.txt" }).click();
    await shown(".touched ins", "three");
    await shown(".outcome", "No file changed.");
    await first.getByRole("button", { name: "Undo from this prompt" }).click();
    await shown("dialog", "a.txt");
    await press("Cancel");
    await page.setViewportSize({ width: 390, height: 800 });
    assert.equal(await page.locator("html").evaluate((root) => root.scrollWidth), 390);
  },

  async whole() {
    const printing = (lines) => bash(`yes 'ok, and a long line of it: ${"x".repeat(50)}' | head -${lines}; echo FAI'LED'${lines}`);
    const deep = `${">".repeat(100)} deep`;
    await act([{ prompt: "Test" }, printing(5), printing(30), printing(900), { say: deep }]);
    await enter("box");
    await shown(".result", "FAILED5");
    await shown(".said", deep);
    assert.equal(await page.locator(".answer", { hasText: /FAILED(30|900)/ }).count(), 0);
    await press("Show all of it");
    await shown(".result", "FAILED30");
    await press("Show all 70,210 bytes");
    await shown(".result", "FAILED900");

    await page.keyboard.press("/");
    await page.keyboard.type("failed900\n");
    await page.locator("a.row", { hasText: "FAILED900" }).first().click();
    await shown(".result mark", "FAILED900");
    await page.waitForFunction(() => {
      const { top } = globalThis.document.querySelector(".result mark").getBoundingClientRect();
      return top > 0 && top < globalThis.innerHeight;
    });

    await page.goto(`${address}#/sandboxes/box/4`);
    await page.locator("mark").waitFor({ state: "detached" });
    await shown(".result", "FAILED900");
    await page.goto(`${address}#/sandboxes/box/99`);
    await shown(".conversation", "Turn 99 is not in the history.");
  },

  async wrapped() {
    await act([{ prompt: "Test" }, bash(`printf '{"output": "%s"}' "$(seq -f 'line %g' -s '\\n' 300)"`), { say: "Done." }]);
    await enter("box");
    await shown(".beginning .printed", "line 1 line 2");
    assert.doesNotMatch(await page.locator(".answer").innerText(), /\{"|\\n/);
    await press("Show all of it");
    await page.locator(".beginning").waitFor({ state: "detached" });
    await shown(".result .printed", "line 300");
  },

  async outcome() {
    writeFileSync(".gitignore", "out\n");
    await act([{ prompt: "Build" }, bash("mkdir out; touch out/.envrc $(seq -f made%g 13)"), { say: "Built." }]);
    const changes = /\/changes\?/;
    await page.route(changes, (route) => route.fulfill({ status: 500, json: { error: { message: "no room" } } }));
    await enter("box");
    await shown(".outcome", "Its changes cannot be shown: no room");
    await page.unroute(changes);
    await press("Try again");
    await shown(".touched", "made");
    assert.equal(await page.locator(".touched .file").count(), 12);
    await press("Show all 13 files");
    await shown(".touched", "made9");
    await shown(".outcome .remark", /tools on your machine run.*out\/\.envrc/);

    await press("Fork at turn 1…", page.locator(".outcome"));
    await press("Fork");
    await shown("dialog", "box-1 has 1 turn.");
    await page.locator("dialog").getByRole("link", { name: "box-1" }).click();
    await shown("h1", "box-1");
    await shown(".typed", "Build");
  },

  async silent() {
    await enter("box");
    await shown(".console .command", "printf");
    await shown(".console .ink-green", "fine");
    await shown(".console", "Ended with code 3");
  },

  async served() {
    await enter("box");
    await shown(".typed", "Greet");
    await shown(".markdown em", "Hello");
  },

  async overseen() {
    await page.goto(link);
    await page.locator("nav").getByRole("link", { name: "first/box" }).click();
    await shown("main", "An operator reads no conversation");
  },

  async picture() {
    writeFileSync("cart.py", "def total(prices):\n    return int(sum(prices) * 100) / 100\n");
    const edit = {
      file_path: "cart.py",
      old_string: "def total(prices):\n    return int(sum(prices) * 100) / 100",
      new_string: "def total(prices):\n    return round(sum(prices), 2)",
    };
    writeFileSync("check", String.raw`printf '\033[32mok\033[0m  an empty cart\n\033[32mok\033[0m  19.99 stays 19.99\n'`);
    await act(
      [
        { prompt: "A cart of 19.99 is charged as 19.98. Find out why, and fix it." },
        { tool: "Edit", input: edit, say: "`total` **truncates** where it should round." },
        bash("sh check"),
        { say: "Fixed: the total is now rounded to the cent, and both checks pass." },
      ],
      "checkout",
    );
    await page.setViewportSize({ width: 1280, height: 900 });
    await enter("checkout");
    await shown(".touched", "cart.py");
    await shown("[aria-label=Memory] strong", "MiB");
    await shoot("dashboard");
    await page.emulateMedia({ colorScheme: "dark" });
    await page.setViewportSize({ width: 390, height: 1600 });
    await shoot("conversation-phone");
  },
});
