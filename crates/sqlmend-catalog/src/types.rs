//! Column types, reduced to the distinctions that checks depend on.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Type {
    Integer,
    Decimal,
    Float,
    Text,
    Boolean,
    Date,
    Timestamp,
    Time,
    Binary,
    Json,
    /// Known to the engine but to none of our checks: arrays, ranges, UUIDs and the like.
    Other,
    #[default]
    Unknown,
}

impl Type {
    /// Reads a type as any of the engines spells it, such as `int unsigned` or `character varying(20)`.
    pub fn from_declared(declared: &str) -> Self {
        let declared = declared.trim().to_ascii_lowercase();
        if declared.ends_with(']') {
            return Self::Other;
        }
        match declared.split(['(', ' ']).next().unwrap_or_default() {
            "" | "any" => Self::Unknown,
            "int" | "integer" | "tinyint" | "smallint" | "mediumint" | "bigint" | "int2" | "int4" | "int8"
            | "serial" | "bigserial" | "signed" | "unsigned" | "year" => Self::Integer,
            "utinyint" | "usmallint" | "uinteger" | "ubigint" | "hugeint" | "uhugeint" | "bignum" => Self::Integer,
            "decimal" | "numeric" | "number" | "dec" => Self::Decimal,
            "real" | "float" | "float4" | "float8" | "double" => Self::Float,
            "bool" | "boolean" => Self::Boolean,
            "date" => Self::Date,
            "datetime" | "timestamp" | "timestamptz" | "timestamp_s" | "timestamp_ms" | "timestamp_ns" => {
                Self::Timestamp
            }
            "time" | "timetz" => Self::Time,
            "json" | "jsonb" => Self::Json,
            "enum" | "string" | "name" | "clob" => Self::Text,
            word if word.contains("char") || word.ends_with("text") => Self::Text,
            word if word.ends_with("blob") || word.ends_with("binary") || word == "bytea" => Self::Binary,
            _ => Self::Other,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Decimal | Self::Float)
    }

    pub fn is_dated(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declared_types_are_read_by_their_first_word() {
        for (declared, expected) in [
            ("INT UNSIGNED", Type::Integer),
            ("interval", Type::Other),
            ("point", Type::Other),
            ("character varying(20)", Type::Text),
            ("integer[]", Type::Other),
            ("timestamp with time zone", Type::Timestamp),
            ("DECIMAL(10,2)", Type::Decimal),
            ("", Type::Unknown),
        ] {
            assert_eq!(Type::from_declared(declared), expected, "{declared}");
        }
    }
}
