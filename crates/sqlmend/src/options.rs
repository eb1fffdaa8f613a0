//! The flags that the commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};
use jiff::civil::Date;
use sqlmend_core::{DateOrder, DecimalMark, TotalRows};

#[derive(Args)]
pub struct Job {
    /// Read JSON Lines of {id, question, evidence, sql} (- is standard input), and write one answer a line
    #[arg(long, value_name = "FILE")]
    pub batch: Option<String>,
    /// How many lines of a batch to work on at once
    #[arg(long, default_value = "1", value_name = "N")]
    pub jobs: NonZeroUsize,
    /// Background for the model, such as a definition
    #[arg(long, value_name = "TEXT")]
    pub evidence: Option<String>,
    /// The reading to take, by its number or label, if the question has several
    #[arg(long)]
    pub choice: Option<String>,
    /// After the rows, have the model say what they show
    #[arg(long, conflicts_with_all = ["batch", "no_model"])]
    pub interpret: bool,
}

#[derive(Subcommand)]
pub enum HistoryAction {
    /// The latest records
    List,
    /// All that was recorded for one question
    Show { id: String },
    /// Run the query that a record is waiting with
    Approve { id: String },
    /// Answer a record that needs clarification, by one of its choices or, if the model asked, in your own words
    Clarify { id: String, choice: String },
    /// Answer a record with one of its alternatives instead
    Take { id: String, number: NonZeroUsize },
    /// Mark an answer right, which makes it a verified example
    Right { id: String },
    /// Mark an answer wrong
    Wrong { id: String },
    /// Give the right SQL for a question, which makes it a verified example
    Correct {
        id: String,
        /// A query, a .sql file, or - for standard input
        sql: String,
    },
    /// Every record with its prompts, replies and attempts, as JSON Lines
    Export {
        /// Only verified records, as chats to fine-tune on
        #[arg(long, value_name = "FORM")]
        training: Option<Training>,
    },
    /// Delete old records
    Prune {
        /// An age such as 30d, or a date
        #[arg(long, visible_alias = "before", value_name = "AGE")]
        older_than: String,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Training {
    /// The prompt and the right query
    Pairs,
    /// Each wrong query, then [BACK], then the right one
    Retry,
}

#[derive(Subcommand)]
pub enum ExampleAction {
    /// Each example, and whether the schema has outdated it
    List,
    /// Write them to standard output, as YAML
    Export,
    /// Load a YAML list of {question, sql}
    Import {
        file: PathBuf,
    },
    Remove {
        id: String,
    },
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
    Markdown,
    /// For `check`: SARIF 2.1.0
    Sarif,
    /// For `check`: annotations in GitHub Actions
    Github,
}

#[derive(Args, Clone, Default)]
pub struct Options {
    /// A postgres://, mysql:// or trino:// URL; a SQLite, DuckDB, CSV, Excel, JSON Lines or Parquet file, or a folder; or a configured source
    #[arg(long, global = true, env = "SQLMEND_DB", hide_env_values = true, help_heading = "Database")]
    pub db: Option<String>,
    /// Use the built-in demo shop
    #[arg(long, global = true, help_heading = "Database")]
    pub demo: bool,
    /// The YAML file that says what tables and metrics mean
    #[arg(long, global = true, env = "SQLMEND_SEMANTIC", value_name = "FILE", help_heading = "Database")]
    pub semantic: Option<PathBuf>,
    /// A value for the policy's row filters
    #[arg(long, global = true, value_name = "KEY=VALUE", value_parser = attribute, help_heading = "Database")]
    pub attr: Vec<(String, String)>,

    /// How to read dates such as 03/04/2026: dmy or mdy
    #[arg(long, global = true, value_name = "ORDER", value_parser = named::<DateOrder>, help_heading = "Files")]
    pub date_order: Option<DateOrder>,
    /// How to read numbers such as 1.200: point or comma
    #[arg(long, global = true, value_name = "MARK", value_parser = named::<DecimalMark>, help_heading = "Files")]
    pub decimal: Option<DecimalMark>,
    /// Such as gbk or windows-1252 [default: detected]
    #[arg(long, global = true, help_heading = "Files")]
    pub encoding: Option<String>,
    /// The row that holds the headings, or 0 for none [default: detected]
    #[arg(long, global = true, value_name = "N", help_heading = "Files")]
    pub header_row: Option<u64>,
    /// What to do with rows that say "Total": keep or drop [default: drop those that add up]
    #[arg(long, global = true, value_name = "WHAT", value_parser = named::<TotalRows>, help_heading = "Files")]
    pub total_rows: Option<TotalRows>,

    /// PROVIDER:NAME (openai, azure, anthropic, gemini, deepseek, qwen, ollama), embedded, or embedded:REPO_OR_PATH
    #[arg(long, global = true, env = "SQLMEND_MODEL", help_heading = "Model")]
    pub model: Option<String>,
    /// The model server's address; with openai:NAME, any compatible server
    #[arg(
        long,
        global = true,
        env = "SQLMEND_BASE_URL",
        hide_env_values = true,
        value_name = "URL",
        help_heading = "Model"
    )]
    pub base_url: Option<String>,
    /// Also find tables by meaning: embedded, embedded:REPO_OR_PATH, or PROVIDER:NAME
    #[arg(long, global = true, env = "SQLMEND_EMBEDDINGS", value_name = "MODEL", help_heading = "Model")]
    pub embeddings: Option<String>,
    /// Repair by rules only
    #[arg(long, global = true, help_heading = "Model")]
    pub no_model: bool,

