//! What the guard or a rule found, as facts. `Finding` is the same thing put into words.

use sqlmend_catalog::TableId;

use crate::finding::{Finding, Fix, Grade, Severity};
use crate::text::{Edit, Span};
use crate::{Audience, Sentence};

/// A rule's identity. Each checking rule declares its own; these are the guard's and the loop's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RuleId(&'static str);

impl RuleId {
    pub const SYNTAX: Self = Self("syntax");
    pub const DATABASE: Self = Self("database");
    pub const ASSUMPTION: Self = Self("assumption");
    pub const MODEL_ASSUMPTION: Self = Self("model-assumption");
    pub const CHANGED_RESULT: Self = Self("changed-result");
    pub const MOVED_DATES: Self = Self("moved-dates");
    pub const MEANING_CHANGED: Self = Self("meaning-changed");
    pub const DISAGREEMENT: Self = Self("disagreement");
    pub const QUERY_KEPT: Self = Self("query-kept");
    pub const METRIC_QUERY: Self = Self("metric-query");
    pub const SUGGESTED_RULE: Self = Self("suggested-rule");
    pub const IMPORTED: Self = Self("imported");
    pub const UNSURE: Self = Self("unsure");
    pub const READ_ONLY: Self = Self("read-only");
    pub const SIZE_LIMIT: Self = Self("size-limit");
    pub const FUNCTION_NOT_ALLOWED: Self = Self("function-not-allowed");
    pub const TABLE_NOT_ALLOWED: Self = Self("table-not-allowed");
    pub const HIDDEN_COLUMN: Self = Self("hidden-column");
    pub const SYSTEM_CATALOG: Self = Self("system-catalog");
    pub const ROW_FILTER: Self = Self("row-filter");

    /// The errors of these are the attempt's error itself, and no explanation of it.
    pub const ERRORS_THEMSELVES: [Self; 9] = [
        Self::SYNTAX,
        Self::DATABASE,
        Self::READ_ONLY,
        Self::SIZE_LIMIT,
        Self::FUNCTION_NOT_ALLOWED,
        Self::TABLE_NOT_ALLOWED,
        Self::HIDDEN_COLUMN,
        Self::SYSTEM_CATALOG,
        Self::ROW_FILTER,
    ];

    pub const fn new(name: &'static str) -> Self {
        Self(name)
    }

    pub const fn name(self) -> &'static str {
        self.0
    }
}

/// What a model's repair may change on a violation's account.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Permits {
    /// Whatever the violation points at.
    #[default]
    WhatItBlames,
    /// Names, but no value or function.
    Names,
    /// The value that a filter looks for, and the column that it looks in.
    FilterValue,
    /// What it points at, and a new filter that leaves out the rows that break the query.
    LeavingOutBadRows,
    /// What it points at, what is counted, the grouping and its keys, and the LIMIT.
    GroupingKeys,
    /// What it points at, what is counted, and the grouping and LIMIT that a subquery brings.
    Nesting,
    /// The same, but not the measure that it points at.
    GroupingAlone,
    /// What it points at, what is counted, and a new grouping.
    Counting,
    /// It is about the query as a whole, so anything but dropping a filter.
    Everything,
}

/// Why a remedy is a guess. It stays on the answer as a warning.
#[derive(Clone, Debug, PartialEq)]
pub struct Doubt {
    pub reason: Sentence,
    /// A repair that divides by a hundred answers it.
    pub is_about_hundredths: bool,
}

/// How far a remedy can be trusted, and so what is done with it.
#[derive(Clone, Debug, PartialEq)]
pub enum Trust {
    /// Applied.
    Certain,
    /// Applied, and noted on the answer as an assumption.
    Likely,
    /// Applied, with a warning.
    Guess(Doubt),
    /// Passed to the model or the person. If it has edits, they are offered as an alternative.
    Hint,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Remedy {
    pub trust: Trust,
    pub description: Sentence,
    pub edits: Vec<Edit>,
    /// It changes which tables the query reads, so other remedies wait for the next round.
    pub restructures: bool,
    /// Tables that a model must be shown to follow it.
    pub tables: Vec<TableId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub rule: RuleId,
    pub severity: Severity,
    pub message: Sentence,
    /// Bytes of the query that it is about.
    pub span: Option<Span>,
    /// What was seen in the data.
    pub evidence: Option<Sentence>,
    pub remedy: Option<Remedy>,
    pub permits: Permits,
    /// The answer may no longer claim the question's period.
    pub leaves_period: bool,
    /// Tables that it speaks of, which the query may not read.
    pub tables: Vec<TableId>,
}

impl From<Sentence> for Doubt {
    fn from(reason: Sentence) -> Self {
        Self { reason, is_about_hundredths: false }
    }
}

impl Remedy {
    pub fn certain(description: impl Into<Sentence>, edits: impl IntoIterator<Item = Edit>) -> Self {
        let edits = edits.into_iter().collect();
        Self { trust: Trust::Certain, description: description.into(), edits, restructures: false, tables: Vec::new() }
    }

