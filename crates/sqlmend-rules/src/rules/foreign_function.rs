use sqlmend_catalog::{Dialect, Type};
use sqlmend_sql::node::Node;
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;
use crate::translation::{Shift, date_part, days_between, formatted, shifted, truncated};

pub(super) const RULE: Rule = rule! {
    /// The query calls a function that belongs to another engine, or to none.
    ///
    /// Functions for dates, strings and NULLs are translated where this engine has an exact counterpart: `YEAR`,
    /// `DATE_FORMAT`, `strftime`, `DATE_TRUNC`, `DATE_SUB`, `DATEDIFF`, `NOW`, `IFNULL`, `IIF`, `GROUP_CONCAT`, `LEFT`.
    name: "foreign-function", when: Failed, check: check
};

/// The functions that we can translate and that the engine lacks.
fn lacks(dialect: Dialect, name: &str) -> bool {
    let nowhere = "getdate nvl charindex dateadd average";
    let own = match dialect {
        Dialect::Sqlite => {
            "year quarter month day dayofmonth hour minute second now curdate sysdate date_format to_char date_trunc date_part \
             date_add date_sub datediff left right char_length locate strpos greatest least isnull lcase ucase \
             today len datepart divide subtract multiply add"
        }
        Dialect::Postgres => {
            "year quarter month day dayofmonth hour minute second curdate sysdate date_format strftime date_add date_sub datediff \
             ifnull isnull if iif group_concat instr locate julianday date datetime rand lcase ucase total \
             today len datepart divide subtract multiply add"
        }
        Dialect::DuckDb => "curdate sysdate date_format to_char isnull iif locate julianday datetime rand total",
        Dialect::Trino => {
            "dayofmonth curdate sysdate strftime to_char date_part date_add date_sub datediff ifnull isnull iif group_concat \
             string_agg instr locate left right char_length julianday date datetime lcase ucase total \
             today len datepart divide subtract multiply add"
        }
        Dialect::MySql(_) | Dialect::MariaDb(_) => {
            "strftime to_char date_trunc date_part iif string_agg strpos julianday date datetime random isnull total \
             today len datepart divide subtract multiply add"
        }
    };
    nowhere.split_whitespace().chain(own.split_whitespace()).any(|lacking| lacking == name)
}

fn as_date(inspection: &Inspection, node: &Node) -> String {
    match node.text() {
        Some(text) if text.eq_ignore_ascii_case("now") => "CURRENT_TIMESTAMP".to_owned(),
        // These engines have no date functions for text.
        _ if node.ty == Type::Text && !inspection.dialect.facts().coerces_text => {
            format!("CAST({} AS TIMESTAMP)", inspection.text(node))
        }
        _ => inspection.editor().operand(node),
    }
}

/// SQLite's `date('now', 'start of month', '-1 month')`.
fn modified_date(inspection: &Inspection, name: &str, start: &Node, modifiers: &[Node]) -> Option<String> {
    let is_now = start.text().is_some_and(|text| text.eq_ignore_ascii_case("now"));
    let mut date = as_date(inspection, start);
    for modifier in modifiers {
        date = match modifier.text()?.strip_prefix("start of ") {
            Some(unit) => truncated(inspection.dialect, unit, &date)?,
            None => shifted(inspection.dialect, &date, Type::Unknown, &Shift::from_text(modifier.text()?)?),
        };
    }
    match name {
        "date" => (is_now || !modifiers.is_empty()).then(|| format!("CAST({date} AS DATE)")),
        _ => Some(date),
    }
}

fn about_dates(inspection: &Inspection, name: &str, arguments: &[Node]) -> Option<String> {
    let dialect = inspection.dialect;
    let date = |node: &Node| as_date(inspection, node);
    let word = |node: &Node| node.text().unwrap_or(inspection.text(node)).to_lowercase();
    match (name, arguments) {
        ("now" | "getdate" | "sysdate", []) => Some("CURRENT_TIMESTAMP".into()),
        ("curdate" | "today", []) => Some("CURRENT_DATE".into()),
        ("dayofmonth", [value]) => date_part(dialect, "day", &date(value)),
        ("year" | "quarter" | "month" | "day" | "hour" | "minute" | "second", [value]) => {
            date_part(dialect, name, &date(value))
        }
        ("date_part" | "datepart", [unit, value]) => date_part(dialect, &word(unit), &date(value)),
        ("date_trunc", [unit, value]) => truncated(dialect, &word(unit), &date(value)),
        ("strftime", [format, value]) => formatted(dialect, &date(value), format.text()?, Dialect::Sqlite),
        ("date_format", [value, format]) => formatted(dialect, &date(value), format.text()?, Dialect::MYSQL),
        ("to_char", [value, format]) => formatted(dialect, &date(value), format.text()?, Dialect::Postgres),
        ("date_add" | "date_sub", [value, interval]) => {
            let shift = Shift::from_interval(interval)?.times(if name == "date_add" { 1 } else { -1 });
            Some(shifted(dialect, &date(value), value.ty, &shift))
        }
        ("dateadd", [unit, amount, value]) => {
            Some(shifted(dialect, &date(value), value.ty, &Shift::new(&amount.number()?.to_string(), &word(unit))?))
        }
        ("datediff", [later, earlier]) => Some(days_between(dialect, &date(later), &date(earlier))),
        ("datediff", [unit, earlier, later]) if word(unit) == "day" => {
            Some(days_between(dialect, &date(later), &date(earlier)))
        }
        ("julianday", [value]) => Some(match dialect {
            Dialect::Sqlite => format!("JULIANDAY({})", date(value)),
            Dialect::Postgres | Dialect::DuckDb => format!("(EXTRACT(EPOCH FROM {}) / 86400 + 2440587.5)", date(value)),
            Dialect::Trino => {
                format!("(TO_UNIXTIME(WITH_TIMEZONE(CAST({} AS TIMESTAMP), 'UTC')) / 86400 + 2440587.5)", date(value))
            }
            Dialect::MySql(_) | Dialect::MariaDb(_) => format!("(TO_SECONDS({}) / 86400 + 1721059.5)", date(value)),
        }),
        ("date" | "datetime", [start, modifiers @ ..]) => modified_date(inspection, name, start, modifiers),
        _ => None,
    }
}

