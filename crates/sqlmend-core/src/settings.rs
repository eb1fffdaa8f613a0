//! The loop's bounds and switches.

use sqlmend_sql::Language;
use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use sqlmend_db::{Limits, Location};
use sqlmend_metrics::Calendar;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effort {
    /// One query, and repairs only if something is wrong with it.
    #[default]
    #[serde(alias = "default")]
    Normal,
    /// Explores the data, writes and mends several queries, and lets their results vote.
    High,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// Drafts for one request, the first included. Fixes by rule do not count.
    pub max_attempts: usize,
    pub max_rows: usize,
    pub max_bytes: usize,
    /// No further repair starts once a request has used this many tokens.
    pub max_tokens: u64,
    /// The most rows that a plan may expect to handle.
    pub max_cost: f64,
    /// For one statement.
    pub query_timeout: Duration,
    /// For all the probes of one request.
    pub probe_budget: Duration,
    /// For the whole loop. Waiting for a person or for a model's download does not count.
    pub deadline: Duration,
    /// The most characters in a prompt. The schema keeps a quarter of them, however long the question is.
    pub context_characters: usize,
    pub effort: Effort,
    /// With high effort, the most model calls for one question, and the time after which no further query is begun.
    pub effort_calls: u32,
    pub effort_time: Duration,
    /// The most steps, and model calls, in one analysis. `max_tokens` and `deadline` bound all of it too.
    pub analysis_steps: usize,
    pub analysis_calls: u32,
    /// Show an embedded model worked examples, keep it to names that exist, and from writing a query that has been tried.
    pub constrain: bool,
    /// Ask for approval before each query runs.
    pub confirm: bool,
    /// Whether stored values may reach a model outside this process: as samples, as evidence or inside errors.
    pub share_values: bool,
    pub disabled_rules: Vec<String>,
    /// Give each answer its `explanation`, which takes a few more queries.
    pub explain: bool,
    /// Of all that sqlmend itself says. By default the question's, and with no question, `locale`.
    pub language: Option<Language>,
    pub locale: Language,
    /// By default, today in the time zone.
    pub today: Option<Date>,
    /// For the prompt, the periods and the session. By default, the database's if that is not UTC, else the system's.
    pub timezone: Option<TimeZone>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_attempts: 3,
            max_rows: 1_000,
            max_bytes: 64 << 20,
            max_tokens: 200_000,
            max_cost: 1e9,
            query_timeout: Duration::from_secs(5),
            probe_budget: Duration::from_secs(2),
            deadline: Duration::from_secs(600),
            context_characters: 20_000,
            effort: Effort::Normal,
            effort_calls: 10,
            effort_time: Duration::from_secs(300),
            analysis_steps: 8,
            analysis_calls: 24,
            constrain: true,
            confirm: false,
            share_values: true,
            disabled_rules: Vec::new(),
            explain: false,
            language: None,
            locale: Language::ENGLISH,
            today: None,
            timezone: None,
        }
    }
}

impl Settings {
    /// The defaults, with more time where queries are slow by nature.
    #[doc(hidden)]
    pub fn suiting(location: &Location) -> Self {
        match location.is_slow() {
            true => Self {
                query_timeout: Duration::from_secs(60),
                probe_budget: Duration::from_secs(20),
                ..Self::default()
            },
            false => Self::default(),
        }
    }

    pub(crate) fn language_for(&self, question: Option<&str>) -> Language {
        self.language.or_else(|| Language::of_question(question?)).unwrap_or(self.locale)
    }

    pub(crate) fn zone(&self) -> TimeZone {
        self.timezone.clone().unwrap_or_else(TimeZone::system)
    }

    /// The date that questions are answered as of.
    pub fn date(&self) -> Date {
        self.today.unwrap_or_else(|| jiff::Timestamp::now().to_zoned_datetime(self.zone()).date())
    }

    pub(crate) fn calendar(&self) -> Calendar {
        let zone = self.zone();
        let offset = || format!("UTC{}", zone.to_offset(jiff::Timestamp::now())).replace("UTC+00", "UTC");
        Calendar::new(self.date(), &zone.iana_name().map_or_else(offset, str::to_owned))
    }

    pub(crate) fn limits(&self) -> Limits {
        Limits { time: self.query_timeout, rows: self.max_rows, bytes: self.max_bytes }
    }
}
