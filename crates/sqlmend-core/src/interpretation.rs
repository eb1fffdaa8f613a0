//! A short reading of a result, written after the rows are delivered.

use serde_json::json;
use sqlmend_model::without_reasoning;
use sqlmend_store::EntryKind;

use crate::engine::Shared;
use crate::journal::Journal;
use crate::{Answer, Ending, Error, Purpose, Severity, Status};

const ROWS_SHOWN: usize = 30;
const ROW_CHARACTERS: usize = 400;

/// The numbers in a text, each with its count of decimals.
fn numbers(text: &str) -> impl Iterator<Item = (f64, i32)> {
    text.split(|c: char| !(c.is_ascii_digit() || c == '.' || c == ',')).filter_map(|run| {
        let digits = run.trim_matches(['.', ',']).replace(',', "");
        Some((digits.parse().ok()?, digits.split_once('.').map_or(0, |(_, decimals)| decimals.len() as i32)))
    })
}

/// Whether every number in the prose is one that the model was shown, perhaps rounded.
fn is_grounded(prose: &str, shown: &str) -> bool {
    let known: Vec<f64> = numbers(shown).map(|(number, _)| number).collect();
    numbers(prose)
        .all(|(number, decimals)| known.iter().any(|exact| (exact - number).abs() <= 0.5 * 10_f64.powi(-decimals)))
}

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
    let grounded = is_grounded(prose, &format!("{} {}", prompt.user, answer.rows.len()));
    Ok(if grounded { prose.to_owned() } else { format!("{prose} (Not every number here is in the rows.)") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_may_be_rounded_but_not_invented() {
        assert!(is_grounded("Revenue was 1,234.6, from 7 orders.", "[1234.56, 7]"));
        assert!(!is_grounded("Revenue was 1,243.56.", "[1234.56, 7]"));
    }
}
