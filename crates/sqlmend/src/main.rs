//! The `sqlmend` command: arguments, configuration and terminal output.

mod arguments;
mod commands;
mod config;
mod exit;
mod input;
mod live;
mod models;
mod output;
mod setup;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::Arguments;
use crate::exit::Failure;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Failure::from).and_then(|runtime| {
            let outcome = runtime.block_on(commands::run(arguments));
            // A reader of standard input, or a model's thread, must not keep the process alive.
            runtime.shutdown_background();
            outcome
        });
    outcome.unwrap_or_else(Failure::report).into()
}