    pub fn likely(description: impl Into<Sentence>, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { trust: Trust::Likely, ..Self::certain(description, edits) }
    }

    pub fn hint(description: impl Into<Sentence>) -> Self {
        Self { trust: Trust::Hint, ..Self::certain(description, []) }
    }

    /// The same edits, for a person to take or leave.
    pub fn only_offered(self) -> Self {
        Self { trust: Trust::Hint, ..self }
    }

    pub fn restructuring(self) -> Self {
        Self { restructures: true, ..self }
    }

    pub fn doubted(self, doubt: impl Into<Option<Sentence>>) -> Self {
        self.with_doubt(doubt.into().map(Doubt::from))
    }

    pub fn with_doubt(self, doubt: Option<Doubt>) -> Self {
        match doubt {
            Some(doubt) => Self { trust: Trust::Guess(doubt), ..self },
            None => self,
        }
    }

    pub fn needing(mut self, tables: impl IntoIterator<Item = TableId>) -> Self {
        self.tables.extend(tables);
        self
    }

    pub fn is_guess(&self) -> bool {
        matches!(self.trust, Trust::Guess(_))
    }
}

impl Violation {
    pub fn new(rule: RuleId, severity: Severity, message: impl Into<Sentence>) -> Self {
        Self {
            rule,
            severity,
            message: message.into(),
            span: None,
            evidence: None,
            remedy: None,
            permits: Permits::default(),
            leaves_period: false,
            tables: Vec::new(),
        }
    }

    pub fn leaving_period(self, leaves_period: bool) -> Self {
        Self { leaves_period, ..self }
    }

    pub fn permitting(self, permits: Permits) -> Self {
        Self { permits, ..self }
    }

    pub fn at(self, span: Span) -> Self {
        Self { span: Some(span).filter(|span| span.end > 0), ..self }
    }

    pub fn with_evidence(self, evidence: impl Into<Sentence>) -> Self {
        Self { evidence: Some(evidence.into()), ..self }
    }

    pub fn with_remedy(self, remedy: impl Into<Option<Remedy>>) -> Self {
        Self { remedy: remedy.into(), ..self }
    }

    pub fn with_hint(self, hint: impl Into<Sentence>) -> Self {
        self.with_remedy(Remedy::hint(hint))
    }

    /// For a case that a right query can look like: it becomes a note, and its remedy is offered and not applied.
    pub fn into_choice_if(self, is_choice: bool) -> Self {
        if !is_choice || self.severity == Severity::Error {
            return self;
        }
        Self { severity: Severity::Note, remedy: self.remedy.map(Remedy::only_offered), ..self }
    }

    /// It keeps its severity, and its remedy is offered and not applied.
    pub fn only_offering(self) -> Self {
        Self { remedy: self.remedy.map(Remedy::only_offered), ..self }
    }

    pub fn about(mut self, tables: impl IntoIterator<Item = TableId>) -> Self {
        self.tables.extend(tables);
        self
    }

    /// Those that it or its remedy speaks of.
    pub fn all_tables(&self) -> impl Iterator<Item = TableId> {
        self.tables.iter().chain(self.remedy.iter().flat_map(|remedy| &remedy.tables)).copied()
    }

    pub fn render(&self, audience: Audience) -> Finding {
        let fix = self.remedy.as_ref().map(|remedy| {
            let grade = match remedy.trust {
                Trust::Certain => Grade::Certain,
                Trust::Likely | Trust::Guess(_) => Grade::Likely,
                Trust::Hint => Grade::Hint,
            };
            Fix { grade, description: remedy.description.render(audience) }
        });
        Finding {
            rule: self.rule.name().into(),
            severity: self.severity,
            message: self.message.render(audience),
            span: self.span,
            evidence: self.evidence.as_ref().map(|evidence| evidence.render(audience)),
            fix,
        }
    }
}

impl Finding {
    #[doc(hidden)]
    pub fn is_of(&self, rule: RuleId) -> bool {
        self.rule == rule.name()
    }

    /// Whether it says what its attempt's error says, so that one of the two is enough to show.
    #[doc(hidden)]
    pub fn restates_error(&self) -> bool {
        self.severity == Severity::Error && RuleId::ERRORS_THEMSELVES.into_iter().any(|rule| self.is_of(rule))
    }
}
