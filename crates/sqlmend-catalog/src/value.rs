//! Values and results, kept exact from the engine to the screen.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

use crate::{EngineError, Type};

/// Past this, a JSON reader that uses doubles would round an integer.
const LARGEST_SAFE_JSON_INTEGER: u64 = 1 << 53;

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    /// A decimal, or an integer too large for `i64`, in the engine's own digits.
    Decimal(String),
    Text(String),
    Binary(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct ResultColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
    /// A metric's unit. With `percent`, the values are fractions, to be shown as percentages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// How many decimals a metric is shown with. The rows are never rounded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decimals: Option<u8>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rows {
    pub columns: Vec<ResultColumn>,
    pub rows: Vec<Vec<Value>>,
    /// More rows exist than the row or byte cap let through.
    pub truncated: bool,
    /// What the engine remarked although the query succeeded.
    pub warnings: Vec<EngineError>,
}

impl ResultColumn {
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty, unit: None, decimals: None }
    }
}

impl Value {
    /// Reads a value that an engine sent as text.
    pub fn from_text(text: &str, ty: Type) -> Self {
        let decimal = || Self::Decimal(text.to_owned());
        match ty {
            Type::Integer => text.parse().map_or_else(|_| decimal(), Self::Integer),
            Type::Float => text.parse().map_or_else(|_| decimal(), Self::Float),
            Type::Decimal => decimal(),
            Type::Boolean => Self::Boolean(text == "t" || text == "true"),
            _ => Self::Text(text.to_owned()),
        }
    }

    pub fn is_null(&self) -> bool {
        *self == Self::Null
    }

    /// An approximation, for comparing and never for showing.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Integer(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            Self::Decimal(digits) => digits.parse().ok(),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// For a CSV file: NULL is empty, and text cannot become a formula.
    #[doc(hidden)]
    pub fn to_field(&self) -> String {
        match self {
            Self::Null => String::new(),
            Self::Text(text) => crate::escape::spreadsheet(text),
            other => other.to_string(),
        }
    }

    /// Roughly the memory that the value takes, for the byte cap.
    pub fn size(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Decimal(text) | Self::Text(text) => text.len(),
                Self::Binary(bytes) => bytes.len(),
                _ => 0,
            }
    }
}

impl ResultColumn {
    /// A value as a person is shown it. It is for display alone, so a percentage's digits end with their sign.
    #[doc(hidden)]
    pub fn shown(&self, value: &Value) -> Value {
        let Some(number) = value.as_f64() else { return value.clone() };
        match (self.unit.as_deref(), self.decimals.map(usize::from)) {
            (Some("percent"), decimals) => Value::Decimal(format!("{:.*}%", decimals.unwrap_or(1), 100.0 * number)),
            // A float has too few digits for a larger number.
            (_, Some(decimals)) if number.abs() < 1e12 => {
                let scale = 10_f64.powi(decimals.min(20) as i32);
                Value::Decimal(format!("{:.decimals$}", (number * scale).round() / scale))
            }
            (Some(_), None) if matches!(value, Value::Decimal(digits) if digits.contains('.')) => {
                Value::Decimal(value.to_string().trim_end_matches('0').trim_end_matches('.').to_owned())
            }
            _ => value.clone(),
        }
    }
}

impl Rows {
    /// The first value of the first row.
    pub fn first(&self) -> Option<&Value> {
        self.rows.first()?.first()
    }

    /// A number in the first row.
    pub fn number(&self, column: usize) -> Option<f64> {
        self.rows.first()?.get(column)?.as_f64()
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = &Value> {
        self.rows.iter().filter_map(move |row| row.get(column))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => out.write_str("NULL"),
            Self::Boolean(truth) => write!(out, "{truth}"),
            Self::Integer(number) => write!(out, "{number}"),
            Self::Float(number) => write!(out, "{number:?}"),
            Self::Decimal(text) | Self::Text(text) => out.write_str(text),
            Self::Binary(bytes) => {
                out.write_str("\\x")?;
                bytes.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
            }
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Boolean(truth) => serializer.serialize_bool(*truth),
            Self::Integer(number) if number.unsigned_abs() <= LARGEST_SAFE_JSON_INTEGER => {
                serializer.serialize_i64(*number)
            }
            Self::Float(number) if number.is_finite() => serializer.serialize_f64(*number),
            _ => serializer.collect_str(self),
        }
    }
}

/// JSON does not tell a decimal from text; its column's type does.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::Null => Self::Null,
            serde_json::Value::Bool(truth) => Self::Boolean(truth),
            serde_json::Value::Number(number) => {
                number.as_i64().map_or(Self::Float(number.as_f64().unwrap_or_default()), Self::Integer)
            }
            serde_json::Value::String(text) => Self::Text(text),
            other => Self::Text(other.to_string()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_never_rounds_or_drops_a_number() {
        let values = [
            Value::Integer(1 << 53),
            Value::Integer(-(1 << 53) - 1),
            Value::from_text("18446744073709551615", Type::Integer),
            Value::from_text("12.50", Type::Decimal),
            Value::Float(f64::INFINITY),
            Value::Binary(vec![255, 0]),
        ];
        assert_eq!(
            serde_json::to_string(&values).unwrap(),
            r#"[9007199254740992,"-9007199254740993","18446744073709551615","12.50","inf","\\xff00"]"#
        );
    }
}
