//! The command line of `eval`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use sqlmend_core::Status;
use sqlmend_eval::Mode;

use crate::options::named;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Eval {
    #[command(subcommand)]
    pub action: Option<Action>,
    /// The cases: YAML, JSON, JSON Lines or CSV. With cases for several databases, --db is their folder, or holds {db}
    #[arg(required = true)]
    pub cases: Option<PathBuf>,
    /// Where results, replies and reports go. A run that is there already is resumed [default: under SQLMEND_HOME]
    #[arg(long, value_name = "FOLDER")]
    pub out: Option<PathBuf>,
    /// What to measure, side by side: plain, rules, unconstrained, default or high [default: by --effort]
    #[arg(long, value_delimiter = ',', value_parser = named::<Mode>)]
    pub mode: Vec<Mode>,
    /// Reuse an earlier run's replies for the same prompts; with --no-model, call no model at all
    #[arg(long, value_name = "FOLDER")]
    pub replay: Option<PathBuf>,
    /// How many cases at once [default: 4, or 1 with the embedded model]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Also try each right answer against its reference on generated rows
    #[arg(long)]
    pub counterexamples: bool,
    /// The price of a million tokens in, and of a million out
    #[arg(long, value_name = "IN,OUT", value_parser = prices)]
    pub price: Option<(f64, f64)>,
    /// Exit with 1 if fewer than this percentage are right
    #[arg(long, value_name = "PERCENT")]
    pub min_accuracy: Option<f64>,
    /// An earlier run to compare with, case by case
    #[arg(long, value_name = "FOLDER")]
    pub baseline: Option<PathBuf>,
    /// Exit with 1 if accuracy is more than this many points below the baseline's
    #[arg(long, value_name = "POINTS", requires = "baseline")]
    pub max_drop: Option<f64>,
}

#[derive(Subcommand)]
pub enum Action {
    /// Compare two finished runs, case by case
    Compare {
        before: PathBuf,
        after: PathBuf,
        /// Exit with 1 if accuracy fell by more than this many points
        #[arg(long, value_name = "POINTS")]
        max_drop: Option<f64>,
    },
    /// Look for a small database on which two queries differ; exits with 1 if there is one
    Distinguish {
        /// Queries, or .sql files
        #[arg(num_args = 2, required_unless_present = "batch", conflicts_with = "batch")]
        sql: Vec<String>,
        /// Read JSON Lines of {id, sql, other}
        #[arg(long, value_name = "FILE")]
        batch: Option<String>,
    },
    /// Turn a record of the history into a case, at the end of a YAML or JSON Lines file
    Add {
        record: String,
        cases: PathBuf,
        /// The right query, if the record was not corrected or marked right
        #[arg(long)]
        sql: Option<String>,
        /// The right status, such as unanswerable
        #[arg(long, value_parser = named::<Status>)]
        status: Option<Status>,
    },
}

fn prices(text: &str) -> Result<(f64, f64), String> {
    let parsed =
        text.split_once(',').and_then(|(input, output)| input.trim().parse().ok().zip(output.trim().parse().ok()));
    parsed.ok_or_else(|| "write two numbers, such as 2.5,10".into())
}
