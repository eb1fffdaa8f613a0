//! Writes Parquet as a table. Its declared types are the truth, so nothing is guessed from values or names.

use std::fs::File;
use std::path::Path;

use jiff::civil::{DateTime, date};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type;
use rusqlite::Connection;
use rusqlite::types::Value;
use sqlmend_catalog::{Dialect, sentence};

use super::formats::{MAX_COLUMNS, MAX_FILE_BYTES, too_wide};
use super::loading::unwritable;
use super::notes::{Notes, doubt, note, of_column, quoted};
use super::parquet_parts::{Part, parts};
use super::{Fallible, Fault, ImportProgress, Importing};

/// A few bytes can stand for any number of equal rows.
const MAX_CELLS: i128 = 5_000_000_000;
const ROWS_BETWEEN_REPORTS: u64 = 50_000;
const FLOAT_DIGITS: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Boolean,
    Whole,
    Fraction,
    Text,
    Day,
    /// With whether it is an instant, and not a reading of some clock.
    Moment(bool),
    TimeOfDay,
}

struct Column {
    name: String,
    kind: Kind,
    is_rounded: bool,
    is_clamped: bool,
}

fn kind_of(field: &Type) -> Kind {
    let info = field.get_basic_info();
    if !field.is_primitive() {
        return Kind::Text;
    }
    match (info.logical_type_ref(), info.converted_type(), field.get_physical_type()) {
        (Some(LogicalType::Timestamp(stamp)), ..) => Kind::Moment(stamp.is_adjusted_to_u_t_c),
        (_, ConvertedType::TIMESTAMP_MILLIS | ConvertedType::TIMESTAMP_MICROS, _) | (.., Physical::INT96) => {
            Kind::Moment(true)
        }
        (Some(LogicalType::Time(_)), ..) | (_, ConvertedType::TIME_MILLIS | ConvertedType::TIME_MICROS, _) => {
            Kind::TimeOfDay
        }
        (_, ConvertedType::DATE, _) => Kind::Day,
        (_, ConvertedType::DECIMAL, _) if field.get_scale() == 0 => Kind::Whole,
        (Some(LogicalType::Float16), ..)
        | (_, ConvertedType::DECIMAL, _)
        | (.., Physical::FLOAT | Physical::DOUBLE) => Kind::Fraction,
        (.., Physical::BOOLEAN) => Kind::Boolean,
        (.., Physical::INT32 | Physical::INT64) => Kind::Whole,
        _ => Kind::Text,
    }
}

fn kind_of_partition<'a>(values: impl Iterator<Item = &'a String> + Clone) -> Kind {
    // `month=01` is a number, and `shop=007` a code.
    let is_whole = |value: &String| value.parse::<i64>().is_ok() && (value.len() <= 2 || !value.starts_with('0'));
    if values.clone().all(is_whole) {
        Kind::Whole
    } else if values
        .into_iter()
        .all(|value| jiff::civil::Date::strptime("%Y-%m-%d", value).is_ok() && value.len() == 10)
    {
        Kind::Day
    } else {
        Kind::Text
    }
}

impl Column {
    fn declaration(&self) -> String {
        let declared = match self.kind {
            Kind::Boolean => "BOOLEAN",
            Kind::Whole => "INTEGER",
            Kind::Fraction => "REAL",
            Kind::Day => "DATE",
            Kind::Moment(_) => "DATETIME",
            Kind::Text | Kind::TimeOfDay => "TEXT",
        };
        format!("{} {declared}", Dialect::Sqlite.quote(&self.name))
    }

    /// Dates in SQL end with the year 9999, which also stands for "never".
    fn time(&mut self, nanoseconds: i128, zone: &TimeZone) -> String {
        let seconds = i64::try_from(nanoseconds.div_euclid(1_000_000_000)).unwrap_or(i64::MAX / 2);
        let since_1970 = SignedDuration::new(seconds, nanoseconds.rem_euclid(1_000_000_000) as i32);
        let instant = Timestamp::from_duration(since_1970).ok().filter(|_| self.kind == Kind::Moment(true));
        let offset = instant.map_or(Offset::UTC, |instant| zone.to_offset(instant));
        let local = since_1970.saturating_add(SignedDuration::from_secs(offset.seconds().into()));
        self.is_clamped |= DateTime::from(date(1970, 1, 1)).checked_add(local).is_err();
        let at = DateTime::from(date(1970, 1, 1)).saturating_add(local);
        match self.kind {
            Kind::Day => at.date().to_string(),
            Kind::TimeOfDay => at.time().to_string(),
            _ => format!("{} {}", at.date(), at.time()),
        }
    }

