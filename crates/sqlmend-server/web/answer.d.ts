// Written by tests/test_page_types.py.

interface Answer {
  id: unknown;
  record: string | null;
  status: Status;
  message: string | null;
  basis: Basis | null;
  request: MetricRequest | null;
  house_rules: Array<string>;
  sql: string | null;
  columns: Array<ResultColumn>;
  rows: Array<Array<Cell>>;
  truncated: boolean;
  digest: string | null;
  findings: Array<Finding>;
  unchecked: Array<string>;
  alternatives: Array<Alternative>;
  definitions: Array<Definition>;
  periods: Array<Period>;
  choices: Array<Choice>;
  follow_up: FollowUp | null;
  example: string | null;
  candidates: Array<Candidate>;
  can_repair: boolean;
  error: EngineError | null;
  repair_error: EngineError | null;
  estimate: Estimate | null;
  model: string | null;
  attempts: Array<Attempt>;
  final_attempt: number | null;
  usage: Usage;
  elapsed_ms: number;
  explanation: Explanation | null;
}

type Status = "answered" | "failed" | "needs_clarification" | "awaiting_approval" | "refused" | "unanswerable";

type Basis = "defined" | "verified" | "drafted";

interface MetricRequest {
  metrics: Array<string>;
  by?: Array<string>;
  grain?: Grain | null;
  where?: Array<Condition>;
  from?: string | null;
  to?: string | null;
  period?: string | null;
  time?: string | null;
  include?: Array<string>;
  compare?: Comparison | null;
  order?: Array<string>;
  limit?: number | null;
}

interface ResultColumn {
  name: string;
  type: Type;
  unit: string | null;
  decimals: number | null;
}

interface Finding {
  rule: string;
  severity: Severity;
  message: string;
  span: Span | null;
  evidence: string | null;
  fix: Fix | null;
}

interface Alternative {
  rule: string;
  label: string;
  sql: string;
  summary: string;
}

interface Definition {
  name: string;
  sql: string;
  description: string | null;
  unit: string | null;
  time: string | null;
}

interface Period {
  phrase: string;
  start: string;
  end: string;
}

interface Choice {
  id: string;
  label: string;
  definitions: Array<Definition>;
}

interface FollowUp {
  questions: Array<string>;
  kept: Array<string>;
  added: Array<string>;
  dropped: Array<string>;
}

interface Candidate {
  attempt: number;
  agrees: boolean;
  row_count: number;
  first_row: Array<string>;
}

interface EngineError {
  class: ErrorClass;
  code: string | null;
  message: string;
  hint: string | null;
  detail: string | null;
  position: number | null;
}

interface Estimate {
  cost: number | null;
  full_scans: Array<string>;
}

interface Attempt {
  origin: AttemptOrigin;
  sql: string;
  reason: string | null;
  findings: Array<Finding>;
  error: EngineError | null;
  unchecked: Array<string>;
  tables: Array<string>;
  model: string | null;
  estimate: Estimate | null;
  row_count: number | null;
  probe_ms: number;
  elapsed_ms: number;
}

interface Usage {
  model_calls: number;
  input_tokens: number;
  output_tokens: number;
}

interface Explanation {
  summary: string;
  steps: Array<ExplainedStep>;
  unworded: Array<string>;
}

type Grain = "day" | "week" | "month" | "quarter" | "year";

interface Condition {
  field?: string | null;
  op?: Operator | null;
  value?: unknown;
  term?: string | null;
}

type Comparison = "previous" | "year" | "quarter" | "month" | "week";

type Type = "integer" | "decimal" | "float" | "text" | "boolean" | "date" | "timestamp" | "time" | "binary" | "json" | "unknown" | "other";

type Severity = "note" | "warning" | "error";

interface Span {
  start: number;
  end: number;
}

interface Fix {
  grade: Grade;
  description: string;
}

type ErrorClass = "syntax" | "unknown_table" | "unknown_column" | "ambiguous_column" | "function" | "grouping" | "type" | "permission" | "timeout" | "cost" | "locked" | "cancelled" | "connection" | "other" | "data" | "refused" | "model" | "input";

type AttemptOrigin = "model" | "rule" | "user" | "example" | "definition";

interface ExplainedStep {
  text: string;
  rows: number | null;
}

type Operator = "=" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "not in" | "contains" | "is null" | "is not null";

type Grade = "certain" | "likely" | "hint";
