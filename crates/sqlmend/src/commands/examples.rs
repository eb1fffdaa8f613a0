//! `examples`.

use sqlmend_core::{Example, Value};

use crate::exit::{Exit, Failure, Outcome};
use crate::options::{ExampleAction, Format};
use crate::setup::{Models, Setup};
use crate::{input, output};

pub async fn run(setup: &Setup, action: ExampleAction) -> Outcome {
    let engine = setup.engine(Models::None).await?;
    match action {
        ExampleAction::List => {
            let examples = engine.examples().await?;
            let row = |example: &Example| {
                let state = example.outdated.as_ref().map_or("in use".into(), |cause| format!("set aside: {cause}"));
                [example.id.clone(), example.question.clone(), example.sql.clone(), state].map(Value::Text).to_vec()
            };
            match setup.format() {
                Format::Json => output::print_json(&examples),
                Format::Table if examples.is_empty() => {
                    output::print("There are no examples; `sqlmend history right ID` makes one.\n")
                }
                format => output::print_rows(
                    format,
                    &["id", "question", "sql", "state"],
                    &examples.iter().map(row).collect::<Vec<_>>(),
                ),
            }?
        }
        ExampleAction::Export => {
            let mut examples = engine.examples().await?;
            examples.iter_mut().for_each(|example| (example.id, example.outdated) = (String::new(), None));
            output::print(&serde_saphyr::to_string(&examples).map_err(Failure::usage)?)?
        }
        ExampleAction::Import { file } => {
            let examples: Option<Vec<Example>> = input::read_yaml(&file)?;
            let mut kept = 0;
            let mut exit = Exit::Success;
            for (number, example) in (1..).zip(examples.unwrap_or_default()) {
                match engine.add_example(example).await {
                    Ok(_) => kept += 1,
                    Err(cause) => {
                        (exit, ()) = (
                            Exit::NoAnswer,
                            setup.live.notice(&format!("{}, example {number}: {cause}", file.display())),
                        )
                    }
                }
            }
            output::print(&format!("Examples kept: {kept}\n"))?;
            return Ok(exit);
        }
        ExampleAction::Remove { id } if !engine.remove_example(&id).await? => {
            return Err(Failure::usage(format!("there is no example {id}; `sqlmend examples` lists them")));
        }
        ExampleAction::Remove { .. } => {}
    }
    Ok(Exit::Success)
}
