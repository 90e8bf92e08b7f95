import { createRequire } from "node:module";

// ESLint is installed with the tests' other npm packages.
const require = createRequire(new URL("tests/e2e/agents/", import.meta.url));

export default [
  require("@eslint/js").configs.recommended,
  { ignores: ["web/**"], languageOptions: { globals: require("globals").node } },
  { files: ["**/*.js"], ignores: ["web/**"], languageOptions: { sourceType: "commonjs" } },
  {
    files: ["web/**/*.js"],
    languageOptions: { globals: require("globals").browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
];
