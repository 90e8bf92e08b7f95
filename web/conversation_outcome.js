// What came of a prompt: its cost, the files that changed, and the ways back.

import { forkAt, undoPrompt } from "./acts.js";
import { button, messageOf } from "./buttons.js";
import { ChangeList } from "./change_list.js";
import { fill, h } from "./dom.js";
import { counted, dollars } from "./format.js";

/** @param {ReadableTurn[]} turns */
export function costOf(turns) {
  /** @param {ReadableTurn[]} some */
  const sum = (some) => some.reduce((total, turn) => total + (turn.cost_usd ?? 0), 0);
  const guessed = sum(turns.filter((turn) => !turn.priced));
  return dollars(sum(turns)) + (guessed > 0 ? `, of which ${dollars(guessed)} is a guess` : "");
}

/**
 * Where a prompt's changes end. What changes between the end of a run and the next prompt is not the agent's work.
 * @param {import("./conversation_outline.js").Chapter} chapter
 * @param {TimelineEvent[]} checkpoints
 */
function endOf({ first, steps, next }, checkpoints) {
  const last = steps.findLast((step) => "turn" in step)?.turn ?? first.turn;
  /** @param {number} turn */
  const isAfterwards = (turn) => turn >= last && turn < (next ?? Infinity);
  const end = checkpoints.find(({ at, turn }) => (at === "end" || at === "undo") && isAfterwards(Number(turn)));
  return end ? `c${end.checkpoint}` : `${next ?? ""}`;
}

/**
 * The files are asked for only while it is in sight, since a run may have hundreds of prompts.
 * @param {Sandbox} sandbox
 * @param {number} turn the one that the prompt began
 * @param {AbortSignal} signal
 */
export function outcome(sandbox, turn, signal) {
  let [version, loaded, isInSight] = ["", "", false];
  let loading = Promise.resolve();
  const list = new ChangeList(sandbox, { from: `${turn}` }, signal, true);
  const status = h("p.quiet");
  const cost = h("span.quiet");
  const buttons = h("div.buttons", cost, undoPrompt(sandbox, turn), forkAt(sandbox, turn));
  const element = h("div.outcome", h("div.touched", list.element), status, buttons);

  async function load() {
    try {
      await list.update();
      fill(status, list.element.querySelector(".file, .remark") ? null : "No file changed.");
    } catch (error) {
      fill(status, `Its changes cannot be shown: ${messageOf(error)} `, button("button.rest", "Try again", loadInTurn));
    }
  }
  const loadInTurn = () => (loading = loading.then(load));
  function freshen() {
    if (!isInSight || loaded === version) return;
    loaded = version;
    loadInTurn();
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
    const { turns, next } = chapter;
    const words = `${costOf(turns)} · ${counted(turns.length, "turn")}`;
    if (cost.textContent !== words) fill(cost, words);
    list.span.to = endOf(chapter, checkpoints);
    version = `${list.span.to} ${turns.length} ${next ?? checkpoints.length}`;
    freshen();
  }
  return { element, update };
}
