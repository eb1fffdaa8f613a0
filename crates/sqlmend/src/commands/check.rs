//! `check`, for queries and for files of them.

use sqlmend_core::Request;

use crate::exit::{Exit, Failure, Outcome};
use crate::options::Format;
use crate::output::trail::Place;
use crate::setup::{Models, Setup};
use crate::{input, output};

pub async fn run(setup: &Setup, arguments: &[String], request: impl Fn(&str) -> Request) -> Outcome {
    let texts: Vec<String> = arguments.iter().map(|argument| input::sql(argument)).collect::<Outcome<_>>()?;
    let engine = setup.engine(Models::None).await?;
    let mut queries: Vec<(&str, Option<Place>)> = Vec::new();
    for (path, text) in arguments.iter().zip(&texts) {
        if !input::names_script(path) {
            queries.push((text, None));
            continue;
        }
        let statements = engine.split_script(text);
        let mut line = 1;
        let mut counted = 0;
        if statements.is_empty() {
            return Err(Failure::usage(format!("{path} holds no statement")));
        }
        for span in statements {
            line += text[counted..span.start].matches('\n').count();
            counted = span.start;
            queries.push((span.of(text), Some(Place { path, line })));
        }
    }
    let mut worst = Exit::Success;
    let mut findings = Vec::new();
    for (sql, place) in queries {
        let request =
            place.into_iter().fold(request(sql), |request, place| request.id(format!("{}:{}", place.path, place.line)));
        let (answer, interrupted) = setup.live.follow(&engine, request).await;
        findings.extend(output::verdict(&answer, setup.format(), place)?);
        worst = worst.max(if interrupted { Exit::Interrupted } else { Exit::of(&answer, true, setup.options.strict) });
        if interrupted {
            break;
        }
    }
    engine.close().await;
    if setup.format() == Format::Csv {
        output::print_rows(Format::Csv, &output::FINDING_COLUMNS, &findings)?;
    }
    Ok(worst)
}
