//! `store`.

use clap::Subcommand;

use crate::exit::{Exit, Failure, Outcome};
use crate::output;
use crate::setup::{Setup, history_file};

#[derive(Subcommand)]
pub enum StoreAction {
    /// Copy this machine's SQLite store, whole, into an empty PostgreSQL one
    Copy {
        /// [default: the one that --store or the configuration gives]
        url: Option<String>,
    },
}

pub async fn run(setup: &Setup, StoreAction::Copy { url }: StoreAction) -> Outcome {
    let url = url.as_ref().or(setup.options.store.as_ref()).or(setup.config.store.url.as_ref());
    let target =
        setup.config.store.location(url.ok_or_else(|| Failure::usage("give the postgres:// URL to copy to"))?)?;
    setup.live.stage("Copying");
    let counts = sqlmend_store::copy(&history_file(), &target).await;
    setup.live.clear();
    let counts: Vec<String> = counts?.iter().map(|(table, count)| format!("{table}: {count}")).collect();
    output::print(&format!(
        "Copied to {target} ({}). Use it with --store, or [store] in the configuration.\n",
        counts.join(", ")
    ))?;
    Ok(Exit::Success)
}
