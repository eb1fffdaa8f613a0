//! The date as a model needs it, with the arithmetic that models get wrong already done.

use jiff::ToSpan;
use jiff::civil::Date;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Calendar {
    pub today: Date,
    pub weekday: String,
    pub quarter: i8,
    pub timezone: String,
    pub month_start: Date,
    pub last_month_start: Date,
}

impl Calendar {
    pub fn new(today: Date, timezone: &str) -> Self {
        Self {
            today,
            weekday: today.strftime("%A").to_string(),
            quarter: (today.month() + 2) / 3,
            timezone: timezone.to_owned(),
            month_start: today.first_of_month(),
            last_month_start: today.first_of_month().saturating_sub(1.month()),
        }
    }
}