    /// `None` for a whole number that SQLite cannot hold.
    fn number(&mut self, digits: &str) -> Option<Value> {
        match self.kind {
            Kind::Whole => digits.trim_end_matches('.').parse().ok().map(Value::Integer),
            Kind::Fraction => {
                digits.parse().ok().map(|number: f64| if number.is_nan() { Value::Null } else { Value::Real(number) })
            }
            _ => Some(Value::Text(digits.trim_end_matches('.').to_owned())),
        }
    }

    fn value(&mut self, field: Field, declared: &Type, zone: &TimeZone) -> Option<Value> {
        let logical = declared.get_basic_info().logical_type_ref();
        let counts_nanoseconds = matches!(logical, Some(LogicalType::Timestamp(stamp)) if stamp.unit == TimeUnit::NANOS)
            || matches!(logical, Some(LogicalType::Time(time)) if time.unit == TimeUnit::NANOS);
        Some(match field {
            Field::Null => Value::Null,
            Field::Bool(truth) => Value::Integer(truth.into()),
            Field::Str(text) => Value::Text(text),
            Field::Long(count) if counts_nanoseconds => Value::Text(self.time(count.into(), zone)),
            Field::Long(number) if self.kind == Kind::Whole => Value::Integer(number),
            Field::Double(number) if !number.is_nan() => Value::Real(number),
            Field::TimeMillis(count) => Value::Text(self.time(i128::from(count) * 1_000_000, zone)),
            Field::TimestampMillis(count) => Value::Text(self.time(i128::from(count) * 1_000_000, zone)),
            Field::TimestampMicros(count) | Field::TimeMicros(count) => {
                Value::Text(self.time(i128::from(count) * 1_000, zone))
            }
            Field::Date(days) => Value::Text(self.time(i128::from(days) * 86_400_000_000_000, zone)),
            Field::Bytes(bytes) => {
                let mut text: String = bytes.data().iter().map(|byte| format!("{byte:02x}")).collect();
                if logical == Some(&LogicalType::Uuid) && text.len() == 32 {
                    [20, 16, 12, 8].into_iter().for_each(|at| text.insert(at, '-'));
                }
                Value::Text(text)
            }
            Field::Group(_) | Field::ListInternal(_) | Field::MapInternal(_) => {
                Value::Text(field.to_json_value().to_string())
            }
            Field::Decimal(_) => {
                let digits = field.to_string();
                let significant = digits.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
                self.is_rounded |= self.kind == Kind::Fraction && significant > FLOAT_DIGITS;
                return self.number(&digits);
            }
            number => return self.number(&number.to_string()),
        })
    }
}

fn position(columns: &[Column], name: &str) -> Option<usize> {
    columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
}

/// Every part's columns, then the partitions. Also gives the number of rows.
fn survey(parts: &[Part]) -> Fallible<(Vec<Column>, u64)> {
    let mut columns = Vec::<Column>::new();
    let mut rows = 0;
    let mut unpacked = 0;
    let column = |name: &str, kind| Column { name: name.to_owned(), kind, is_rounded: false, is_clamped: false };
    for part in parts {
        let reader = SerializedFileReader::new(File::open(&part.path)?)?;
        let about = reader.metadata().file_metadata();
        rows += i128::from(about.num_rows());
        unpacked +=
            reader.metadata().row_groups().iter().map(|group| i128::from(group.total_byte_size())).sum::<i128>();
        for field in about.schema().get_fields() {
            let kind = kind_of(field);
            let is_untyped = field.get_basic_info().logical_type_ref() == Some(&LogicalType::Unknown);
            match position(&columns, field.name()).map(|known| &mut columns[known]) {
                None => columns.push(column(field.name(), if is_untyped { Kind::Text } else { kind })),
                Some(known) if known.name == field.name() && (known.kind == kind || is_untyped) => {}
                Some(known)
                    if [known.kind, kind].iter().all(|kind| matches!(kind, Kind::Whole | Kind::Fraction))
                        && known.name == field.name() =>
                {
                    known.kind = Kind::Fraction
                }
                Some(_) => {
                    return Err(Fault::Refused(format!(
                        "column {} has two types or spellings; write the file again with one",
                        quoted(field.name())
                    )));
                }
            }
        }
    }
    for (key, _) in parts.iter().flat_map(|part| &part.partitions) {
        if position(&columns, key).is_none() {
            let same_key = parts.iter().flat_map(|part| &part.partitions).filter(|(other, _)| other == key);
            columns.push(column(key, kind_of_partition(same_key.filter_map(|(_, value)| value.as_ref()))));
        }
    }
    if columns.len() > MAX_COLUMNS {
        return Err(too_wide());
    }
    if unpacked > MAX_FILE_BYTES.into() || rows * columns.len() as i128 > MAX_CELLS {
        let gigabytes = MAX_FILE_BYTES >> 30;
        return Err(Fault::Refused(format!(
            "it unpacks to more than {gigabytes} GB, or {MAX_CELLS} cells; load it into a database server"
        )));
    }
    Ok((columns, rows.max(0) as u64))
}

