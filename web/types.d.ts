// The control API's objects, as far as the page reads them.

interface Sandbox {
  id: string;
  name: string;
  project: string;
  /** These two come with `activity`. */
  prompt?: string | null;
  end_reason?: string;
  state: "created" | "running" | "stopped";
  mode: "direct" | "copy";
  frozen: string | null;
  exit_code: number | null;
  command: string[];
  turns: number;
  created_at: string;
  started_at: string | null;
  /** Whose it is, where an operator sees another's. */
  caller?: string;
}

interface Approval {
  id: string;
  sandbox: string;
  owner: string;
  kind: string;
  summary: string;
  rule: string;
  details: Record<string, unknown>;
  waiting: number;
  may_approve: boolean;
  expires_at: string;
}

interface Answer {
  id: string;
  allowed: boolean;
  sandbox: string | null;
  summary: string;
  covers?: string;
  fingerprint: string;
  by: string;
  time: string;
}

interface Part {
  role?: string;
  kind: string;
  name?: string;
  text?: string;
}

interface Exchange {
  transcript: Part[];
  cut?: boolean;
  cost_usd?: number | null;
  priced?: boolean;
  delivered?: Exchange;
}

// Which other members an event has depends on its kind, and a tombstone has none.
interface TimelineEvent {
  id: number;
  time: string;
  kind: string;
  exchange?: Exchange;
  allow_rule?: string;
  allowed_now?: boolean;
  [member: string]: unknown;
}

interface EventPage {
  events: TimelineEvent[];
  newest: number;
  before: number | null;
}

interface Sample {
  time_ms: number;
  cpu_percent: number;
  memory_bytes: number;
  processes: number;
}

interface Unpriced {
  models: string[];
  counted_usd: number;
}

interface UsageRow {
  id: string;
  name: string | null;
  unpriced?: Unpriced;
  tokens: number;
  cost_usd: number;
}

interface Match {
  id: number;
  sandbox: string;
  turn: number;
  time: string;
  snippet: string;
}

type Child = Node | string | false | null | undefined;

interface MarkdownElement {
  tag: string;
  start?: number;
  address?: string;
}

type MarkdownPiece = string | MarkdownElement | null;

interface ReadablePart {
  role: string;
  kind: string;
  text: string;
  name?: string;
  id?: string;
  bytes?: number;
  markdown?: MarkdownPiece[];
  script?: { name: string; text: string }[];
  withheld?: boolean;
}

interface ReadableTurn {
  turn: number;
  parent: number | null;
  thread: number;
  agent: string | null;
  model: string;
  started_at: string;
  ended_at: string;
  stop_reason: string;
  cost_usd: number | null;
  priced: boolean;
  offers_tools?: boolean;
  request: ReadablePart[];
  reply: ReadablePart[];
}
