//! Today, as a model is told it.

use jiff::civil::Date;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Calendar {
    pub today: Date,
    pub weekday: String,
    pub timezone: String,
}

impl Calendar {
    pub fn new(today: Date, timezone: &str) -> Self {
        Self { today, weekday: today.strftime("%A").to_string(), timezone: timezone.to_owned() }
    }
}
