//! The commands, as the command line spells them.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::options::{ExampleAction, HistoryAction, Job, Options};

/// Ask a database a question and get a checked answer.
#[derive(Parser)]
#[command(name = "sqlmend", version, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Answer a question: from the definitions, or with SQL that is generated, checked and repaired
    Ask {
        /// In English or Chinese
        #[arg(required_unless_present = "batch", conflicts_with = "batch")]
        question: Option<String>,
        #[command(flatten)]
        job: Job,
    },
    /// Compute metrics from their definitions, with no model
    Query(Box<crate::commands::Query>),
    /// Check, repair and run given SQL
    Fix {
        /// A query, a .sql file, or - for standard input
        #[arg(required_unless_present = "batch", conflicts_with = "batch")]
        sql: Option<String>,
        /// What the query is meant to answer
        #[arg(long)]
        question: Option<String>,
        #[command(flatten)]
        job: Job,
    },
    /// Report what is wrong with SQL, and repair nothing
    Check {
        /// Queries, .sql files, folders, globs, a dbt project's manifest.json, or - for standard input
        #[arg(required_unless_present = "batch", conflicts_with = "batch")]
        sql: Vec<String>,
        /// What the query is meant to answer
        #[arg(long)]
        question: Option<String>,
        /// Stop once the database has prepared the query, and read no data
        #[arg(long)]
        no_run: bool,
        #[command(flatten)]
        files: crate::commands::CheckOptions,
        #[command(flatten)]
        job: Job,
    },
    /// Answer a question that takes several steps, such as why a metric changed
    Analyze(crate::commands::Analyze),
    /// Hold a conversation, in which a question can follow up the one before
    Chat,
    /// Show what retrieval would give the model for a question, and why
    Context {
        #[arg(required_unless_present = "batch", conflicts_with = "batch")]
        question: Option<String>,
        #[command(flatten)]
        job: Job,
    },
    /// Build the index of stored values, or bring it up to date
    Index {
        /// Start from nothing
        #[arg(long)]
        rebuild: bool,
    },
    /// List, export, import and remove verified examples
    Examples {
        #[command(subcommand)]
        action: Option<ExampleAction>,
    },
    /// List, show, continue, judge, export and prune past questions
    History {
        #[command(subcommand)]
        action: Option<HistoryAction>,
        /// How many records to list
        #[arg(long, global = true, default_value_t = 20, value_name = "N")]
        limit: u32,
    },
    /// Serve the web page, the HTTP API and MCP
    Serve {
        /// Any address but loopback needs tokens or a trusted proxy [default: 127.0.0.1]
        #[arg(long, env = "SQLMEND_HOST")]
        host: Option<String>,
        /// 0 takes any free one [default: 7878]
        #[arg(long, env = "SQLMEND_PORT")]
        port: Option<u16>,
    },
    /// Serve MCP tools to an agent, on standard input and output
    Mcp,
    /// Create, list and revoke the server's tokens
    Token {
        #[command(subcommand)]
        action: crate::commands::TokenAction,
    },
    /// Move the history, tokens and dashboards to PostgreSQL
    Store {
        #[command(subcommand)]
        action: crate::commands::StoreAction,
    },
    /// Measure accuracy on a set of cases, compare runs, and add cases
    Eval(Box<crate::commands::Eval>),
    /// How often repairs are needed and work, and what would spare them
    Stats {
        /// An age such as 7d, or a date
        #[arg(long, default_value = "30d", value_name = "AGE")]
        since: String,
    },
    /// List the rules, or explain one
    Rules { name: Option<String> },
    /// Write a commented configuration file, and with a database, draft its semantic file
    Init {
        /// Take a dbt project's metrics, dimensions, keys and descriptions from its manifest.json or semantic_manifest.json
        #[arg(long, value_name = "FILE")]
        dbt: Option<PathBuf>,
        /// Write nothing, and print the semantic file's JSON Schema
        #[arg(long)]
        json_schema: bool,
    },
    /// Check the connection, the account's privileges and the model
    Doctor,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages into a folder
    #[command(hide = true)]
    Man { folder: PathBuf },
}

pub(crate) const EXIT_CODES: &str = "Exit codes: 0 answered (check: nothing found), 1 no answer (check: findings), \
    2 usage or configuration, 3 database or model out of reach.";
