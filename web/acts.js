// Undo, fork and apply. Each button opens a dialog that shows what would happen. The server
// carries out that plan and no other, and if the files have moved on, the new plan is shown.

import { call, get } from "./api.js";
import { button, messageOf } from "./buttons.js";
import { byUrgency, fileHeading, notice, remark } from "./diff.js";
import { fill, h, input, link, set } from "./dom.js";
import { abridged, exactly } from "./format.js";
import { refresh } from "./state.js";

/** @typedef {import("./diff.js").ChangedFile} ChangedFile */

/**
 * @typedef {object} Outcome what undo and apply both tell, of a plan or of the deed
 * @property {string} plan
 * @property {boolean} exact
 * @property {ChangedFile[]} files
 * @property {string[]} conflicts
 * @property {string[]} kept
 * @property {string[]} refused
 * @property {string[]} left_out
 * @property {string[]} notices
 */
/** @typedef {{name: string, repository: string, fate: string, now: string | null, wanted: string | null, log: string[], moves: number}} MovedRef */
/** @typedef {Outcome & {to: string, saved: string | null, prompt?: string, refs: MovedRef[], company: string[], moved: string[]}} Undone */
/** @typedef {Outcome & {project: string, has_changes: boolean, blocked: string[], git_changed: boolean}} Applied */

/**
 * @typedef {object} Step what a dialog shows at one time
 * @property {Child[]} content
 * @property {{label: string, next: () => Promise<Step>}[]} [choices] the first is the main one
 */

/** Fires "done" when an act may have changed files. */
export const acts = new EventTarget();

/**
 * @param {string} title
 * @param {() => Promise<Step>} first is asked again after a failure
 */
async function converse(title, first) {
  const complaint = set(h("p.complaint"), { role: "alert" });
  const content = h("div.content", h("p.quiet", "Working out what would happen…"));
  const choices = h("div.buttons");
  const dialog = set(document.createElement("dialog"), { class: "act card", "aria-label": title });
  const leave = button("button", "Cancel", () => dialog.close());
  const life = new AbortController();

  /** @param {Step} step */
  function show(step) {
    const buttons = (step.choices ?? []).map(({ label, next }, index) =>
      button(index === 0 ? "button.guarded.primary" : "button.guarded", label, () => choose(next)),
    );
    fill(content, ...step.content);
    fill(leave, buttons.length > 0 ? "Cancel" : "Close");
    fill(choices, ...buttons, leave);
  }
  /** @param {() => Promise<Step>} next */
  async function attempt(next) {
    try {
      show(await next());
      return true;
    } catch (error) {
      const message = messageOf(error);
      if (complaint.textContent !== message) complaint.append(h("span", message));
      show({ content: [] });
      return false;
    }
  }
  /** @param {() => Promise<Step>} next */
  async function choose(next) {
    fill(complaint);
    fill(choices, h("span.quiet", "Working…"));
    if (!(await attempt(next))) await attempt(first);
    // The outcome is told even to someone who has left meanwhile.
    if (!dialog.open) document.body.appendChild(dialog).showModal();
    acts.dispatchEvent(new Event("done"));
  }

  fill(choices, leave);
  fill(dialog, h("h3", title), complaint, content, choices);
  dialog.addEventListener("close", () => {
    life.abort();
    dialog.remove();
  });
  addEventListener("hashchange", () => dialog.close(), { signal: life.signal });
  document.body.appendChild(dialog).showModal();
  await attempt(first);
}

/**
 * What is in a .git folder takes one line in all.
 * @param {string} verb
 * @param {ChangedFile[]} files
 */
function fileList(verb, files) {
  /** @type {Map<string, ChangedFile>} */
  const shown = new Map();
  for (const file of files) {
    const git = !file.runs_on_host && /^(.*?\/)??\.git(?=\/)/.exec(file.path)?.[0];
    shown.set(git || file.path, git ? { path: git, status: "modified", runs_on_host: false } : file);
  }
  const list = h("div.planned");
  for (const file of byUrgency([...shown.values()])) list.append(h("div.heading", ...fileHeading(file)));
  if (shown.size === 0) return null;
  return h("div", h("p", h("b", `${exactly(shown.size, "file")} ${verb}`)), list);
}

/**
 * @param {Undone} undone
 * @param {string} fate
 */
