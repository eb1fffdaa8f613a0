//! `store`.

use clap::Subcommand;

use crate::exit::{Exit, Failure, Outcome};
use crate::output;
use crate::setup::{Models, Setup, history_file};

#[derive(Subcommand)]
pub enum StoreAction {
    /// Copy this machine's SQLite store, whole, into an empty PostgreSQL one
    Copy {
        /// [default: the one that --store or the configuration gives]
        url: Option<String>,
    },
    /// After a database has moved, give it the examples, history and dashboards of its old address
    Adopt {
        /// The old address. Without it, the addresses to choose from are listed
        from: Option<String>,
    },
}

pub async fn run(setup: &Setup, action: StoreAction) -> Outcome {
    match action {
        StoreAction::Copy { url } => copy(setup, url).await,
        StoreAction::Adopt { from } => adopt(setup, from).await,
    }
}

async fn adopt(setup: &Setup, from: Option<String>) -> Outcome {
    let engine = setup.builder(setup.target()?, Models::None)?.open().await?;
    let (name, database_key) = engine.stored_as();
    let store = setup.store().for_database(name, database_key);
    let namesakes = store.namesakes(name).await?;
    let mut listing = format!("Nothing is kept under the name {name} for another database.");
    if !namesakes.is_empty() {
        listing = format!("Kept under the name {name} for other databases:");
    }
    for other in &namesakes {
        listing += &format!("\n  {} (items: {})", other.database_key, other.items);
    }
    let Some(from) = from else {
        output::print(&format!("{listing}\n"))?;
        return Ok(Exit::Success);
    };
    let Some(old) = namesakes.iter().find(|other| other.database_key == from) else {
        return Err(Failure::usage(format!("nothing is kept for {from}. {listing}")));
    };
    store.adopt(name, &from).await?;
    output::print(&format!("Items that {database_key} now has too: {}\n", old.items))?;
    Ok(Exit::Success)
}

async fn copy(setup: &Setup, url: Option<String>) -> Outcome {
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
