//! A request's values, as data: checked against the field's type, respelt as they are stored, and quoted by us.

use jiff::civil::{Date, DateTime};
use serde_json::Value;
use sqlmend_catalog::Type;
use sqlmend_sql::spelling::{is_typo, squeezed};
use sqlmend_sql::{Sentence, StoredText, nearest, sentence};

use super::scope::Scope;
use super::setting::Step;
use super::writer::{Looked, Writer};
use crate::semantic::Located;
use crate::{Condition, Operator};

const MAX_VALUES: usize = 1_000;
/// Each costs a lookup. A longer list comes from a program, and is taken as it is.
const VALUES_RESPELT: usize = 20;
const VALUES_READ: usize = 1_500;
const VALUES_NAMED: usize = 5;

/// How a condition is written, where its own operator would compare wrongly.
#[derive(Clone, Debug)]
pub(super) enum Spelling {
    AsGiven,
    /// For `<=` and `>` with a day, the start of the next one, so that all of the day falls on one side.
    NextDay(String),
    /// The values of an enumeration that pass. Most engines would compare them as text, and not in their own order.
    Members(Vec<String>),
}

/// A condition, but for what it tests.
#[derive(Clone, Debug)]
pub(super) struct Test {
    pub op: Operator,
    /// As they are stored.
    pub values: Vec<Value>,
    pub constants: Vec<String>,
    pub spelling: Spelling,
    /// Times that are stored as text are read as times, because their spellings do not sort alike.
    pub is_by_moment: bool,
    /// A moment is tested by its day.
    pub is_by_day: bool,
    /// It names a value that means NULL, so it is about those rows.
    pub sees_missing: bool,
}

pub(super) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub(super) fn moment_constant(moment: DateTime) -> String {
    format!("'{}'", moment.to_string().replace('T', " "))
}

fn is_number(text: &str) -> bool {
    text.parse::<f64>().is_ok_and(f64::is_finite)
        && text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte))
}

/// Punctuation can tell values apart, as in `C` and `C++`. Case, spaces and joiners cannot.
pub(super) fn is_respelling(given: &str, stored: &str) -> bool {
    let marks = |text: &str| text.chars().filter(|&c| !c.is_alphanumeric() && !" _-".contains(c)).collect::<String>();
    let signs = |text: &str| (text.trim().starts_with('-'), text.trim().ends_with('-'));
    squeezed(given) == squeezed(stored) && marks(given) == marks(stored) && signs(given) == signs(stored)
}

/// As 09 is for 9.
fn is_padded(number: &str, stored: &str) -> bool {
    stored.strip_suffix(number).is_some_and(|padding| padding.bytes().all(|byte| byte == b'0'))
}

/// "12%" is 0.12.
fn as_fraction(value: Value) -> Value {
    let percentage = value.as_str().and_then(|text| text.trim().strip_suffix('%'));
    let fraction = percentage.and_then(|digits| format!("{}e-2", digits.trim()).parse::<f64>().ok());
    fraction.map_or(value, Value::from)
}

fn given_values(field: &str, condition: &Condition) -> Step<(Operator, Vec<Value>)> {
    let op = condition.op.unwrap_or(Operator::Equal);
    let values = match &condition.value {
        Value::Null => Vec::new(),
        Value::Array(values) => values.clone(),
        value => vec![value.clone()],
    };
    let fits = match op {
        Operator::IsNull | Operator::IsNotNull => values.is_empty(),
        _ if op.tests_equality() => (1..=MAX_VALUES).contains(&values.len()),
        _ => values.len() == 1,
    };
    let is_plain =
        |value: &Value| !(value.is_null() || value.is_array() || value.is_object() || text_of(value).contains('\0'));
    if fits && values.iter().all(is_plain) {
        return Ok((op, values));
    }
    let cause = sentence!(
        "the condition on `{}` has the wrong `value` for `{}`: `is null` and `is not null` take none, `in` and `not in` a list of up to {}, and the others one text, number or truth value",
        field,
        op.name(),
        MAX_VALUES
    );
    Err(cause.into())
}