fn about_values(inspection: &Inspection, name: &str, node: &Node) -> Option<String> {
    let dialect = inspection.dialect;
    let plain = node.children.len() == node.arguments().len();
    let texts: Vec<&str> = node.arguments().iter().map(|argument| inspection.text(argument)).collect();
    let operands: Vec<String> = node.arguments().iter().map(|argument| inspection.editor().operand(argument)).collect();
    let find = |text: &str, part: &str| format!("{}({text}, {part})", dialect.facts().position_function);
    let distinct = if node.call()?.distinct { "DISTINCT " } else { "" };
    Some(match (name, &texts[..]) {
        _ if !plain || node.call()?.windowed => return None,
        ("ifnull" | "isnull" | "nvl", [value, otherwise]) => format!("COALESCE({value}, {otherwise})"),
        ("if" | "iif", [condition, then, otherwise]) => {
            format!("CASE WHEN {condition} THEN {then} ELSE {otherwise} END")
        }
        ("len" | "char_length", [text]) => {
            format!("{}({text})", dialect.facts().length_function)
        }
        ("left", [text, length]) => format!("SUBSTR({text}, 1, {length})"),
        ("right", [text, _]) => format!("SUBSTR({text}, -{})", operands[1]),
        ("instr" | "strpos", [text, part]) | ("locate" | "charindex", [part, text]) => find(text, part),
        ("lcase", [text]) => format!("LOWER({text})"),
        ("ucase", [text]) => format!("UPPER({text})"),
        ("greatest", [_, _, ..]) => format!("MAX({})", texts.join(", ")),
        ("least", [_, _, ..]) => format!("MIN({})", texts.join(", ")),
        ("rand", []) => "RANDOM()".into(),
        ("random", []) => "RAND()".into(),
        ("average", [value]) => format!("AVG({distinct}{value})"),
        ("total", [value]) => format!("COALESCE(SUM({distinct}{value}), 0)"),
        ("group_concat" | "string_agg", [value, rest @ ..]) if !dialect.facts().has_string_aggregate => {
            format!("ARRAY_JOIN(ARRAY_AGG({distinct}{value}), {})", rest.first().unwrap_or(&"','"))
        }
        ("group_concat", [value, rest @ ..]) => {
            format!("STRING_AGG({distinct}{}, {})", dialect.cast_to_text(value), rest.first().unwrap_or(&"','"))
        }
        ("string_agg", [value, separator]) => format!("GROUP_CONCAT({distinct}{value} SEPARATOR {separator})"),
        ("divide", [_, _]) => format!("({} * 1{} / {})", operands[0], dialect.fraction(), operands[1]),
        ("subtract", [_, _]) => format!("({})", operands.join(" - ")),
        ("multiply", [_, _]) => format!("({})", operands.join(" * ")),
        ("add", [_, _]) => format!("({})", operands.join(" + ")),
        _ => return None,
    })
}

/// Whether the engine has a function of this name, but not with another engine's arguments.
fn has_foreign_arguments(dialect: Dialect, node: &Node) -> bool {
    let arguments = node.arguments();
    match dialect {
        Dialect::DuckDb if node.calls(&["date"]) => {
            arguments.len() > 1 || arguments.iter().any(|value| value.text() == Some("now"))
        }
        Dialect::DuckDb => node.calls(&["datediff", "date_sub"]) && arguments.len() == 2,
        Dialect::Sqlite | Dialect::Postgres | Dialect::MySql(_) | Dialect::MariaDb(_) | Dialect::Trino => false,
    }
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let finding = |node: &Node| {
        let is_foreign =
            |name: &str| lacks(inspection.dialect, name) || has_foreign_arguments(inspection.dialect, node);
        let call = node.call().filter(|call| call.schema.is_none() && is_foreign(&call.name))?;
        let own = about_dates(inspection, &call.name, node.arguments())
            .or_else(|| about_values(inspection, &call.name, node))?;
        let name = call.name.to_uppercase();
        let engine = inspection.dialect.name();
        let fix = Remedy::certain(sentence!("write {} as {} does", name, engine), [Edit::replace(node.span, own)]);
        Some(
            inspection
                .error(node.span, sentence!("{} has no function {} that takes these arguments", engine, name))
                .with_remedy(fix),
        )
    };
    inspection.nodes.iter().filter_map(|(_, _, node)| finding(node)).collect()
}
