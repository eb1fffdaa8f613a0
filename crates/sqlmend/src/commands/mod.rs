//! One file for each command.

mod analyze;
mod answer;
mod batch;
mod chat;
mod check;
pub mod command_line;
mod context;
mod doctor;
mod eval;
mod examples;
mod history;
mod init;
mod manuals;
mod query;
mod rules;
mod serve;
mod stats;
mod store;

use sqlmend_core::{RequestFields, Verb};

use crate::commands::command_line::{Arguments, Command};
use crate::exit::{Failure, Outcome};
use crate::input;
use crate::options::{ExampleAction, Format};
use crate::setup::{Models, Setup};

pub use self::analyze::Analyze;
pub use self::check::CheckOptions;
pub use self::eval::Eval;
pub use self::query::Query;
pub use self::serve::TokenAction;
pub use self::store::StoreAction;

pub async fn run(Arguments { command, options }: Arguments) -> Outcome {
    if matches!(options.format, Some(Format::Sarif | Format::Github)) && !matches!(command, Command::Check { .. }) {
        return Err(Failure::usage("only `check` writes that format; choose table, json, csv or markdown"));
    }
    let mut check_options = None;
    let (verb, question, texts, job) = match command {
        Command::Rules { name } => return rules::run(name.as_deref(), options.format.unwrap_or_default()),
        Command::Init { dbt, json_schema } => return init::run(options, dbt.as_deref(), json_schema).await,
        Command::Eval(eval) => return eval::run(Setup::new(options)?, *eval).await,
        Command::Stats { since } => return stats::run(&Setup::new(options)?, &since).await,
        Command::Serve { host, port } => return serve::http(Setup::new(options)?, host, port).await,
        Command::Mcp => return serve::mcp(Setup::new(options)?).await,
        Command::Token { action } => return serve::token(&Setup::new(options)?, action).await,
        Command::Analyze(arguments) => return analyze::run(&Setup::new(options)?, arguments).await,
        Command::Query(arguments) => return query::run(&Setup::new(options)?, *arguments).await,
        Command::Chat => return chat::run(&Setup::new(options)?).await,
        Command::Context { question, job } => {
            return context::run(&Setup::new(options)?, question.as_deref(), &job).await;
        }
        Command::Index { rebuild } => return context::index(&Setup::new(options)?, rebuild).await,
        Command::Examples { action } => {
            return examples::run(&Setup::new(options)?, action.unwrap_or(ExampleAction::List)).await;
        }
        Command::Store { action } => return store::run(&Setup::new(options)?, action).await,
        Command::Completions { shell } => return manuals::completions(shell),
        Command::Man { folder } => return manuals::man(&folder),
        Command::Doctor => return doctor::run(&Setup::new(options)?).await,
        Command::History { action, limit } => return history::run(Setup::new(options)?, action, limit).await,
        Command::Ask { question, job } => (Verb::Ask, question, Vec::new(), job),
        Command::Fix { sql, question, job } => (Verb::Fix, question, Vec::from_iter(sql), job),
        Command::Check { sql, question, no_run, files, job } => {
            check_options = Some(files);
            (Verb::Check { run: !no_run }, question, sql, job)
        }
    };
    let setup = Setup::new(options)?;
    let request = |sql: &str| {
        let fields = RequestFields {
            question: question.clone(),
            evidence: job.evidence.clone(),
            sql: Some(sql.to_owned()),
            choice: job.choice.clone(),
            ..RequestFields::default()
        };
        fields.into_request(verb)
    };
    match (&job.batch, check_options) {
        (Some(file), _) => {
            let request = |line: batch::Line| line.request(verb, &job);
            batch::answer_each(&setup, models_for(verb), file, job.jobs.get(), request).await
        }
        (None, Some(options)) => check::run(&setup, &texts, options, &request).await,
        (None, None) => {
            let sql = texts.first().map(|text| input::sql(text)).transpose()?.unwrap_or_default();
            answer::run(
                &setup,
                Models::All,
                request(&sql).heeding_comments_of(&sql),
                job.interpret.then_some(question.as_deref()),
            )
            .await
        }
    }
}

fn models_for(verb: Verb) -> Models {
    if matches!(verb, Verb::Check { .. }) { Models::None } else { Models::All }
}
