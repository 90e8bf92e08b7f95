// Logging in, the frame around the views, and the choice of a view by the address.

import { forgetToken, hasToken, logIn, poll, session } from "./api.js";
import { approvalsView } from "./approvals.js";
import { button, toast } from "./buttons.js";
import { fill, form, h, input, keyed, link, set } from "./dom.js";
import { followHistory, visit } from "./places.js";
import { overview, sandboxView } from "./sandboxes.js";
import { searchView } from "./search.js";
import { refresh, state, statusOf, watch } from "./state.js";

const listedSandboxes = 30;
let screen = new AbortController();

function newScreen() {
  screen.abort();
  screen = new AbortController();
  return screen.signal;
}

const brand = () => [set(h("img"), { src: "/icon.svg", alt: "" }), h("span", "Paddock")];

/** @param {string} [problem] */
function showLogin(problem) {
  newScreen();
  document.title = "Paddock";
  const token = input("password", "Token");
  const complaint = set(h("p.complaint", problem), { role: "alert" });
  const submit = () => logIn(token.value).then(showShell, (error) => fill(complaint, error.message));
  const hint = h("p.quiet", "Paste the link that ", h("code", "paddock ui"), " printed, or its token.");
  const parts = [h("h1.brand", ...brand()), hint, token, h("button.primary", "Log in"), complaint];
  fill(document.body, h("main.login", form("form.card", submit, ...parts)));
  token.focus();
}

/** @param {AbortSignal} signal */
function chosenView(signal) {
  const [, section, name, ...rest] = location.hash.split("/").map((part) => {
    try {
      return decodeURIComponent(part);
    } catch {
      return part;
    }
  });
  if (section === "approvals") return approvalsView(signal);
  if (section === "search" && name) return searchView(name);
  if (section !== "sandboxes" || !name) return overview(signal);
  return sandboxView(name, rest, signal);
}

/** @param {AbortSignal} signal */
function sidebar(signal) {
  const count = h("span.count");
  const words = input("search", "Search messages");
  const search = () => {
    if (words.value.trim()) visit(`#/search/${encodeURIComponent(words.value.trim())}`);
  };
  const list = h("div");
  /** @param {Sandbox} one */
  const entry = (one) => {
    const dot = set(h(`span.dot.${statusOf(one)}`), { title: statusOf(one) });
    return link(["sandboxes", one.name], "a", dot, h("span.clipped", one.name));
  };
  const show = keyed(list, (one) => `${one.id} ${statusOf(one)}`, entry, signal);
  const rest = link([], "a.quiet");
  const logOut = () => {
    forgetToken();
    showLogin();
  };
  const nav = h(
    "nav",
    h("div.brand", ...brand()),
    form("form", search, words),
    h("div.sections", link([], "a", "Overview"), link(["approvals"], "a", "Approvals", count)),
    h("div.sandboxes", list, rest),
    button("button.leave", "Log out", logOut),
  );

  function update() {
    const waiting = state.approvals.length;
    fill(count, waiting > 0 && `${waiting}`);
    document.title = waiting > 0 ? `(${waiting}) Paddock` : "Paddock";
    if (!state.connected) document.title = "(Not connected) Paddock";
    show(state.sandboxes.slice(0, listedSandboxes));
    const unlisted = state.sandboxes.length - listedSandboxes;
    rest.hidden = unlisted <= 0;
    fill(rest, unlisted > 0 && `and ${unlisted} more`);
    const here = location.hash.split("/", 3).join("/") || "#/";
    for (const one of nav.querySelectorAll("a")) one.ariaCurrent = one.hash === here && one !== rest ? "page" : null;
  }
  watch(signal, update);
  addEventListener("hashchange", update, { signal });
  /** @param {KeyboardEvent} event */
  const onKey = (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    words.focus();
  };
  addEventListener("keydown", onKey, { signal });
  return nav;
}

async function showShell() {
  const signal = newScreen();
  await refresh();
  if (signal.aborted) return;
  const main = set(h("main"), { tabindex: -1 });
  const problem = set(h("div.problem"), { role: "alert" });
  watch(signal, () => {
    if (problem.textContent !== state.problem) fill(problem, state.problem);
  });
  fill(document.body, h("div.shell", sidebar(signal), main), problem, toast);
  followHistory(main, chosenView, signal);
  // Also in a tab that is out of sight, for the count in its title.
  poll(signal, 1000, refresh, true);
}

function start() {
  const { hash } = location;
  if (!hash.startsWith("#token=")) return hasToken() ? showShell() : showLogin();
  history.replaceState(null, "", "/");
  return logIn(hash).then(showShell, (error) => showLogin(error.message));
}

session.addEventListener("refused", () => {
  if (!document.querySelector(".login")) showLogin("The token has changed, as it does with each start.");
});
addEventListener("hashchange", () => location.hash.startsWith("#token=") && start());
start();
