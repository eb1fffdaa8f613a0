//! Finds tables by the words in their names, synonyms and comments.

use std::collections::{BTreeMap, HashMap};

use sqlmend_catalog::TableId;
use sqlmend_metrics::{terms, units};
use sqlmend_sql::{Guard, is_unspaced};

use crate::schema_text::table_text;

const TABLE_NAME_WEIGHT: f64 = 2.5;
const COMMENT_WEIGHT: f64 = 0.8;
const QUESTION_TERMS: usize = 80;

/// The words of one caller's tables.
pub struct Lexicon {
    /// For each word, the tables that have it, with the weight of its best place in each.
    postings: HashMap<String, Vec<(TableId, f64)>>,
    /// The characters that each table takes in a prompt, without sample values.
    pub(super) sizes: BTreeMap<TableId, usize>,
}

/// How surely a word of the schema is meant by a word of the question: `teacher` by "teach", `countrycode` by "country".
fn likeness(asked: &str, known: &str) -> f64 {
    let shorter = asked.len().min(known.len());
    let prefix = asked.bytes().zip(known.bytes()).take_while(|(a, b)| a == b).count();
    match () {
        _ if asked == known => 1.0,
        _ if is_unspaced(asked) && asked.contains(known) => 0.4,
        _ if is_unspaced(asked) || shorter < 3 => 0.0,
        _ if prefix >= 4 && prefix + 3 >= shorter => 0.6,
        _ if asked.len() >= 4 && known.len() > asked.len() && known.contains(asked) => 0.5,
        _ if prefix == shorter => 0.35,
        _ => 0.0,
    }
}

impl Lexicon {
    pub fn new(guard: &Guard) -> Self {
        let catalog = guard.catalog();
        let access = guard.access();
        let mut postings = HashMap::<String, Vec<(TableId, f64)>>::new();
        let mut sizes = BTreeMap::new();
        for (id, table) in access.tables(catalog) {
            sizes.insert(id, table_text(guard, id, None, None).chars().count());
            let mut texts = vec![(&table.name, TABLE_NAME_WEIGHT)];
            texts.extend(table.synonyms.iter().map(|name| (name, TABLE_NAME_WEIGHT)));
            texts.extend(table.comment.iter().map(|comment| (comment, 2.0 * COMMENT_WEIGHT)));
            for column in access.columns(catalog, id).map(|column| catalog.column(column)) {
                texts.extend([&column.name].into_iter().chain(&column.synonyms).map(|name| (name, 1.0)));
                texts.extend(column.comment.iter().map(|comment| (comment, COMMENT_WEIGHT)));
            }
            for (text, weight) in texts {
                let own = terms(text);
                let weight = weight / (own.len().min(9) as f64).sqrt();
                for term in own {
                    let tables = postings.entry(term).or_default();
                    match tables.last_mut() {
                        Some((last, best)) if *last == id => *best = best.max(weight),
                        _ => tables.push((id, weight)),
                    }
                }
            }
        }
        Self { postings, sizes }
    }

    pub fn table_count(&self) -> usize {
        self.sizes.len()
    }

    /// The characters that the whole schema takes.
    pub fn size(&self) -> usize {
        self.sizes.values().sum()
    }

    fn rarity(&self, tables: usize) -> f64 {
        (1.0 + self.sizes.len() as f64 / tables as f64).ln()
    }

    /// For each word of the text, how strongly it points to each table.
    pub(super) fn hits(&self, text: &str) -> Vec<(String, HashMap<TableId, f64>)> {
        let mut asked = terms(text);
        // "High schooler" may be the table `highschooler`.
        let joined = units(text)
            .windows(2)
            .map(<[String]>::concat)
            .filter(|pair| self.postings.contains_key(pair))
            .collect::<Vec<_>>();
        asked.retain(|term| term.chars().any(char::is_alphabetic) || self.postings.contains_key(term));
        asked.truncate(QUESTION_TERMS);
        asked.extend(joined.into_iter().filter(|pair| !is_unspaced(pair)).take(QUESTION_TERMS));
        let pointed = |term: String| {
            let mut tables: HashMap<TableId, f64> = HashMap::new();
            let exact = self.postings.get(&term).map_or(0, Vec::len);
            for (known, holders) in &self.postings {
                let likeness = likeness(&term, known);
                if likeness > 0.0 {
                    let strength = likeness * self.rarity(holders.len().max(exact));
                    for &(table, weight) in holders {
                        let best = tables.entry(table).or_default();
                        *best = best.max(strength * weight);
                    }
                }
            }
            (term, tables)
        };
        asked.into_iter().map(pointed).collect()
    }
}
