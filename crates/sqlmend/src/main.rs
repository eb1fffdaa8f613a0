//! The `sqlmend` command: arguments, configuration and terminal output.

mod commands;
mod config;
mod exit;
mod input;
mod live;
mod options;
mod output;
mod setup;

use std::process::ExitCode;

use clap::Parser;
use tokio::runtime::Builder;

use crate::commands::command_line::{Arguments, Command};
use crate::exit::Failure;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let usual_report = std::panic::take_hook();
    // The import turns a library's panic over a damaged file into a message of its own.
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().name() != Some(sqlmend_db::IMPORT_THREAD) {
            usual_report(panic)
        }
    }));
    // Only a server has work for several cores, and starting threads would slow every other command.
    let mut runtime = if matches!(arguments.command, Command::Serve { .. }) {
        Builder::new_multi_thread()
    } else {
        Builder::new_current_thread()
    };
    let outcome = runtime.enable_all().build().map_err(Failure::from).and_then(|runtime| {
        let outcome = runtime.block_on(commands::run(arguments));
        // A reader of standard input, or a model's thread, must not keep the process alive.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(Failure::report).into()
}
