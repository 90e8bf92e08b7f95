// What the official SDKs use, and Node 18 lacks.
globalThis.crypto ??= require("node:crypto").webcrypto;
if (!Array.prototype.toReversed) {
  Object.defineProperty(Array.prototype, "toReversed", {
    value() {
      return [...this].reverse();
    },
  });
}
