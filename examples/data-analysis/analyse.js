// Sums a file of sales in a sandbox that has no network, and draws a chart. This is an ordinary E2B
// application: docs/e2b.md has the three variables that point it at Paddock. The sandbox's Python
// needs pandas and matplotlib.
//
//   npm install @e2b/code-interpreter
//   node analyse.js sales.csv
const { readFileSync, writeFileSync } = require("node:fs");
const { Sandbox } = require("@e2b/code-interpreter");

// In an agent, a model writes these cells.
const SUM = `
import pandas as pd
sales = pd.read_csv("sales.csv").eval("revenue = units * price")
sales.groupby("region", as_index=False).revenue.sum().sort_values("revenue", ascending=False)`;
const DRAW = `
sales.pivot(index="month", columns="region", values="revenue").plot.bar(title="Revenue", rot=0);`;

async function firstResult(sandbox, code) {
  const { results, error } = await sandbox.runCode(code);
  if (error) throw new Error(error.traceback);
  return results[0];
}

async function main(file) {
  const sandbox = await Sandbox.create();
  try {
    await sandbox.files.write("sales.csv", readFileSync(file, "utf8"));
    const { data } = await firstResult(sandbox, SUM);
    data.region.forEach((region, row) => console.log(`${region}: ${data.revenue[row]}`));
    const { png } = await firstResult(sandbox, DRAW);
    writeFileSync("revenue.png", png, "base64");
    console.log("The chart is in revenue.png.");
  } finally {
    await sandbox.kill();
  }
}

main(process.argv[2] ?? `${__dirname}/sales.csv`);
