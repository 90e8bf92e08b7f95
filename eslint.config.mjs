import { createRequire } from "node:module";

// ESLint is installed with the tests' other npm packages.
const require = createRequire(new URL("tests/e2e/agents/", import.meta.url));

export default [
  require("@eslint/js").configs.recommended,
  { languageOptions: { globals: require("globals").node } },
  { files: ["**/*.js"], languageOptions: { sourceType: "commonjs" } },
];