function refsOf(undone, fate) {
  const short = (/** @type {string | null} */ id) => (id?.startsWith("ref:") ? id : (id?.slice(0, 8) ?? "nothing"));
  const describe = (/** @type {MovedRef} */ { name, repository, now, wanted, log, moves }) => {
    const earlier = moves > log.length ? [`${moves - log.length} earlier moves`] : [];
    const move = fate === "kept" ? "" : `: from ${short(now)} to ${short(wanted)}`;
    return [`${name}${repository === ".git" ? "" : ` in ${repository}`}${move}`, ...earlier, ...log].join("\n  ");
  };
  return undone.refs.filter((ref) => ref.fate === fate).map(describe);
}

/**
 * @param {Undone} undone
 * @returns {Child[]}
 */
const undoRemarks = (undone) => [
  remark("Git's branches and tags that go back:", refsOf(undone, "restored")),
  remark("These stay, since they are not the agent's changes:", [...undone.kept, ...refsOf(undone, "kept")]),
  remark("These stay changed, since checkpoints leave them out:", undone.left_out),
  remark("These keep their new names, since no checkpoint has their old ones:", undone.moved),
  remark("These stay, since they were saved meanwhile or would lose a key:", undone.refused),
  ...undone.notices.map(notice),
  !undone.exact && notice("Files were changing when that checkpoint was taken, so it is inexact."),
];

/**
 * @param {Sandbox} sandbox
 * @param {string} explanation
 * @param {{to?: string, prompt?: boolean, paths?: string[], keep?: boolean}} request
 * @returns {Promise<Step>}
 */
async function planUndo(sandbox, explanation, request) {
  const route = `sandboxes/${sandbox.id}/undo`;
  /** @type {Undone} */
  const planned = await call("POST", route, { ...request, dry_run: true });
  // The answer is about this point, whatever the agent is asked meanwhile.
  const pinned = { ...request, prompt: false, to: planned.to };
  const conflicts = request.keep ? [] : planned.conflicts;
  const carryOut = async () => {
    /** @type {Undone} */
    const undone = await call("POST", route, { ...pinned, plan: planned.plan, confirmed: conflicts });
    const reversal = h("code", `paddock undo ${sandbox.name} --to ${undone.saved}`);
    const outcome = undone.saved ? h("p", "Undone. ", reversal, " reverses this.") : h("p", "Nothing was undone.");
    const files = undone.files.filter((file) => undone.saved && !undone.refused.includes(file.path));
    return { content: [outcome, fileList("changed", files), ...undoRemarks(undone)] };
  };
  const others = ["you", ...planned.company].join(" or ");
  const fate = request.keep ? "so they stay" : "and those changes would go too";
  const content = [
    h("p", planned.files.length > 0 ? explanation : "There is nothing to undo."),
    planned.prompt && h("pre", planned.prompt),
    remark(`Besides the agent, ${others} may have changed these, ${fate}:`, [...planned.conflicts, ...refsOf(planned, "conflict")]),
    fileList("will change", planned.files),
    ...undoRemarks(planned),
  ];
  if (conflicts.length === 0) return { content, choices: planned.files.length > 0 ? [{ label: "Undo", next: carryOut }] : [] };
  const keep = () => planUndo(sandbox, explanation, { ...pinned, keep: true });
  return { content, choices: [{ label: "Keep those…", next: keep }, { label: "Undo those too", next: carryOut }] };
}

/**
 * @param {Sandbox} sandbox
 * @param {number} [turn] the one that the prompt began; without it, the last prompt that stands
 */
export function undoPrompt(sandbox, turn) {
  const request = turn === undefined ? { prompt: true } : { to: `${turn}` };
  const explanation = "This takes back what the agent did to the files from this prompt on. The conversation stays.";
  const title = turn === undefined ? "Undo the last prompt" : "Undo from this prompt";
  return button("button", `${title}…`, () => converse(title, () => planUndo(sandbox, explanation, request)));
}

/**
 * @param {Sandbox} sandbox
 * @param {string} path
 * @param {string} [to] a turn or a checkpoint
 */
export function undoFile(sandbox, path, to = "start") {
  const explanation = `This takes back ${to === "start" ? "all that the agent did" : "this and what the agent did later"} to the file.`;
  const plan = () => planUndo(sandbox, explanation, { to, paths: [path] });
  return button("button", "Undo this file…", () => converse("Undo a file", plan));
}

/**
 * @param {Sandbox} sandbox
 * @param {string} name
 * @param {string} at
 * @returns {Promise<Step>}
 */
