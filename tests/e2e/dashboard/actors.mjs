// What the agent and its user do while a page of the dashboard is open.

import { execFile } from "node:child_process";
import { promisify } from "node:util";

export const hostile = "<img src=x onerror=alert(1)><script>alert(2)</script>";

export async function paddock(...words) {
  const running = promisify(execFile)("paddock", words);
  running.child.stdin.end();
  return (await running).stdout;
}

export const send = (...words) => paddock("exec", "box", "--", "curl", "-sS", ...words);
export const agent = (prompt, box = "box") =>
  paddock("exec", box, "--", "python3", "agent.py", prompt);
