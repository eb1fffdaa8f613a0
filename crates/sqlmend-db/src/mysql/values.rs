//! Values of the binary protocol, written as the server itself would write them.

use mysql_async::consts::{ColumnFlags, ColumnType};
use mysql_async::{Column, Value as Sent};
use sqlmend_catalog::{ResultColumn, Type, Value};

const BINARY_CHARSET: u16 = 63;
/// A FLOAT whose exact value needs more characters than this is shown in its shortest form instead.
const EXACT_FLOAT_CHARACTERS: usize = 14;

fn type_of(column: &Column) -> Type {
    use ColumnType::*;
    match column.column_type() {
        MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG | MYSQL_TYPE_LONGLONG
        | MYSQL_TYPE_YEAR | MYSQL_TYPE_BIT => Type::Integer,
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => Type::Decimal,
        MYSQL_TYPE_FLOAT | MYSQL_TYPE_DOUBLE => Type::Float,
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => Type::Date,
        MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => Type::Timestamp,
        MYSQL_TYPE_TIME => Type::Time,
        MYSQL_TYPE_JSON => Type::Json,
        MYSQL_TYPE_NULL => Type::Unknown,
        _ if column.character_set() == BINARY_CHARSET => Type::Binary,
        _ => Type::Text,
    }
}

pub(super) fn describe(column: &Column) -> ResultColumn {
    ResultColumn::new(column.name_str(), type_of(column))
}

fn fraction(microseconds: u32, column: &Column) -> String {
    let digits = match usize::from(column.decimals()) {
        declared @ 0..=6 => declared,
        _ if microseconds == 0 => 0,
        _ => 6,
    };
    if digits == 0 { String::new() } else { format!(".{microseconds:06}")[..=digits].to_owned() }
}

/// A stored BIT comes as its bytes. One that is computed may come as digits, which MariaDB marks as binary and MySQL does not.
fn bits(bytes: &[u8], column: &Column) -> Value {
    let as_digits = || Value::from_text(&String::from_utf8_lossy(bytes), Type::Integer);
    if column.flags().contains(ColumnFlags::BINARY_FLAG) {
        return as_digits();
    }
    let width = column.column_length();
    let number = bytes.iter().fold(0u64, |number, byte| (number << 8) | u64::from(*byte));
    let may_be_digits = column.org_table_ref().is_empty() && !bytes.is_empty() && bytes.iter().all(u8::is_ascii_digit);
    let may_be_bytes = bytes.len() == width.div_ceil(8) as usize && number.checked_shr(width).unwrap_or(0) == 0;
    match (may_be_digits, may_be_bytes) {
        // Either number could be wrong, and the bytes are not.
        (true, true) => Value::Binary(bytes.to_vec()),
        (true, false) => as_digits(),
        (false, _) => Value::from_text(&number.to_string(), Type::Integer),
    }
}

pub(super) fn convert(sent: Sent, column: &Column) -> Value {
    match sent {
        Sent::NULL => Value::Null,
        Sent::Int(number) => Value::Integer(number),
        Sent::UInt(number) => Value::from_text(&number.to_string(), Type::Integer),
        Sent::Double(number) => Value::Float(number),
        Sent::Float(number) if f64::from(number).to_string().len() <= EXACT_FLOAT_CHARACTERS => {
            Value::Float(number.into())
        }
        Sent::Float(number) => Value::from_text(&number.to_string(), Type::Float),
        Sent::Bytes(bytes) if column.column_type() == ColumnType::MYSQL_TYPE_BIT => bits(&bytes, column),
        Sent::Bytes(bytes) if type_of(column) == Type::Binary => Value::Binary(bytes),
        Sent::Bytes(bytes) => Value::from_text(&String::from_utf8_lossy(&bytes), type_of(column)),
        Sent::Date(year, month, day, ..) if type_of(column) == Type::Date => {
            Value::Text(format!("{year:04}-{month:02}-{day:02}"))
        }
        Sent::Date(year, month, day, hour, minute, second, micro) => Value::Text(format!(
            "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}{}",
            fraction(micro, column)
        )),
        Sent::Time(negative, days, hours, minute, second, micro) => {
            let sign = if negative { "-" } else { "" };
            let hours = days * 24 + u32::from(hours);
            Value::Text(format!("{sign}{hours:02}:{minute:02}:{second:02}{}", fraction(micro, column)))
        }
    }
}