async function fork(sandbox, name, at) {
  /** @type {Sandbox & {exact: boolean, left_out: string[]}} */
  const made = await call("POST", `sandboxes/${sandbox.id}/fork`, { name, at });
  await refresh();
  const page = link(["sandboxes", made.name], "a", h("b", made.name));
  const resume = h("code", `paddock resume ${made.name} -- COMMAND`);
  /** @type {Child[]} */
  const content = [
    h("p", page, ` has ${exactly(made.turns, "turn")}. Go on with `, resume, "."),
    remark("These are missing from the fork, since checkpoints leave them out:", made.left_out),
    !made.exact && notice("Files were changing when that checkpoint was taken, so it is inexact."),
  ];
  return { content };
}

/**
 * The turns and the ends of runs, the latest first.
 * @param {Sandbox} sandbox
 */
async function momentChooser(sandbox) {
  /** @type {{checkpoints: {id: string, kind: string, turn: number, prompt?: string}[]}} */
  const { checkpoints } = await get(`sandboxes/${sandbox.id}/checkpoints`);
  const chooser = set(document.createElement("select"), { "aria-label": "Moment" });
  for (const { id, kind, turn, prompt } of checkpoints.reverse()) {
    if (!["turn", "start", "end"].includes(kind)) continue;
    const label = kind === "turn" ? `Turn ${turn}` : `The ${kind} of a run (${id})`;
    chooser.append(set(h("option", label, prompt && `: ${abridged(prompt, 60)}`), { value: id }));
  }
  if (chooser.length === 0) throw new Error(`${sandbox.name} has no checkpoint to fork from.`);
  return chooser;
}

/**
 * @param {Sandbox} sandbox
 * @param {number} [turn] without it, the dialog offers all
 */
export function forkAt(sandbox, turn) {
  const title = turn === undefined ? "Fork at a turn" : `Fork at turn ${turn}`;
  function open() {
    const name = input("text", "Name of the fork");
    name.value = `${sandbox.name}-${turn ?? "fork"}`;
    /** @type {HTMLSelectElement | undefined} */
    let chooser;
    const explanation =
      "This makes a new sandbox, with the conversation up to that moment and its own copy of the files as they " +
      "were then, before the turn's tools ran. Nothing is started, and your project stays as it is.";
    const next = () => fork(sandbox, name.value.trim(), chooser?.value ?? `${turn}`);
    return converse(title, async () => {
      if (turn === undefined) chooser ??= await momentChooser(sandbox);
      return { content: [h("p", explanation), chooser, name], choices: [{ label: "Fork", next }] };
    });
  }
  return button("button", `${title}…`, open);
}

/**
 * @param {Sandbox} sandbox
 * @param {Applied} applied
 * @returns {Child[]}
 */
const applyRemarks = (sandbox, applied) => [
  remark("These are not applied again, since you have changed them afterwards:", applied.kept),
  remark("These are not applied, since checkpoints leave them out:", applied.left_out),
  remark("These are not applied, since they were saved meanwhile or would lose a key:", applied.refused),
  applied.git_changed &&
    notice(`The copy's .git has changed, and is not applied. For its commits, use paddock apply ${sandbox.name} --branch BRANCH.`),
  ...applied.notices.map(notice),
  !applied.exact && notice("The copy's files were changing, so this may be half of an edit."),
];

/**
 * @param {Sandbox} sandbox
 * @returns {Promise<Step>}
 */
async function planApply(sandbox) {
  /** @type {(plan?: string) => Promise<Applied>} */
  const apply = (plan) => call("POST", "dashboard/apply", { sandbox: sandbox.id, plan });
  const planned = await apply();
  const { project, conflicts, blocked } = planned;
  if (blocked.length > 0) {
    const advice = h("p", "Nothing can be applied from here. Name other paths with ", h("code", "paddock apply"), ".");
    return { content: [remark("In the project, a link or a file is on the way to these:", blocked), advice] };
  }
  const next = async () => {
    const applied = await apply(planned.plan);
    const outcome = h("p", applied.refused.length > 0 ? "Applied in part to " : "Applied to ", h("code", project), ".");
    return { content: [outcome, fileList("changed", applied.files), ...applyRemarks(sandbox, applied)] };
  };
  const content = [
    h("p", planned.has_changes ? "This writes the copy's changes into " : "There is nothing to apply to ", h("code", project), "."),
    remark("You have changed these too. Your versions will be kept as NAME.before-apply:", conflicts),
    fileList("will change", planned.files),
    ...applyRemarks(sandbox, planned),
  ];
  const label = conflicts.length > 0 ? "Apply, and set mine aside" : "Apply";
  return { content, choices: planned.has_changes ? [{ label, next }] : [] };
}

/** @param {Sandbox} sandbox */
export function applyCopy(sandbox) {
  return button("button.primary", "Apply to the project…", () => converse("Apply the copy", () => planApply(sandbox)));
}
