// What came of a prompt: its cost, the files that changed, and the ways back.

import { forkAt, undoPrompt } from "./acts.js";
import { get } from "./api.js";
import { byUrgency, exactly, fileDiff, fileHeading, notice, remark } from "./diff.js";
import { fill, h, keyed } from "./dom.js";
import { counted, dollars } from "./format.js";
import { shortened } from "./results.js";

/** @typedef {import("./diff.js").ChangedFile} ChangedFile */
/** @typedef {{from: string, to: string}} Span */

const filesInSight = 12;

/** @param {ReadableTurn[]} turns */
export function costOf(turns) {
  /** @param {ReadableTurn[]} some */
  const sum = (some) => some.reduce((total, turn) => total + (turn.cost_usd ?? 0), 0);
  const guessed = sum(turns.filter((turn) => !turn.priced));
  return dollars(sum(turns)) + (guessed > 0 ? `, of which ${dollars(guessed)} is a guess` : "");
}

/**
 * What changes between the end of a run and the next prompt is not the agent's work.
 * @param {import("./conversation_outline.js").Chapter} chapter
 * @param {TimelineEvent[]} checkpoints
 * @returns {Span}
 */
function spanOf({ first, steps, next }, checkpoints) {
  const last = steps.findLast((step) => "turn" in step)?.turn ?? first.turn;
  /** @param {number} turn */
  const isAfterwards = (turn) => turn >= last && turn < (next ?? Infinity);
  const end = checkpoints.find(({ at, turn }) => (at === "end" || at === "undo") && isAfterwards(Number(turn)));
  return { from: `${first.turn}`, to: end ? `c${end.checkpoint}` : `${next ?? ""}` };
}

/**
 * Brings a file's row up to date, with its patch if it is open.
 * @param {Element} row
 * @param {Sandbox} sandbox
 * @param {Span} span
 * @param {string} path
 */
async function showPatch(row, sandbox, span, path) {
  if (!row.hasAttribute("open")) return;
  const place = row.children[1];
  const shown = await get(`sandboxes/${sandbox.id}/changes`, { ...span, path, patch: 1 }).then(
    ({ files }) => h("div", ...files.map(fileDiff)),
    (error) => h("p.quiet", error.message),
  );
  if (shown.textContent !== place.textContent) fill(place, shown);
}

/**
 * A list of the files that changed, which `load` brings up to date.
 * @param {Sandbox} sandbox
 * @param {() => Span} span
 * @param {AbortSignal} signal
 */
function fileList(sandbox, span, signal) {
  const [list, rest, remarks] = [h("div.touched"), h("div"), h("div")];
  /** @type {(file: ChangedFile) => HTMLElement} */
  const row = ({ path }) => {
    const element = h("details.file", h("summary.heading"), h("div", h("p.quiet", "Loading…")));
    element.addEventListener("toggle", () => showPatch(element, sandbox, span(), path));
    return element;
  };
  const show = keyed(list, (file) => file.path, row, signal);
  let most = filesInSight;
  let round = 0;

  /** @param {ChangedFile[]} files */
  function showFiles(files) {
    show(files.slice(0, most));
    files.slice(0, most).forEach((file, index) => {
      fill(list.children[index].children[0], ...fileHeading(file));
      showPatch(list.children[index], sandbox, span(), file.path);
    });
    const showAll = () => {
      most = Infinity;
      showFiles(files);
      return null;
    };
    fill(rest, files.length > most && shortened(null, `Show all ${exactly(files.length, "file")}`, showAll));
  }
  async function load() {
    const mine = ++round;
    const changes = await get(`sandboxes/${sandbox.id}/changes`, span()).catch((error) => ({ error }));
    if (mine !== round) return;
    if (changes.error) return fill(remarks, h("p.quiet", `Its changes cannot be shown: ${changes.error.message}`));
    const { files, git_changed, ignored, ignored_runnables = [], left_out, notices = [] } = changes;
    showFiles(byUrgency(files));
    const facts = [
      files.length + ignored + left_out.length === 0 && "No file changed.",
      git_changed && ".git changed.",
      ignored > 0 && `${exactly(ignored, "file")} that git ignores changed.`,
    ].filter(Boolean);
    fill(
      remarks,
      facts.length > 0 && h("p.quiet", facts.join(" ")),
      remark("Git ignores these, and tools on your machine run them:", ignored_runnables),
      remark("These changed too, but checkpoints leave them out:", left_out),
      ...notices.map(notice),
    );
  }
  return { elements: [list, rest, remarks], load };
}

/**
 * The files are asked for only while it is in sight, since a run may have hundreds of prompts.
 * @param {Sandbox} sandbox
 * @param {AbortSignal} signal
 */
export function outcome(sandbox, signal) {
  /** @type {Span} */
  let span = { from: "", to: "" };
  let [version, loaded, isInSight] = ["", "", false];
  const files = fileList(sandbox, () => span, signal);
  const cost = h("span.quiet");
  const buttons = h("div.buttons", cost);
  const element = h("div.outcome", ...files.elements, buttons);

  function freshen() {
    if (!isInSight || loaded === version) return;
    loaded = version;
    files.load();
  }
  const observer = new IntersectionObserver(
    (entries) => {
      isInSight = entries[entries.length - 1].isIntersecting;
      freshen();
    },
    { rootMargin: "600px" },
  );
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());

  /**
   * @param {import("./conversation_outline.js").Chapter} chapter
   * @param {TimelineEvent[]} checkpoints
   */
  function update(chapter, checkpoints) {
    const { first, turns, next } = chapter;
    if (version === "") buttons.append(undoPrompt(sandbox, first.turn), forkAt(sandbox, first.turn));
    const words = `${costOf(turns)} · ${counted(turns.length, "turn")}`;
    if (cost.textContent !== words) fill(cost, words);
    span = spanOf(chapter, checkpoints);
    version = `${span.to} ${turns.length} ${next ?? checkpoints.length}`;
    freshen();
  }
  return { element, update };
}
