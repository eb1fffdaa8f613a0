//! Trino's JSON values, kept exact.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value as Json;
use sqlmend_catalog::{Type, Value};

pub(super) fn type_of(declared: &str) -> Type {
    if ["array(", "map(", "row("].iter().any(|nested| declared.starts_with(nested)) {
        Type::Other
    } else {
        Type::from_declared(declared)
    }
}

pub(super) fn value(json: Json, ty: Type) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(truth) => Value::Boolean(truth),
        Json::String(text) if ty == Type::Binary => {
            BASE64_STANDARD.decode(&text).map_or(Value::Text(text), Value::Binary)
        }
        Json::String(text) => Value::from_text(&text, ty),
        other => Value::from_text(&other.to_string(), ty),
    }
}
