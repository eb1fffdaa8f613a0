type Cell = string | number | boolean | null;
type Child = Node | string | null | undefined | false | Child[];
type Display = "table" | "number" | "bar" | "line" | "pie";

type Result = Pick<Answer, "columns" | "rows" | "truncated"> & { request?: MetricRequest | null; sql?: string | null };

interface Me {
  name: string;
  role: string;
  sources: string[];
  uploads: string[];
  max_upload_bytes: number;
  has_model: boolean;
  needs_login: boolean;
  reviewed: { record: string; by: string; question: string | null }[];
}

interface Listed {
  id: string;
  created_at: string;
  owner: string;
  source: string;
  question: string | null;
  sql: string | null;
  status: string;
  task: string;
  basis: Basis | null;
  is_cancelled: boolean;
  feedback: Feedback | null;
}

interface Opened extends Listed {
  answer: Answer;
  is_rerun: boolean;
}

/** With `sql`, an answer that was not right has been corrected. */
interface Feedback {
  right: boolean;
  sql?: string;
}

interface Metric {
  name: string;
  kind: "metric" | "term";
  description: string | null;
  synonyms: string[];
  sql: string;
  unit: string | null;
  time: string[];
  dimensions: string[];
  house_rules: string[];
}

interface Tally {
  requests: number;
  triggered: number;
  mended: number;
  marked_wrong: number;
  unanswerable: number;
  unclear: number;
}

interface Step extends Answer {
  question: string;
  needs: number[];
  state: "pending" | "done" | "skipped" | "void";
  chart: [number, number] | null;
}

interface Analysis {
  id: string;
  question: string;
  status: string;
  message: string | null;
  plan: { question: string; needs: number[] }[];
  steps: Step[];
  choices: Choice[];
  is_cancelled: boolean;
  is_running?: boolean;
  claims: { text: string; steps: number[] }[];
}

interface Tile {
  id: string;
  title: string;
  sql: string;
  display: Display;
  width: number;
  height: number;
}

interface Dashboard {
  title: string;
  source: string;
  refresh_minutes: number | null;
  filters: string[];
  tiles: Tile[];
}

interface TileResult extends Result {
  id: string;
  title: string;
  display: Display;
  width: number;
  height: number;
  ran_at: string;
  basis: Basis | null;
  message: string | null;
  can_repair: boolean;
  warnings: string[];
  unfiltered: string[];
  periods: Answer["periods"];
}

interface Board {
  title: string;
  filters: { column: string; is_date: boolean; options: string[] }[];
  tiles: TileResult[];
}

interface Uploaded {
  source: string;
  tables: { name: string; notes: string[]; warnings: string[] }[];
  ambiguity: Ambiguity | null;
}

interface Ambiguity {
  question: string;
  option: string;
  values: string[];
}