    /// normal, or high: explore the data, write several queries, and let their results vote [default: normal]
    #[arg(long, global = true, env = "SQLMEND_EFFORT", value_parser = named::<sqlmend_core::Effort>, help_heading = "Limits")]
    pub effort: Option<sqlmend_core::Effort>,
    /// Drafts for one question, the first included [default: 3]
    #[arg(long, global = true, env = "SQLMEND_MAX_ATTEMPTS", value_name = "N", help_heading = "Limits")]
    pub max_attempts: Option<NonZeroUsize>,
    /// [default: 1000]
    #[arg(long, global = true, env = "SQLMEND_MAX_ROWS", value_name = "N", help_heading = "Limits")]
    pub max_rows: Option<NonZeroUsize>,
    /// The most rows that a query's plan may expect to handle [default: 1e9]
    #[arg(long, global = true, env = "SQLMEND_MAX_COST", value_name = "N", help_heading = "Limits")]
    pub max_cost: Option<f64>,
    /// For one statement, such as 500ms or 2m [default: 5s; 60s on Trino and files]
    #[arg(long, global = true, env = "SQLMEND_QUERY_TIMEOUT", value_name = "T", value_parser = duration, help_heading = "Limits")]
    pub query_timeout: Option<Duration>,
    /// For all the probes of one question [default: 2s; 20s on Trino and files]
    #[arg(long, global = true, env = "SQLMEND_PROBE_BUDGET", value_name = "T", value_parser = duration, help_heading = "Limits")]
    pub probe_budget: Option<Duration>,
    /// For the whole loop [default: 10m]
    #[arg(long, global = true, env = "SQLMEND_DEADLINE", value_name = "T", value_parser = duration, help_heading = "Limits")]
    pub deadline: Option<Duration>,

    /// The date that the model and the demo take for today, such as 2026-03-31
    #[arg(long, global = true, env = "SQLMEND_TODAY", value_name = "DATE")]
    pub today: Option<Date>,
    /// Such as Asia/Shanghai [default: the system's]
    #[arg(long, global = true, env = "SQLMEND_TIMEZONE", value_name = "ZONE")]
    pub timezone: Option<String>,
    /// en or zh, for all that sqlmend itself says [default: the question's, else the locale's]
    #[arg(long, global = true, env = "SQLMEND_LANGUAGE")]
    pub language: Option<sqlmend_core::Language>,
    /// After the rows, say in plain words what was counted, with the number of rows at each step
    #[arg(long, global = true)]
    pub explain: bool,
    /// Show each query and ask before it runs; with no terminal, leave it awaiting approval
    #[arg(long, global = true)]
    pub confirm: bool,
    /// Exit with 1 if the answer has a warning, is capped, or has unchecked items
    #[arg(long, global = true)]
    pub strict: bool,
    /// Keep the history, tokens and dashboards at this postgres:// URL [default: a file in SQLMEND_HOME]
    #[arg(long, global = true, env = "SQLMEND_STORE", hide_env_values = true, value_name = "URL")]
    pub store: Option<String>,
    /// [default: ./sqlmend.toml]
    #[arg(long, global = true, env = "SQLMEND_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// [default: table]
    #[arg(long, global = true, env = "SQLMEND_FORMAT", ignore_case = true)]
    pub format: Option<Format>,
}

/// The first of the variables that is set decides, as it does for other programs.
pub fn locale() -> sqlmend_core::Language {
    let mut values = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().filter_map(|name| std::env::var(name).ok());
    values.find(|value| !value.is_empty()).and_then(|value| value.parse().ok()).unwrap_or_default()
}

fn attribute(text: &str) -> Result<(String, String), String> {
    let (key, value) =
        text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("write KEY=VALUE, such as tenant=7")?;
    Ok((key.to_owned(), value.to_owned()))
}

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let spelt = || {
        text.trim()
            .to_lowercase()
            .parse::<jiff::Span>()
            .ok()?
            .to_duration(jiff::SpanRelativeTo::days_are_24_hours())
            .ok()?
            .try_into()
            .ok()
    };
    seconds.or_else(spelt).ok_or_else(|| format!("`{text}` is not a length of time; write 500ms, 5s, 2m or 30d"))
}

/// A variant, by the name that JSON gives it.
pub fn named<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_value(text.trim().to_lowercase().into()).map_err(|cause| cause.to_string())
}
