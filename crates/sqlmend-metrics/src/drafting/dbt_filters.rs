//! dbt's filter templates and derived expressions, with each name put in braces as the semantic file has it.

use serde_json::Value;
use sqlmend_catalog::Dialect;
use sqlmend_sql::syntax::{Kind, Tokens};

use super::manifest::{items, text};
use crate::Grain;

/// One call, such as `Dimension('listing__country', entity_path=['booking'])`.
fn field(call: &str) -> Option<String> {
    let (function, arguments) = call.trim().split_once('(')?;
    let quoted = |text: &str| text.split(['\'', '"']).skip(1).step_by(2).map(str::to_lowercase).collect::<Vec<_>>();
    let (before, rest) = arguments.split_once('[').unwrap_or((arguments, "]"));
    let (list, after) = rest.split_once(']')?;
    let path = quoted(list);
    let mut names = quoted(&format!("{before}{after}")).into_iter();
    let name = names.next()?;
    if call.contains("date_part") {
        return None;
    }
    match function.trim() {
        "Metric" if path.len() == 1 && !path[0].contains("__") => Some(format!("{name} per {}", path[0])),
        "Dimension" | "TimeDimension" | "Entity" => {
            let grain = match names.next() {
                Some(grain) => Some(Grain::named(&grain)?.name().to_owned()),
                None => None,
            };
            Some(path.into_iter().chain([name]).chain(grain).collect::<Vec<_>>().join("__"))
        }
        _ => None,
    }
}

fn condition(template: &str) -> Result<String, String> {
    let mut pieces = template.trim().split("{{");
    let mut sql = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let unfit = || format!("its filter `{}` has no counterpart", template.trim());
        let (call, rest) = piece.split_once("}}").ok_or_else(unfit)?;
        sql += &format!("{{{}}}{rest}", field(call).ok_or_else(unfit)?);
    }
    if sql.contains("{%") { Err(format!("its filter `{}` is a program", template.trim())) } else { Ok(sql) }
}

/// The conditions of something that has a `filter`.
pub(super) fn conditions(owner: &Value) -> Result<Vec<String>, String> {
    let filter = &owner["filter"];
    let mut templates: Vec<&str> =
        items(&filter["where_filters"]).into_iter().filter_map(|one| text(one, "where_sql_template")).collect();
    templates.extend(filter.as_str().or(text(filter, "where_sql_template")));
    if templates.is_empty() && !filter.is_null() && !filter["where_filters"].is_array() {
        return Err("its filter has a form that is not known".into());
    }
    templates.into_iter().map(condition).collect()
}

/// `inputs` has each name that the expression may use, with the metric that it stands for.
pub(super) fn arithmetic(expression: &str, dialect: Dialect, inputs: &[(&str, String)]) -> String {
    let tokens = Tokens::new(expression, dialect);
    let mut edits = Vec::new();
    for index in 0..tokens.len() {
        let is_name = matches!(tokens.kind(index), Some(Kind::Word | Kind::QuotedName)) && !tokens.is(index + 1, "(");
        if let Some((_, metric)) =
            inputs.iter().find(|(name, _)| is_name && name.eq_ignore_ascii_case(&tokens.value(index)))
        {
            edits.push(sqlmend_sql::Edit::replace(tokens.span(index), format!("{{{metric}}}")));
        }
    }
    sqlmend_sql::text::apply(expression, &edits).trim().to_owned()
}
