// A JavaScript context's interpreter; see interpreter.py. V8's own console mode gives cells
// top-level await, and lets a later one declare a name again.
"use strict";

// Cells share the global scope, so nothing is declared there.
{
  const inspector = require("node:inspector");
  const { createRequire } = require("node:module");
  const net = require("node:net");
  const readline = require("node:readline");
  const util = require("node:util");
  const vm = require("node:vm");

  /** @typedef {import("node:inspector").Runtime.RemoteObject} RemoteObject */
  /** @typedef {import("node:inspector").Runtime.EvaluateReturnType} Evaluation */

  const channel = new net.Socket({ fd: Number(process.argv.splice(1)[0]) });
  const session = new inspector.Session();
  const hooks = {
    /** @type {unknown} */ value: undefined,
    begin: () => {},
    load: (/** @type {string} */ name, /** @type {ImportCallOptions} */ options) =>
      import(name, options),
  };
  const hooksInCell = 'globalThis[Symbol.for("paddock")]';
  let interrupt = () => {};
  let count = 0;

  /** @param {object} message */
  const send = (message) => {
    // ASCII only, since the SDK decodes each piece that it receives by itself.
    const escape = (/** @type {string} */ unit) =>
      "\\u" + unit.charCodeAt(0).toString(16).padStart(4, "0");
    channel.write(JSON.stringify(message).replace(/[\u0080-\uffff]/g, escape) + "\n");
  };

  /** @param {RemoteObject} remote */
  const valueOf = ({ objectId, value, unserializableValue }) => {
    session.post("Runtime.evaluate", { expression: hooksInCell, objectGroup: "cell" }, (_, found) =>
      session.post("Runtime.callFunctionOn", {
        objectId: found.result.objectId,
        functionDeclaration: "function (value) { this.value = value; }",
        arguments: [{ objectId, value, unserializableValue }],
      }),
    );
    return hooks.value;
  };

  /**
   * The line of the first syntax error, from 1, or 0 if there is none.
   * @param {string} code
   */
  const wrongLine = (code) => {
    try {
      new vm.Script(`async () => {${code}\n}`, { filename: "cell" });
      return 0;
    } catch (thrown) {
      return Number(/^cell:(\d+)/.exec(/** @type {Error} */ (thrown).stack ?? "")?.[1] ?? 1);
    }
  };

  /**
   * @param {string} statement
   * @param {string | undefined} names
   * @param {string} source
   */
  const asDeclarations = (statement, names, source) => {
    const loaded = `await import(${source});`;
    const patterns = (names?.match(/\{[^}]*\}|\*\s*as\s+[\w$]+|[\w$]+/g) ?? []).map((part) => {
      if (part.startsWith("{")) return part.replace(/\s+as\s+/g, ": ").replace(/\s+/g, " ");
      return part.startsWith("*") ? part.replace(/\*\s*as/, "") : `{ default: ${part} }`;
    });
    const declarations = patterns.map((pattern) => `const ${pattern} = ${loaded}`).join("");
    return (declarations || `void ${loaded}`) + statement.replace(/[^\n]/g, "");
  };

  // A console cannot import, so this program does it for the cell. V8's syntax errors tell the
  // keyword from the same word in a string or a comment.
  /** @param {string} code */
  const withOwnImports = (code) => {
    const statement = /\bimport\s*(?:([\w$\s,*{}]+?)\s*from\s*)?("[^"\n]+"|'[^'\n]+')/;
    for (let line; statement.test(code) && (line = wrongLine(code)); ) {
      const lines = code.split("\n");
      const rest = lines.splice(line - 1).join("\n");
      if (!/\bimport\b/.test(rest.split("\n", 1)[0]) || !statement.test(rest)) break;
      code = [...lines, rest.replace(statement, asDeclarations)].join("\n");
    }
    return code.replace(/(?<![\w$.])import(?=\s*\()/g, (word, /** @type {number} */ at) =>
      wrongLine(`${code.slice(0, at)}@${code.slice(at)}`) ? `${hooksInCell}.load` : word,
    );
  };

  /**
   * @param {string} code
   * @returns {Promise<Evaluation>}
   */
  const evaluate = (code) =>
    new Promise((resolve, reject) => {
      const expression = `${code}\n//# sourceURL=cell-${count}`;
      const request = { expression, replMode: true, awaitPromise: true, objectGroup: "cell" };
      hooks.begin = () =>
        session.post("Runtime.evaluate", request, (problem, evaluation) =>
          problem ? reject(problem) : resolve(/** @type {Evaluation} */ (evaluation)),
        );
      // Only this way does a signal stop a loop that never yields.
      vm.runInThisContext(`${hooksInCell}.begin()`, { breakOnSigint: true });
    });

  /** @param {string} code */
  const valueOfCell = async (code) => {
    const { result, exceptionDetails } = await evaluate(withOwnImports(code));
    if (exceptionDetails) throw valueOf(exceptionDetails.exception ?? result);
    return valueOf(result);
  };

  /** @param {unknown} value */
  const show = (value) => {
    const text = typeof value === "string" ? value : util.inspect(value, { depth: 4 });
    /** @type {unknown} */
    let json;
    try {
      const copy = typeof value === "object" ? JSON.parse(JSON.stringify(value)) : undefined;
      if (util.isDeepStrictEqual(copy, value)) json = copy;
    } catch {
      // It has only its text.
    }
    send({ type: "result", is_main_result: true, text, json });
  };

  /** @param {unknown} thrown */
  const fail = (thrown) => {
    const text = util.format("%s", thrown);
    const { name, message, stack } =
      thrown instanceof Error ? thrown : { name: "Error", message: text, stack: text };
    const [inCell] = String(stack).split(/\n +at (?:Session\.post|hooks\.begin)/);
    send({ type: "error", name: String(name), value: String(message), traceback: inCell });
  };

  /** @param {{code: string, env: Record<string, string>}} cell */
  const run = async ({ code, env }) => {
    count += 1;
    const before = Object.keys(env).map((name) => ({ name, value: process.env[name] }));
    Object.assign(process.env, env);
    try {
      const interrupted = new Promise((_, reject) => {
        interrupt = () => reject(new Error("the cell was interrupted"));
      });
      const value = await Promise.race([interrupted, valueOfCell(code)]);
      if (value !== undefined) show(value);
    } catch (thrown) {
      fail(thrown);
    }
    for (const { name, value } of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
    session.post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
    const flushed = (/** @type {NodeJS.WriteStream} */ stream) =>
      new Promise((resolve) => stream.write("", resolve));
    await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
    // By then Node has reported the promises that the cell left rejected.
    setImmediate(() => channel.write("done\n"));
  };

  session.connect();
  Reflect.set(globalThis, Symbol.for("paddock"), hooks);
  Reflect.set(globalThis, "require", createRequire(`${process.cwd()}/`));
  process.execArgv.length = 0; // or a forked child would run this program
  process.on("SIGINT", () => interrupt());
  process.on("uncaughtException", (thrown) => console.error("Uncaught", thrown));
  const cells = readline.createInterface({ input: channel });
  cells.on("line", (line) => run(JSON.parse(line)));
  cells.on("close", () => process.exit());
  channel.write("done\n");
}
