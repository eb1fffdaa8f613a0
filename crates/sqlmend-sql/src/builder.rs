//! Puts a SELECT together from its parts, so that no caller has to know which clauses are empty.

use std::fmt;

/// Each part is SQL already, with its names and strings quoted.
#[derive(Clone, Debug, Default)]
pub struct SelectBuilder {
    pub items: Vec<String>,
    pub from: Option<String>,
    /// They are joined by AND, so one that holds an OR needs its own parentheses.
    pub conditions: Vec<String>,
    pub grouping: Vec<String>,
}

impl SelectBuilder {
    /// One row, of values that need no FROM.
    pub fn of_values(items: Vec<String>) -> Self {
        Self { items, ..Self::default() }
    }
}

impl fmt::Display for SelectBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "SELECT {}", self.items.join(", "))?;
        if let Some(from) = &self.from {
            write!(formatter, " FROM {from}")?;
        }
        if !self.conditions.is_empty() {
            write!(formatter, " WHERE {}", self.conditions.join(" AND "))?;
        }
        if !self.grouping.is_empty() {
            write!(formatter, " GROUP BY {}", self.grouping.join(", "))?;
        }
        Ok(())
    }
}
