//! `ask`, `fix` and `query`, for one question or query.

use sqlmend_core::{Request, Status};

use crate::exit::{Exit, Outcome};
use crate::options::Format;
use crate::output::{self, text};
use crate::setup::{Models, Setup};

/// `interpret` holds the question, if there is one, when an interpretation is wanted.
pub async fn run(setup: &Setup, models: Models, request: Request, interpret: Option<Option<&str>>) -> Outcome {
    let engine = setup.engine(models).await?;
    let format = setup.format();
    let (mut answer, mut interrupted) = setup.live.follow(&engine, request).await;
    while let Some(record) = answer.record.clone()
        && let Some(choice) = setup.live.choose(&answer).await
    {
        (answer, interrupted) = setup.live.follow(&engine, Request::clarify(record, choice)).await;
    }
    engine.close().await;
    output::answer(&answer, format)?;
    if interrupted {
        return Ok(Exit::Interrupted);
    }
    if let Some(question) = interpret
        && answer.status == Status::Answered
    {
        setup.live.stage("Interpreting");
        let outcome = tokio::select! {
            outcome = engine.interpret(question, &answer) => Some(outcome),
            Ok(()) = tokio::signal::ctrl_c() => None,
        };
        setup.live.clear();
        match (outcome, format) {
            (None, _) => return Ok(Exit::Interrupted),
            (Some(Err(cause)), _) => setup.live.notice(&format!("there is no interpretation: {cause}")),
            (Some(Ok(said)), Format::Table) => output::print(&format!("\n{}\n", text::plain(&said)))?,
            (Some(Ok(said)), Format::Markdown) => output::print(&format!("\n{}\n", text::markdown(&said)))?,
            (Some(Ok(said)), _) => text::tell(text::FAINT, "interpretation", &said),
        }
    }
    Ok(Exit::of(&answer, false, setup.options.strict))
}
