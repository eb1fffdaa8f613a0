// SQL with its words coloured and its faults marked, the difference between two queries, and what is SQL at all.

import { h } from "./dom.js";

const TOKEN = /'(?:[^']|'')*'?|--.*|"[^"]*"?|`[^`]*`?|[\p{L}\p{N}_.]+|\s+|./gsu;
const KEYWORDS = new Set(
  `select from where group by order having limit offset join inner left right full outer cross on using as and or not in is null
  like between case when then else end distinct union all intersect except with over partition asc desc exists cast`.split(
    /\s+/,
  ),
);
/** Comparing takes the product of the two lengths. */
const MOST_COMPARED = 1_000_000;

/**
 * @param {string} sql
 * @returns {string[]}
 */
function tokens(sql) {
  return sql.split(/(?<=\n)/).flatMap((line) => line.match(TOKEN) ?? []);
}

/**
 * @param {string} token
 * @returns {Child}
 */
function coloured(token) {
  const kind = KEYWORDS.has(token.toLowerCase())
    ? "keyword"
    : /^['\d]/.test(token)
      ? "literal"
      : token.startsWith("--")
        ? "comment"
        : "";
  return kind ? h("span", { class: kind }, token) : token;
}

/**
 * @param {string} sql
 * @param {Finding[]} findings
 * @returns {HTMLElement}
 */
export function highlighted(sql, findings = []) {
  const encoder = new TextEncoder();
  /** @type {{ finding?: Finding, parts: Child[] }[]} */
  const runs = [];
  let byte = 0;
  for (const token of tokens(sql)) {
    const start = byte;
    byte += encoder.encode(token).length;
    const finding = findings.find(({ span }) => span && span.start < byte && start < span.end);
    if (runs.length === 0 || runs[runs.length - 1].finding !== finding) runs.push({ finding, parts: [] });
    runs[runs.length - 1].parts.push(coloured(token));
  }
  const marked = runs.map(({ finding, parts }) =>
    finding ? h("mark", { class: finding.severity, title: finding.message }, parts) : parts,
  );
  return h("pre", { class: "sql" }, marked);
}

/**
 * The second query, with what the first had struck out and what is new marked.
 * @param {string} before
 * @param {string} after
 * @returns {HTMLElement}
 */
export function difference(before, after) {
  const [old, now] = [tokens(before), tokens(after)];
  if (old.length * now.length > MOST_COMPARED) return highlighted(after);
  const shared = Array.from({ length: old.length + 1 }, () => new Uint16Array(now.length + 1));
  for (let a = old.length - 1; a >= 0; a--) {
    for (let b = now.length - 1; b >= 0; b--) {
      shared[a][b] = old[a] === now[b] ? shared[a + 1][b + 1] + 1 : Math.max(shared[a + 1][b], shared[a][b + 1]);
    }
  }
  /** @type {Child[]} */
  const parts = [];
  for (let a = 0, b = 0; a < old.length || b < now.length; ) {
    if (old[a] === now[b]) {
      parts.push(coloured(now[b++]));
      a++;
    } else if (a < old.length && (b === now.length || shared[a + 1][b] >= shared[a][b + 1]))
      parts.push(h("del", {}, old[a++]));
    else parts.push(h("ins", {}, now[b++]));
  }
  return h("pre", { class: "sql" }, parts);
}

/**
 * Tells a query from a question that begins with one of its words, such as "Select the top 5 customers".
 * @param {string} text
 * @returns {boolean}
 */
export function isSql(text) {
  const withoutComments = text.replace(/'(?:[^']|'')*'|"[^"]*"|`[^`]*`|--.*|\/\*[\s\S]*?\*\/|^\s*#.*/gm, (part) =>
    /^['"`]/.test(part) ? " 0 " : " ",
  );
  const code = withoutComments.replace(/^[\s(]+/, "").trim();
  if (/^with\s+(recursive\s+)?[^\s(]+\s*(\([^)]*\)\s*)?as\s*((not\s+)?materialized\s*)?\(/i.test(code)) return true;
  if (/^(insert\s+into\s|update\s+\S+\s+set\s|delete\s+from\s|(drop|create|alter)\s+(table|view)\s)/i.test(code))
    return true;
  if (/^from\s/i.test(code)) return isFromFirst(code);
  if (!/^select\b/i.test(code)) return false;
  const [list, ...rest] = code.slice("select".length).split(/\bfrom\b/i);
  if (/\bthe\s+\w/i.test(code) || /[?？。]$/.test(code)) return false;
  if (/[(*=|+;<>]|\bunion\s+(all\s+)?select\b/i.test(code) || /\w\.\w/.test(list)) return true;
  // In a list of columns, at most a name and its alias stand side by side.
  const isItem = (/** @type {string} */ item) => /^\s*\S+(\s+(as\s+)?\S+)?\s*$/i.test(item);
  const columns = list.replace(/^\s*(distinct|all|top\s+\d+(?=\s+\S+\s*,))\b/i, "");
  if (rest.length === 0) return /^\s*(-?[\d.]+|null|true|false|current_\w+)\s*(,|as\b|\w+\s*,|$)/i.test(columns);
  const hasClause = /\b(where|join|group\s+by|order\s+by|(limit|offset)\s+\d+|union|intersect|except\s+select)\b/i.test(
    code,
  );
  const isTable = isItem(rest[0].split(",")[0]) && !/^\s*(last|this|our|each|every)\s/i.test(rest[0]);
  return (columns.split(",").every(isItem) || /\bcase\s+when\b/i.test(list)) && (hasClause || isTable);
}

/**
 * DuckDB's `FROM orders SELECT …`, as opposed to "From March on, how many orders?".
 * @param {string} code
 * @returns {boolean}
 */
function isFromFirst(code) {
  if (/\bthe\s+\w/i.test(code) || /[?？。]$/.test(code)) return false;
  if (/^from\s+\(\s*(select|from|values)\b/i.test(code)) return true;
  const table = String.raw`[^\s,(]+(\([^)]*\))?(\s+(as\s+)?\w+)?`;
  const clause = String.raw`(select|where|((left|right|full|inner|cross)\s+(outer\s+)?)?join|(group|order)\s+by|limit\s+\d+)\b`;
  const hasClause = new RegExp(String.raw`^from\s+${table}(\s*,\s*${table})*\s+${clause}`, "i").test(code);
  // Alone, "from March" may follow up a question.
  return hasClause || /^from\s+(\w+[._][\w.]+;?|\w+;)$/i.test(code);
}
