//! A short reading of a result, written after the rows are delivered.

use serde_json::json;
use sqlmend_model::without_reasoning;
use sqlmend_store::EntryKind;

use crate::grounding::Grounds;
use crate::journal::Journal;
use crate::shared::Shared;
use crate::{Answer, Ending, Error, Purpose, Severity, Status};

const ROWS_SHOWN: usize = 30;
const ROW_CHARACTERS: usize = 400;

pub(crate) async fn interpret(shared: &Shared, question: Option<&str>, answer: &Answer) -> Result<String, Error> {
    let unfit = |why: &str| Error::Configuration(format!("the result cannot be interpreted: {why}"));
    let model = shared.models.get(&Purpose::Interpretation).ok_or_else(|| unfit("there is no model"))?;
    if answer.status != Status::Answered {
        return Err(unfit("there is none"));
    }
    if !shared.may_share_values_with(&**model) {
        return Err(unfit("`share_values = false` keeps its rows from a hosted model"));
    }
    let line = |row: &Vec<crate::Value>| {
        json!(row).to_string().replace(',', ", ").chars().take(ROW_CHARACTERS).collect::<String>()
    };
    let warnings =
        answer.findings.iter().filter(|finding| finding.severity > Severity::Note).map(|finding| &finding.message);
    let values = json!({
        "question": question,
        "sql": answer.sql,
        "columns": answer.columns.iter().map(|column| &column.name).collect::<Vec<_>>(),
        "rows": answer.rows.iter().take(ROWS_SHOWN).map(line).collect::<Vec<_>>(),
        "partial": answer.truncated || answer.rows.len() > ROWS_SHOWN,
        "warnings": warnings.collect::<Vec<_>>(),
    });
    let prompt = shared.templates.render(Purpose::Interpretation, &values).map_err(Error::Configuration)?;
    model.ready().await?;
    let completion = model.complete(&prompt).await?;
    let call = json!({"model": model.name(), "attempt": answer.final_attempt, "prompt": prompt, "reply": completion});
    Journal::continuing(shared, answer.record.clone(), None).write(EntryKind::ModelCall, &call).await;
    let prose =
        without_reasoning(&completion.text).filter(|prose| !prose.is_empty() && completion.ending == Ending::Complete);
    let prose = prose.ok_or_else(|| Error::Unreachable("the model gave no whole interpretation".into()))?;
    let grounded = Grounds::of(&[answer], question.unwrap_or_default()).support(prose);
    Ok(if grounded { prose.to_owned() } else { format!("{prose} (Not every number here is in the rows.)") })
}
