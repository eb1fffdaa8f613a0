//! Stored values that mean the same as an absent one.

use sqlmend_catalog::Value;
use sqlmend_sql::spelling::{singular, squeezed, stems, words};

use super::Absent;
use crate::inspect::Inspection;

/// Endings that say what kind of thing a Chinese name is, and that people add or leave out freely.
const KINDS: [&str; 14] =
    ["特别行政区", "有限公司", "自治区", "地区", "区域", "大区", "部门", "公司", "省", "市", "区", "县", "部", "类"];
const SYNONYMS: [&str; 4] =
    ["true t yes y 1 是", "false f no n 0 否", "male m man men 男 男性", "female f woman women 女 女性"];

pub(super) fn stem(name: &str) -> &str {
    KINDS.iter().filter_map(|kind| name.strip_suffix(kind)).find(|stem| stem.chars().count() >= 2).unwrap_or(name)
}

/// An ending may be added or left out, but not exchanged: `吉林省` is not `吉林市`. The words for a region are one.
fn names_same_place(a: &str, b: &str) -> bool {
    let is_region = |name: &str| ["地区", "区域", "大区", "区"].iter().any(|kind| name.ends_with(kind));
    stem(a) == b || a == stem(b) || (stem(a) == stem(b) && is_region(a) && is_region(b))
}

/// Without case, spaces, or the punctuation that only separates words. `C++` and `A-` keep theirs.
fn folded(text: &str) -> String {
    let text = text.trim().to_lowercase();
    let inside =
        |at: usize| at > 0 && at + 1 < text.len() && !text[at + 1..].starts_with(|next: char| next.is_ascii_digit());
    text.char_indices()
        .filter(|&(at, c)| !(c.is_whitespace() || "'’".contains(c) || ("_-.,".contains(c) && inside(at))))
        .map(|(_, c)| c)
        .collect()
}

/// The code that a comment such as `P = paid, U = unpaid` or `1:已支付 2:已退款` gives for a label.
fn code_in_comment<'a>(comment: &str, wanted: &str, values: &[&'a Value]) -> Option<&'a Value> {
    let is_code = |word: &String| values.iter().find(|value| squeezed(&value.to_string()) == *word).copied();
    let comment = words(&comment.replace(['=', ':', '：'], " "));
    let wanted = words(wanted);
    let position = comment.windows(wanted.len().max(1)).position(|window| window == wanted)?;
    let before = is_code(comment.get(position.checked_sub(1)?)?);
    // The label must be whole: `paid` is not the `paid late` of `L = paid late`.
    let ends =
        comment.get(position + wanted.len()).is_none_or(|next| is_code(next).is_some() || next.chars().count() <= 2);
    let codes_come_first = comment.last().is_some_and(|last| is_code(last).is_none());
    if ends && codes_come_first { before } else { None }
}

/// Names that differ in one letter, even a final s, are different names.
pub(super) fn holds_names(column: &sqlmend_catalog::Column) -> bool {
    let name = column.name.to_lowercase().replace(['_', ' '], "");
    ["surname", "lastname", "firstname", "familyname", "givenname", "forename"].iter().any(|kind| name.ends_with(kind))
}

pub(super) fn same_meaning<'a>(
    inspection: &Inspection,
    absent: &Absent,
    values: &[&'a Value],
    complete: bool,
) -> Vec<&'a Value> {
    let wanted = folded(&absent.wanted);
    let stored = inspection.catalog.column(absent.column);
    let matching = |test: &dyn Fn(&str) -> bool| {
        values.iter().copied().filter(|value| test(&value.to_string())).collect::<Vec<_>>()
    };
    let own_words = [stems(&stored.name), stems(&inspection.catalog.table(absent.column.table).name)].concat();
    // `North region` in a column `region`.
    let essence = |text: &str| {
        words(text)
            .iter()
            .map(|word| singular(word))
            .filter(|word| !own_words.contains(word) && word != "the")
            .collect::<Vec<_>>()
    };
    let is_wordy = |text: &str| text.chars().all(|c| c.is_alphanumeric() || c == ' ');
    let synonyms =
        SYNONYMS.iter().enumerate().find(|(_, words)| words.split(' ').any(|word| word == wanted) && wanted != "f");
    let tests: [&dyn Fn(&str) -> bool; 4] = [
        &|text| folded(text) == wanted,
        &|text| names_same_place(&folded(text), &wanted),
        &|text| {
            wanted.len() > 3
                && !holds_names(stored)
                && is_wordy(text)
                && is_wordy(&absent.wanted)
                && !essence(text).is_empty()
                && essence(text) == essence(&absent.wanted)
        },
        &|text| {
            synonyms.is_some_and(|(index, same)| {
                let is_in = |group: &str, text: &str| group.split(' ').any(|word| word == folded(text));
                // Only a column that holds nothing but this pair of opposites, and not as 0 and 1 for sexes.
                complete
                    && is_in(same, text)
                    && values
                        .iter()
                        .all(|value| is_in(same, &value.to_string()) || is_in(SYNONYMS[index ^ 1], &value.to_string()))
            })
        },
    ];
    let found =
        tests.into_iter().enumerate().map(|(index, test)| (index, matching(test))).find(|(_, found)| !found.is_empty());
    match found {
        Some((index, found)) if index == 0 || found.len() == 1 => found,
        Some(_) => Vec::new(),
        None => stored
            .comment
            .as_ref()
            .and_then(|comment| code_in_comment(comment, &absent.wanted, values))
            .into_iter()
            .collect(),
    }
}
