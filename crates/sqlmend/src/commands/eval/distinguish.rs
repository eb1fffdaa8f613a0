//! `eval distinguish`.

use serde_json::{Value, json};
use sqlmend_eval::distinguish;

use crate::commands::batch::{self, Line};
use crate::exit::{Exit, Failure, Outcome};
use crate::options::Format;
use crate::output::text::{STRONG, plain};
use crate::setup::{Models, Setup};
use crate::{input, output};

pub async fn run(setup: &Setup, sql: &[String], file: Option<&str>) -> Outcome {
    let engine = setup.engine(Models::None).await?;
    let search = async |first: &str, second: &str| {
        engine.with_guard(|guard, _| distinguish(guard, first, second)).await.map_err(|cause| cause.to_string())?
    };
    if let Some(file) = file {
        let result = async |line: Line| -> Value {
            let found = match line.text("sql").zip(line.text("other")) {
                Some((first, second)) => search(first, second).await,
                None => Err("each line must be a JSON object with `sql` and `other`".into()),
            };
            found.map_or_else(
                |cause| json!({"id": line.id(), "message": cause}),
                |found| json!({"id": line.id(), "differ": found.is_some(), "counterexample": found}),
            )
        };
        return batch::each_line(setup, file, 1, result).await;
    }
    let found = search(&input::sql(&sql[0])?, &input::sql(&sql[1])?).await.map_err(Failure::usage)?;
    match (&found, setup.format()) {
        (_, Format::Json) => output::print_json(&json!({"differ": found.is_some(), "counterexample": found}))?,
        (None, _) => output::print(
            "They agree on every database that was generated. That is evidence, not proof, that they are the same.\n",
        )?,
        (Some(found), format) => {
            for sheet in found.tables.iter().chain(&found.results) {
                output::print(&format!(
                    "\n{STRONG}{}{STRONG:#}{}\n",
                    plain(&sheet.name),
                    if sheet.rows.is_empty() { ": no rows" } else { "" }
                ))?;
                if !sheet.rows.is_empty() {
                    output::print_rows(
                        format,
                        &sheet.columns.iter().map(String::as_str).collect::<Vec<_>>(),
                        &sheet.rows,
                    )?;
                }
            }
        }
    }
    Ok(if found.is_some() { Exit::NoAnswer } else { Exit::Success })
}