impl Test {
    pub fn new(op: Operator, values: Vec<Value>, constants: Vec<String>) -> Self {
        Self {
            op,
            values,
            constants,
            spelling: Spelling::AsGiven,
            is_by_moment: false,
            is_by_day: false,
            sees_missing: false,
        }
    }

    pub fn sql(&self, subject: &str) -> String {
        match &self.spelling {
            Spelling::AsGiven => {}
            Spelling::NextDay(day) if self.op == Operator::AtMost => return format!("{subject} < {day}"),
            Spelling::NextDay(day) => return format!("{subject} >= {day}"),
            Spelling::Members(members) if members.is_empty() => return "1 = 0".into(),
            Spelling::Members(members) => return format!("{subject} IN ({})", members.join(", ")),
        }
        let list = self.constants.join(", ");
        let is_list = self.constants.len() > 1;
        match self.op {
            Operator::Equal | Operator::In if is_list => format!("{subject} IN ({list})"),
            Operator::Equal | Operator::In => format!("{subject} = {list}"),
            Operator::NotEqual | Operator::NotIn if is_list => {
                format!("({subject} NOT IN ({list}) OR {subject} IS NULL)")
            }
            Operator::NotEqual | Operator::NotIn => format!("({subject} <> {list} OR {subject} IS NULL)"),
            Operator::Contains => format!("LOWER({subject}) LIKE LOWER({list}) ESCAPE '!'"),
            Operator::IsNull => format!("{subject} IS NULL"),
            Operator::IsNotNull => format!("{subject} IS NOT NULL"),
            ordering => format!("{subject} {} {list}", ordering.name()),
        }
    }

    /// The condition with its stored values, so that it means the same when it is given again.
    pub fn restated(&self, field: &str) -> Condition {
        match (self.op, &self.values[..]) {
            (Operator::Equal, [_, _, ..]) => Condition::new(field, Operator::In, self.values.clone()),
            (Operator::NotEqual, [_, _, ..]) => Condition::new(field, Operator::NotIn, self.values.clone()),
            (Operator::In | Operator::NotIn, _) => Condition::new(field, self.op, self.values.clone()),
            _ => Condition::new(field, self.op, self.values.first().cloned().unwrap_or_default()),
        }
    }
}