/// Gives the position of a column that turned out too large for whole numbers, if one did.
fn write(
    parts: &[Part],
    columns: &mut [Column],
    connection: &Connection,
    table: &str,
    zone: &TimeZone,
    report: &dyn Fn(u64),
) -> Fallible<Option<usize>> {
    let declarations: Vec<String> = columns.iter().map(Column::declaration).collect();
    let definition = format!("DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({})", declarations.join(", "));
    connection.execute_batch(&definition).map_err(unwritable)?;
    let mut insert = connection
        .prepare(&format!("INSERT INTO {table} VALUES ({})", vec!["?"; columns.len()].join(",")))
        .map_err(unwritable)?;
    let mut count = 0;
    for part in parts {
        let reader = SerializedFileReader::new(File::open(&part.path)?)?;
        let fields = reader.metadata().file_metadata().schema().get_fields();
        let positions: Vec<usize> = fields.iter().filter_map(|field| position(columns, field.name())).collect();
        let mut values = vec![Value::Null; columns.len()];
        for (key, value) in &part.partitions {
            position(columns, key)
                .into_iter()
                .for_each(|at| values[at] = value.clone().map_or(Value::Null, Value::Text));
        }
        for row in reader.get_row_iter(None)? {
            for (((_, field), declared), &at) in row?.into_columns().into_iter().zip(fields).zip(&positions) {
                let Some(value) = columns[at].value(field, declared, zone) else { return Ok(Some(at)) };
                values[at] = value;
            }
            insert.execute(rusqlite::params_from_iter(&values)).map_err(unwritable)?;
            count += 1;
            if count % ROWS_BETWEEN_REPORTS == 0 {
                report(count);
            }
        }
    }
    Ok(None)
}

pub(super) fn load(path: &Path, connection: &Connection, name: &str, importing: &Importing) -> Fallible<Notes> {
    let parts = parts(path)?;
    let (mut columns, expected_rows) = survey(&parts)?;
    let zone = importing.zone();
    let report = |rows| importing.tell(ImportProgress::Reading { table: name.to_owned(), rows, expected_rows });
    let mut notes = Notes::new();
    while let Some(at) = write(&parts, &mut columns, connection, &Dialect::Sqlite.quote(name), &zone, &report)? {
        columns[at].kind = Kind::Text;
        let text = sentence!(
            "has whole numbers beyond 64 bits, so it is text, which keeps every digit and does not sort as numbers"
        );
        notes.push(of_column(at, &columns[at].name, doubt(text)));
    }
    for (at, column) in columns.iter().enumerate() {
        let own = [
            (column.kind == Kind::Moment(true))
                .then(|| note(sentence!("has its times in the zone {}", zone.iana_name().unwrap_or("UTC")))),
            column.is_rounded.then(|| doubt(sentence!("has numbers with more than 15 digits, which are rounded"))),
            column.is_clamped.then(|| note(sentence!("has dates beyond the year 9999, which are set to its end"))),
        ];
        notes.extend(own.into_iter().flatten().map(|note| of_column(at, &column.name, note)));
    }
    Ok(notes)
}
