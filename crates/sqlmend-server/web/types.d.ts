type Cell = string | number | boolean | null;
type Child = Node | string | null | undefined | false | Child[];
type Display = "table" | "number" | "bar" | "line" | "pie";

type Result = Pick<Answer, "columns" | "rows" | "truncated">;

interface Me {
  name: string;
  role: string;
  sources: string[];
  uploads: string[];
  max_upload_bytes: number;
  has_model: boolean;
  needs_login: boolean;
}

interface Listed {
  id: string;
  created_at: string;
  owner: string;
  source: string;
  question: string | null;
  sql: string | null;
  status: string;
}

interface Tally {
  requests: number;
  triggered: number;
  mended: number;
  marked_wrong: number;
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
  tables: { name: string; notes: string[] }[];
}