impl Writer<'_> {
    /// A value that the file says a column holds.
    pub fn stored_constant(&self, ty: Type, text: &str) -> String {
        if ty.is_number() && is_number(text) { text.to_owned() } else { self.dialect.string(text) }
    }

    pub fn constant(&self, field: &str, ty: Type, op: Operator, value: &Value) -> Result<String, Sentence> {
        let text = text_of(value);
        let unfit = |wanted: Sentence| sentence!("`{}` holds {}, and `{}` is none", field, wanted, text);
        if op == Operator::Contains {
            let escaped = text.replace('!', "!!").replace('%', "!%").replace('_', "!_");
            return Ok(self.dialect.string(&format!("%{escaped}%")));
        }
        match ty {
            _ if value.is_boolean() && !matches!(ty, Type::Text | Type::Date | Type::Timestamp) => {
                Ok(text.to_uppercase())
            }
            Type::Integer | Type::Decimal | Type::Float if is_number(text.trim()) => Ok(text.trim().to_owned()),
            Type::Integer | Type::Decimal | Type::Float => Err(unfit(sentence!("numbers"))),
            Type::Boolean => match text.to_lowercase().as_str() {
                "true" | "yes" | "1" => Ok("TRUE".into()),
                "false" | "no" | "0" => Ok("FALSE".into()),
                _ => Err(unfit(sentence!("true or false"))),
            },
            Type::Date | Type::Timestamp => match (Date::strptime("%Y-%m-%d", &text), text.parse::<DateTime>()) {
                (Ok(day), _) => Ok(self.dates.bound(day)),
                // An offset would be dropped.
                (_, Ok(moment)) if text.parse::<jiff::Timestamp>().is_err() => {
                    let constant = moment_constant(moment);
                    // Beside a date, some engines would cut plain text to its day.
                    let as_moment = format!("CAST({constant} AS {})", self.dialect.facts().timestamp_type);
                    Ok(if ty == Type::Date { as_moment } else { constant })
                }
                _ => Err(unfit(sentence!("local times such as 2026-03-31 or 2026-03-31 18:00"))),
            },
            Type::Text if value.is_number() && !op.tests_equality() => Err(sentence!(
                "`{}` holds text, in which 9 comes after 10; define a dimension that casts it to a number",
                field
            )),
            Type::Unknown if value.is_number() => Ok(text),
            _ => Ok(self.dialect.string(&text)),
        }
    }

    /// The codes that have this label, or the value itself if it is a code.
    pub fn labelled(&self, located: &Located, given: &str) -> Vec<String> {
        let labels = || self.semantics.labels.iter().filter(|(column, ..)| Some(*column) == located.dimension.column());
        if labels().any(|(_, code, _)| code == given) {
            return vec![given.to_owned()];
        }
        let mut codes: Vec<String> =
            labels().filter(|(.., label)| is_respelling(given, label)).map(|(_, code, _)| code.clone()).collect();
        codes.dedup();
        codes
    }

    fn labels_of(&self, located: &Located) -> Vec<String> {
        let labels = self.semantics.labels.iter().filter(|(column, ..)| Some(*column) == located.dimension.column());
        labels.map(|(.., label)| label.clone()).collect()
    }

    fn texts(&mut self, sql: String) -> Option<Vec<String>> {
        match self.look_up(sql) {
            Looked::Rows(rows) => Some(rows.column(0).map(ToString::to_string).collect()),
            _ => None,
        }
    }

    /// The value if a row holds it, and otherwise the values that rows do hold. `None` if the data has not said.
    pub fn candidates(&mut self, located: &Located, given: &str) -> Step<Option<Vec<String>>> {
        let dimension = &located.dimension;
        if let Some(column) = dimension.column()
            && !self.catalog.column(column).enum_values.is_empty()
        {
            return Ok(Some(self.catalog.column(column).enum_values.clone()));
        }
        let mut scope = Scope::new(dimension.table, &dimension.name);
        scope.is_for_show = true;
        scope.reads_missing_as_null = false;
        let value = dimension.expression.as_operand(self.spell(&mut scope, &[], &dimension.expression)?);
        let from = scope.from.join(" ");
        let constant = self.dialect.string(given);
        match self.texts(format!("SELECT 1 FROM {from} WHERE {value} = {constant} LIMIT 1")) {
            Some(found) if found.is_empty() => {}
            Some(_) => return Ok(Some(vec![given.to_owned()])),
            None => return Ok(None),
        }
        let listed =
            self.texts(format!("SELECT DISTINCT {value} FROM {from} WHERE {value} IS NOT NULL LIMIT {VALUES_READ}"));
        let Some(mut stored) = listed else { return Ok(None) };
        if stored.len() == VALUES_READ {
            let test = format!("LOWER(TRIM({})) = LOWER(TRIM({constant}))", self.dialect.cast_to_text(&value));
            let Some(alike) =
                self.texts(format!("SELECT DISTINCT {value} FROM {from} WHERE {test} LIMIT {VALUES_RESPELT}"))
            else {
                return Ok(None);
            };
            stored.retain(|known| !alike.contains(known));
            stored.extend(alike);
        }
        Ok(Some(stored))
    }

    pub fn no_such_value(&self, field: &str, located: &Located, given: &str, mut known: Vec<String>) -> Sentence {
        known.extend(self.labels_of(located));
        let near = nearest(given, known.iter().map(|value| (value.clone(), value.as_str())));
        if near.is_empty() {
            return sentence!("no row has `{}` as its {}, nor any other value", given, field);
        }
        let near = StoredText::new(near[..near.len().min(VALUES_NAMED)].join("`, `"));
        sentence!("no row has `{}` as its {}; the nearest values are `{}`", given, field, near)
    }

    fn stored_values(&mut self, field: &str, located: &Located, given: Vec<Value>) -> Step<Vec<Value>> {
        let ty = located.dimension.expression.ty;
        let may_be_respelt =
            matches!(ty, Type::Text | Type::Unknown) && located.grain.is_none() && !self.setting.trusts_values;
        let mut stored = Vec::new();
        let mut absent = Vec::new();
        for (index, value) in given.iter().enumerate() {
            let text = text_of(value);
            let codes = self.labelled(located, &text);
            if !codes.is_empty() {
                stored.extend(
                    codes
                        .into_iter()
                        .map(|code| if ty.is_number() { code.parse().unwrap_or(code.into()) } else { code.into() }),
                );
                continue;
            }
            if ty.is_number() && value.is_string() && !is_number(text.trim()) && !self.labels_of(located).is_empty() {
                return Err(self.no_such_value(field, located, &text, Vec::new()).into());
            }
            let is_text = value.is_string() || (value.is_number() && ty == Type::Text);
            let is_alike =
                |other: &String| is_respelling(&text, other) || (value.is_number() && is_padded(&text, other));
            if !may_be_respelt || !is_text || index >= VALUES_RESPELT {
                stored.push(value.clone());
                continue;
            }
            match self.candidates(located, &text)? {
                Some(known) if known.contains(&text) => stored.push(value.clone()),
                Some(known) if known.iter().any(is_alike) => {
                    stored.extend(known.into_iter().filter(is_alike).map(Value::from));
                }
                Some(known) => absent.push((text, known)),
                None => {
                    self.leave_unchecked(sentence!("the values of {}", field));
                    stored.push(value.clone());
                }
            }
        }
        // A list may name a value that has no rows yet. One that is nearly a stored value is a slip.
        for (text, known) in absent {
            if stored.is_empty() || known.iter().chain(&self.labels_of(located)).any(|other| is_typo(&text, other)) {
                return Err(self.no_such_value(field, located, &text, known).into());
            }
            if located.dimension.column().is_none_or(|column| self.catalog.column(column).enum_values.is_empty()) {
                stored.push(text.into());
            }
        }
        Ok(stored)
    }

    pub fn test_of_field(&mut self, field: &str, located: &Located, condition: &Condition) -> Step<Test> {
        let (op, mut values) = given_values(field, condition)?;
        let mut ty = if located.grain.is_some() { Type::Date } else { located.dimension.expression.ty };
        if op == Operator::Contains && matches!(ty, Type::Other | Type::Json) {
            return Err(sentence!(
                "`contains` is for text; to look inside `{}`, define a term whose SQL does so",
                field
            )
            .into());
        }
        if op == Operator::Contains && !matches!(ty, Type::Text | Type::Unknown) {
            return Err(sentence!("`contains` is for text, and `{}` holds none; use `=`", field).into());
        }
        if op.tests_order() {
            return self.test_of_order(field, located, ty, op, values.remove(0));
        }
        let names_days = values.iter().all(|value| Date::strptime("%Y-%m-%d", text_of(value)).is_ok());
        if op.tests_equality() && names_days && ty == Type::Text && self.holds_times_of_day(located)? {
            ty = Type::Timestamp;
        } else if op.tests_equality() {
            values = self.stored_values(field, located, values)?;
        }
        let missing =
            located.dimension.column().map(|column| self.semantics.missing_values_of(column)).unwrap_or_default();
        let sees_missing = matches!(op, Operator::Equal | Operator::In)
            && values.iter().any(|value| missing.contains(&text_of(value).as_str()));
        let constants = values.iter().map(|value| self.constant(field, ty, op, value)).collect::<Result<_, _>>()?;
        if ty.is_dated() && op.tests_equality() {
            let moments: Option<Vec<String>> =
                values.iter().map(|value| self.moment_among_texts(located, value)).collect();
            if let Some(moments) = moments {
                return Ok(Test { is_by_moment: true, ..Test::new(op, values, moments) });
            }
        }
        let is_by_day = ty.is_dated() && op.tests_equality() && names_days;
        Ok(Test { is_by_day, sees_missing, ..Test::new(op, values, constants) })
    }

    pub fn test_of_metric(&self, name: &str, condition: &Condition) -> Step<Test> {
        let (op, values) = given_values(name, condition)?;
        if op == Operator::Contains {
            return Err(sentence!("`contains` is for text, and `{}` is a metric", name).into());
        }
        let values: Vec<Value> = values.into_iter().map(as_fraction).collect();
        let constants =
            values.iter().map(|value| self.constant(name, Type::Decimal, op, value)).collect::<Result<_, _>>()?;
        Ok(Test::new(op, values, constants))
    }
}
