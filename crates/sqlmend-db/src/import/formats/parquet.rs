//! Parquet. A nested value becomes JSON.

use std::fs::File;

use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};
use parquet::basic::{LogicalType, TimeUnit};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;

use super::{MAX_COLUMNS, MAX_FILE_BYTES, Row, Sheet, Visitor, too_wide};
use crate::import::{Fallible, Fault};

/// A few bytes can stand for any number of equal rows.
const MAX_CELLS: i128 = 5_000_000_000;

pub(super) struct Parquet {
    reader: SerializedFileReader<File>,
    /// Each column's name, and whether its integers are nanoseconds since 1970.
    columns: Vec<(String, bool)>,
}

fn moment(nanoseconds: i128) -> Fallible<String> {
    Ok(Offset::UTC.to_datetime(Timestamp::from_nanosecond(nanoseconds)?).to_string())
}

/// The value as text, and whether it is a number.
fn spelt(field: &Field, counts_nanoseconds: bool) -> Fallible<(String, bool)> {
    let text = match field {
        Field::Null => String::new(),
        Field::Str(text) => text.clone(),
        Field::Long(count) if counts_nanoseconds => moment((*count).into())?,
        Field::TimestampMillis(count) => moment(i128::from(*count) * 1_000_000)?,
        Field::TimestampMicros(count) => moment(i128::from(*count) * 1_000)?,
        Field::Date(days) => jiff::civil::date(1970, 1, 1).checked_add(0.days().try_days(*days)?)?.to_string(),
        Field::Bytes(bytes) => bytes.data().iter().map(|byte| format!("{byte:02x}")).collect(),
        Field::Bool(_) | Field::TimeMillis(_) | Field::TimeMicros(_) => field.to_string(),
        Field::Group(_) | Field::ListInternal(_) | Field::MapInternal(_) => field.to_json_value().to_string(),
        Field::Float(number) => return Ok((format!("{number:?}"), true)),
        Field::Double(number) => return Ok((format!("{number:?}"), true)),
        number => return Ok((number.to_string(), true)),
    };
    Ok((text, false))
}

impl Parquet {
    pub fn open(file: File) -> Fallible<Self> {
        let reader = SerializedFileReader::new(file)?;
        let groups = reader.metadata().row_groups();
        let about = reader.metadata().file_metadata();
        let counts_nanoseconds =
            |kind: &LogicalType| matches!(kind, LogicalType::Timestamp(stamp) if stamp.unit == TimeUnit::NANOS);
        let fields = about.schema().get_fields().iter();
        let columns: Vec<_> = fields
            .map(|field| {
                (field.name().to_owned(), field.get_basic_info().logical_type_ref().is_some_and(counts_nanoseconds))
            })
            .collect();
        let unpacked: i128 = groups.iter().map(|group| i128::from(group.total_byte_size())).sum();
        match columns.len() {
            count if count > MAX_COLUMNS => Err(too_wide()),
            count if unpacked > MAX_FILE_BYTES.into() || i128::from(about.num_rows()) * count as i128 > MAX_CELLS => {
                Err(Fault::Refused(format!(
                    "it unpacks to more than {} GB, or {MAX_CELLS} cells; load it into a database server",
                    MAX_FILE_BYTES >> 30
                )))
            }
            _ => Ok(Self { reader, columns }),
        }
    }
}

impl Sheet for Parquet {
    fn read(&mut self, each: Visitor) -> Fallible<()> {
        let mut row = Row::default();
        for (line, stored) in (1..).zip(self.reader.get_row_iter(None)?) {
            row.start(line);
            for ((_, field), (_, counts_nanoseconds)) in stored?.get_column_iter().zip(&self.columns) {
                let (text, is_number) = spelt(field, *counts_nanoseconds)?;
                row.push(&text, is_number);
            }
            if !each(&row)? {
                break;
            }
        }
        Ok(())
    }

    fn expected_rows(&self) -> u64 {
        self.reader.metadata().file_metadata().num_rows().unsigned_abs()
    }

    fn declared_headings(&self) -> Option<Vec<String>> {
        Some(self.columns.iter().map(|(name, _)| name.clone()).collect())
    }
}
