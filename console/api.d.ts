// The answers of the JSON API, as far as the pages use them. docs/api.md describes them.

interface Session {
  dictionary: string;
  user: string;
  is_administrator: boolean;
  may_create_publication: boolean;
  may_create_subscription: boolean;
}

interface Status {
  dictionary: string;
  problem: string | null;
  lsn: number;
  repl_enqueue_failures: number;
  queue_bytes: number;
  conflicts: number;
  hidden_subscriptions: number;
  subscriptions: Subscription[];
}

interface Judged {
  verdict: "current" | "behind" | "stopped" | null;
  reason: string | null;
}

interface Subscription extends Judged {
  name: string;
  publication: string;
  target: string;
  user: string;
  mode: string;
  on_conflict: string;
  state: string;
  last_lsn: number;
  pending: number;
  lag_seconds: number;
  held_bytes: number;
  skipped: number;
  superseded: number;
  inserts: number;
  updates: number;
  deletes: number;
  last_error: string | null;
  warning: string | null;
  why: string;
  advice: string | null;
  actions: string[];
  may_read_rows: boolean;
  is_copy: boolean;
  revision: string;
}

interface Sample {
  time: string;
  pending: number;
  lag_seconds: number;
  rows_applied: number;
  verdict: string;
}

interface Failure {
  code: number | null;
  message: string;
}

/** A column that did not travel is absent. */
type Row = Record<string, string | null>;

interface Change {
  lsn: number;
  transaction: number;
  time: string;
  operation: string;
  table: string;
  columns: string[];
  identity: Row;
  before: Row | null;
  after: Row | null;
}

interface Blocking {
  lsn: number;
  time: string;
  row_count: number;
  error: Failure;
  change: Change;
  target: { columns: string[]; rows: Row[]; unavailable: string | null };
}

interface Page<Entry> {
  entries: Entry[];
  next: number | string | null;
}

interface Skipped {
  lsn: number;
  is_superseded: boolean;
  time: string;
  cause: string;
}

interface Conflict {
  /** Stands alone, in place of an entry that is too large. */
  omitted_bytes?: number;
  time: string;
  subscription: string;
  table: string;
  identity: string;
  reason: string;
  outcome: string;
  lsn: number | null;
  source_before: Row | null;
  source: Row | null;
  target: Row | null;
}

interface LogEntry {
  time?: string;
  event?: string;
  subscription?: string;
  cause?: string;
  [member: string]: unknown;
}

interface Job {
  id: number;
  kind: string;
  subscription: string;
  user: string;
  state: "running" | "done" | "failed" | "cancelled";
  can_cancel: boolean;
  started_at: string;
  finished_at: string | null;
  progress: { table: string; stage: string; done: number; total: number } | null;
  error: Failure | null;
}

interface Comparison {
  includes_backlog: boolean;
  skipped_stay_because?: string;
  tables: {
    table: string;
    rows: number;
    missing: number;
    different: number;
    extra: number;
    remaining: number;
    has_other_writers: boolean;
    differences: { kind: string; identity: string; is_repaired: boolean }[];
  }[];
}

interface Site {
  id: string;
  kind: string;
  name: string;
  address: string | null;
}

interface Link extends Judged {
  from: string;
  to: string;
  subscription: string | null;
}

interface Sites {
  sites: Site[];
  links: Link[];
}

interface Table {
  columns: { name: string; may_identify: boolean }[];
  identity: string[] | null;
  identity_from: string | null;
}

interface Article {
  name: string;
  table: string;
  target_table: string;
  identity: string[];
  filter: string | null;
  enabled: boolean;
}

interface Publication {
  name: string;
  comment: string;
  enabled: boolean;
  may_alter: boolean;
  may_drop: boolean;
  articles: Article[];
}
