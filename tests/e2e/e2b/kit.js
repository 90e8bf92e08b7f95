// node kit.js FILE FUNCTION [ARGUMENT...] runs a function that FILE.js in this folder exports.
const { execFileSync } = require("node:child_process");

// Runs the CLI, as the owner of the SDK's sandboxes on a personal daemon.
exports.paddock = (...words) => execFileSync("paddock", words, { encoding: "utf8" });

// Waits until `look` gives something true, and returns that.
exports.eventually = async (look) => {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; ) {
    const seen = await look();
    if (seen) return seen;
    await new Promise((resolve) => setTimeout(resolve, 25));
  }
  throw new Error(`it never came true: ${look}`);
};

// A request to a sandbox's envd, for what the SDK would not send.
exports.envd = (sandbox, path, { headers, ...options } = {}) =>
  fetch(process.env.E2B_SANDBOX_URL + path, {
    ...options,
    headers: {
      "E2b-Sandbox-Id": sandbox.sandboxId,
      "E2b-Sandbox-Port": "49983",
      "X-Access-Token": sandbox.envdAccessToken,
      ...headers,
    },
  });

async function main(file, name, ...words) {
  // A function that waits for what can never come must not pass.
  process.exitCode = 1;
  await require(`./${file}.js`)[name](...words);
  process.stdout.write("", () => process.exit(0));
}

if (require.main === module) {
  main(...process.argv.slice(2)).catch((error) => {
    console.error(error);
    process.exit(1);
  });
}
