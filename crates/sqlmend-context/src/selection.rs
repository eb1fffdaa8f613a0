//! Which tables a question is about, for schemas that are too large to send whole.

use std::collections::{HashMap, HashSet};

use sqlmend_analysis::{Guard, words};
use sqlmend_catalog::TableId;

use crate::schema_text::table_text;

const TABLE_NAME_WEIGHT: f64 = 3.0;
const COMMENT_WEIGHT: f64 = 0.5;
/// A table passes this share of its score to those that it has keys with, which the query may need to join.
const NEIGHBOUR_SHARE: f64 = 0.4;
/// The rest of the budget is left for sample values.
const SHARE_FOR_DEFINITIONS: f64 = 0.8;

/// Words, and for Chinese, which has no spaces, pairs of characters.
fn terms(text: &str) -> HashSet<String> {
    let split = |word: String| {
        let characters: Vec<char> = word.chars().collect();
        if word.is_ascii() || characters.len() < 3 {
            vec![word]
        } else {
            characters.windows(2).map(String::from_iter).collect()
        }
    };
    words(text).into_iter().flat_map(split).collect()
}

fn scores(guard: &Guard, question: &str) -> HashMap<TableId, f64> {
    let (catalog, access, asked) = (guard.catalog(), guard.access(), terms(question));
    let mut matches: HashMap<&str, HashMap<TableId, f64>> = HashMap::new();
    for (id, table) in access.tables(catalog) {
        let columns = access.columns(catalog, id).map(|column| catalog.column(column));
        let texts = columns.flat_map(|column| [(Some(&column.name), 1.0), (column.comment.as_ref(), COMMENT_WEIGHT)]);
        for (text, weight) in texts.chain([(Some(&table.name), TABLE_NAME_WEIGHT), (table.comment.as_ref(), 1.0)]) {
            let own = text.map(|text| terms(text)).unwrap_or_default();
            for term in asked.iter().filter(|term| own.contains(*term)) {
                let best = matches.entry(term).or_default().entry(id).or_default();
                *best = best.max(weight / (own.len() as f64).sqrt());
            }
        }
    }
    let mut scores: HashMap<TableId, f64> = HashMap::new();
    for tables in matches.values() {
        let rarity = (1.0 + catalog.tables().len() as f64 / tables.len() as f64).ln();
        tables.iter().for_each(|(&id, weight)| *scores.entry(id).or_default() += weight * rarity);
    }
    let own = scores.clone();
    for (child, table) in access.tables(catalog) {
        for (to, from) in table.foreign_keys.iter().flat_map(|key| [(child, key.parent), (key.parent, child)]) {
            *scores.entry(to).or_default() += NEIGHBOUR_SHARE * own.get(&from).copied().unwrap_or(0.0);
        }
    }
    scores
}

/// The tables to describe within a budget of characters. A schema that fits goes whole, in a fixed order, so that
/// its text is the same for every question; otherwise the most relevant come first.
pub fn select_tables(guard: &Guard, question: &str, budget: usize) -> Vec<TableId> {
    let mut tables: Vec<TableId> = guard.access().tables(guard.catalog()).map(|(id, _)| id).collect();
    let fitting = |tables: &[TableId], budget: usize| {
        let totals = tables.iter().scan(0, |total, &id| {
            *total += table_text(guard, id, None, usize::MAX).chars().count();
            Some(*total)
        });
        totals.take_while(|&total| total <= budget).count()
    };
    if fitting(&tables, budget) < tables.len() {
        let scores = scores(guard, question);
        let score = |id: &TableId| scores.get(id).copied().unwrap_or(0.0);
        tables.sort_by(|a, b| score(b).total_cmp(&score(a)));
        tables.truncate(fitting(&tables, (budget as f64 * SHARE_FOR_DEFINITIONS) as usize).max(1));
    }
    tables
}
