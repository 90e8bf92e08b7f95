// The dashboard's page in jsdom. Unlike a browser it enforces no Content-Security-Policy, so the
// scripts alone must keep text from becoming markup. It needs --experimental-vm-modules.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { SourceTextModule } from "node:vm";

const { JSDOM, VirtualConsole } = createRequire(`${process.env.AGENTS}/`)("jsdom");

async function download(url) {
  const response = await fetch(url);
  assert.equal(response.status, 200, url);
  return response.text();
}

// jsdom runs classic scripts only.
async function runModule(url, context) {
  const modules = new Map();
  function load(identifier) {
    const compile = (source) => new SourceTextModule(source, { identifier, context });
    if (!modules.has(identifier)) modules.set(identifier, download(identifier).then(compile));
    return modules.get(identifier);
  }
  const main = await load(url);
  await main.link((name, importer) => load(new URL(name, importer.identifier).href));
  await main.evaluate();
}

/** Loads the page at `link`, and returns its window. Errors and alerts are passed to `complain`. */
export async function openPage(link, complain) {
  const { origin } = new URL(link);
  const virtualConsole = new VirtualConsole();
  for (const kind of ["jsdomError", "error", "warn"]) virtualConsole.on(kind, complain);
  const dom = new JSDOM(await download(origin), {
    url: link,
    runScripts: "dangerously",
    pretendToBeVisual: true,
    virtualConsole,
  });
  Object.assign(dom.window, {
    alert: (message) => complain(`a script ran alert(${message})`),
    fetch: (path, options) =>
      fetch(new URL(path, origin), { ...options, headers: { ...options.headers, Origin: origin } }),
    matchMedia: () => ({ matches: false }),
    scrollTo() {},
    IntersectionObserver: class {
      observe() {}
      disconnect() {}
    },
  });
  dom.window.Element.prototype.scrollIntoView = () => {};
  const script = dom.window.document.querySelector("script[type=module]");
  await runModule(script.src, dom.getInternalVMContext());
  return dom.window;
}
