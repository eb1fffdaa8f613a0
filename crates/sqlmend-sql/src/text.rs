//! Byte ranges of a query, and edits to them.

use serde::{Deserialize, Serialize};

/// A half-open range of bytes in a query's text.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema,
)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    pub fn of(self, text: &str) -> &str {
        text.get(self.start..self.end).unwrap_or_default()
    }

    /// The smallest span that holds both.
    pub fn to(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }

    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Edit {
    pub fn replace(span: Span, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::replace(Span::new(at, at), text)
    }

    pub fn delete(span: Span) -> Self {
        Self::replace(span, "")
    }

    pub fn collides_with(&self, other: &Self) -> bool {
        self.span.overlaps(other.span) || self.span == other.span
    }
}

/// Applies edits that do not overlap. Insertions at one place keep their order.
pub fn apply(text: &str, edits: &[Edit]) -> String {
    let mut ordered: Vec<&Edit> = edits.iter().collect();
    ordered.sort_by_key(|edit| edit.span);
    let mut edited = String::with_capacity(text.len());
    let mut copied = 0;
    for edit in ordered {
        edited.push_str(Span::new(copied, edit.span.start).of(text));
        edited.push_str(&edit.text);
        copied = copied.max(edit.span.end);
    }
    edited + Span::new(copied, text.len()).of(text)
}

/// Where a byte of the edited text stood before the edits.
pub fn offset_before(edits: &[Edit], offset: usize) -> usize {
    let mut ordered: Vec<&Edit> = edits.iter().collect();
    ordered.sort_by_key(|edit| edit.span);
    let mut old = 0;
    let mut new = 0;
    for edit in ordered {
        let edit_start = new + edit.span.start.saturating_sub(old);
        if offset < edit_start {
            break;
        }
        old = edit.span.end;
        new = edit_start + edit.text.len();
        if offset < new {
            return edit.span.start;
        }
    }
    old + offset - new
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_lead_back_through_edits() {
        let edits = [Edit::replace(Span::new(2, 3), "long"), Edit::insert(0, ">")];
        assert_eq!(apply("a b c", &edits), ">a long c");
        assert_eq!([1, 4, 8].map(|offset| offset_before(&edits, offset)), [0, 2, 4]);
    }
}
