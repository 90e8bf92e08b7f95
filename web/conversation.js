// A run as a conversation.

import { timeline } from "./timeline.js";
import { turnView } from "./transcript.js";

/**
 * @param {Sandbox} sandbox
 * @param {AbortSignal} signal
 * @param {{turn?: number, words?: string}} place where to open, and what to mark there
 */
export function conversationView(sandbox, signal, { turn }) {
  return turn ? turnView(sandbox.name, turn) : timeline(sandbox, signal);
}
