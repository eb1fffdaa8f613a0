//! Which tables a question is about: three kinds of recall merged, then completed along the keys.

mod lexicon;

use std::collections::{HashMap, HashSet};

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_metrics::terms;
use sqlmend_sql::routes::Direction;
use sqlmend_sql::{Guard, stems, words};

use crate::ValueMatch;
use crate::schema_text::{Recalled, Selection};

pub use self::lexicon::Lexicon;

/// The rest of the budget is left for sample values.
const SHARE_FOR_DEFINITIONS: f64 = 0.88;
/// A table wider than this share of the budget is cut to the columns that matter most.
const SHARE_FOR_ONE_TABLE: usize = 4;
const VALUE_WEIGHT: f64 = 9.0;
/// A search that spells out a table's name is for that table.
const NAME_WEIGHT: f64 = 100.0;
const SIMILARITY_WEIGHT: f64 = 3.5;
/// How many of the best tables lend their score to the tables around them, and are joined to each other.
const SEEDS: usize = 24;
const JOINED_SEEDS: usize = 5;
/// The share of a seed's score that reaches a table one, two and three keys away.
const SHARES_BY_DISTANCE: [f64; 3] = [0.55, 0.33, 0.15];
const WHOLE_SCHEMA: &str = "the whole schema fits";
const SPARE_ROOM: &str = "there was room";
const EMBEDDED_COLUMNS: usize = 16;

/// All that is known of what a question needs.
#[derive(Default)]
pub struct Clues<'a> {
    pub text: &'a str,
    pub values: &'a [ValueMatch],
    /// Tables that must be there, each with the reason.
    pub required: Vec<(TableId, String)>,
    pub required_columns: Vec<ColumnId>,
    /// Each table's likeness to the question, by embeddings.
    pub similarities: Vec<(TableId, f32)>,
}

impl Recalled {
    /// Whether something in the question pointed to it.
    pub fn is_match(&self) -> bool {
        self.reasons.iter().any(|reason| ![WHOLE_SCHEMA, SPARE_ROOM].contains(&reason.as_str()))
    }
}

/// What is embedded for a table.
pub fn embedding_text(guard: &Guard, id: TableId) -> String {
    let catalog = guard.catalog();
    let spaced = |name: &String| words(name).join(" ");
    let table = catalog.table(id);
    let names = guard.access().columns(catalog, id).map(|column| spaced(&catalog.column(column).name));
    let columns: Vec<String> = names.filter(|name| !name.ends_with("id")).take(EMBEDDED_COLUMNS).collect();
    let about: Vec<String> = [spaced(&table.name)]
        .into_iter()
        .chain(table.synonyms.clone())
        .chain(table.comment.as_deref().map(crate::one_line))
        .collect();
    format!("{}: {}", about.join(", "), columns.join(", "))
}

#[derive(Default)]
struct Ranking {
    /// Each clue, with how strongly it points to each table.
    clues: Vec<(String, HashMap<TableId, f64>)>,
    scores: HashMap<TableId, f64>,
    /// The seed that a table owes most to.
    sponsors: HashMap<TableId, TableId>,
}

fn best_first(scores: &HashMap<TableId, f64>) -> Vec<TableId> {
    let mut ranked: Vec<(TableId, f64)> = scores.iter().map(|(table, score)| (*table, *score)).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    ranked.into_iter().map(|(table, _)| table).collect()
}

/// Tables by their distance from one, nearest first. A table that very many others refer to leads nowhere.
fn rings(guard: &Guard, centre: TableId) -> Vec<Vec<TableId>> {
    let mut seen = HashSet::from([centre]);
    let mut rings = vec![vec![centre]];
    for distance in 0..SHARES_BY_DISTANCE.len() {
        let onward = |&table: &TableId| {
            let is_hub = guard.links().touching(table).nth(20).is_some();
            let links = guard
                .links()
                .touching(table)
                .filter(move |link| (!is_hub || link.child() == table) && (link.declared || distance < 2));
            links.map(move |link| if link.child() == table { link.parent() } else { link.child() })
        };
        rings.push(rings[distance].iter().flat_map(onward).filter(|table| seen.insert(*table)).collect());
    }
    rings.split_off(1)
}

impl Ranking {
    fn new(guard: &Guard, lexicon: &Lexicon, clues: &Clues) -> Self {
        let mut all: Vec<_> =
            lexicon.hits(clues.text).into_iter().map(|(term, tables)| (format!("the word {term}"), tables)).collect();
        let mut by_value: Vec<(String, HashMap<TableId, f64>)> = Vec::new();
        for found in clues.values {
            let name = format!("the value {}", found.value);
            let hit = (found.column.table, VALUE_WEIGHT * found.weight);
            match by_value.iter_mut().find(|(known, _)| known.eq_ignore_ascii_case(&name)) {
                Some((_, tables)) => _ = tables.entry(hit.0).or_insert(hit.1),
                None => by_value.push((name, HashMap::from([hit]))),
            }
        }
        all.extend(by_value);
        let similarities = || clues.similarities.iter().map(|&(_, similarity)| f64::from(similarity));
        let mean = similarities().sum::<f64>() / similarities().len() as f64;
        let spread =
            (similarities().map(|value| (value - mean).powi(2)).sum::<f64>() / similarities().len() as f64).sqrt();
        let standing = clues
            .similarities
            .iter()
            .map(|&(table, value)| (table, SIMILARITY_WEIGHT * ((f64::from(value) - mean) / spread - 0.5)));
        all.push(("its meaning".into(), standing.filter(|(_, score)| *score > 0.0).collect()));
        let mut ranking = Self { clues: all, ..Self::default() };
        for (table, score) in ranking.clues.iter().flat_map(|(_, tables)| tables) {
            *ranking.scores.entry(*table).or_default() += score;
        }
        ranking.spread(guard);
        ranking
    }

    /// A question's words are spread over tables that join, so a seed is judged with its surroundings, and lifts them.
    fn spread(&mut self, guard: &Guard) {
        let mut lent: HashMap<TableId, f64> = HashMap::new();
        for seed in best_first(&self.scores).into_iter().take(SEEDS) {
            let rings = rings(guard, seed);
            let covered = |(_, tables): &(String, HashMap<TableId, f64>)| {
                let near = rings
                    .iter()
                    .zip([0.8, 0.6])
                    .flat_map(|(ring, share)| ring.iter().filter_map(move |table| Some(share * tables.get(table)?)));
                near.fold(tables.get(&seed).copied().unwrap_or(0.0), f64::max)
            };
            let strength = (self.scores[&seed] + self.clues.iter().map(covered).sum::<f64>()) / 2.0;
            let own = lent.entry(seed).or_default();
            *own = own.max(strength - 0.5 * self.scores[&seed]);
            for (ring, share) in rings.iter().zip(SHARES_BY_DISTANCE) {
                let gift = strength * share / (ring.len() as f64 / 6.0).max(1.0).sqrt();
                for &table in ring {
                    let best = lent.entry(table).or_default();
                    if gift > *best {
                        *best = gift;
                        _ = self.sponsors.insert(table, seed);
                    }
                }
            }
        }
        lent.into_iter().for_each(|(table, gift)| *self.scores.entry(table).or_default() += gift);
    }

    fn relevance(&self, guard: &Guard, id: TableId, asked: &[String]) -> f64 {
        let table = guard.catalog().table(id);
        let mut relevance: f64 = self.clues.iter().filter_map(|(_, tables)| tables.get(&id)).sum();
        let names =
            [sqlmend_sql::links::entity(table)].into_iter().chain(table.synonyms.iter().map(|word| stems(word)));
        // The longer name says more, and of two as long, the first is what the search is about.
        let weight = |name: Vec<String>| {
            let at = asked.windows(name.len().max(1)).position(|run| run == name)?;
            Some(NAME_WEIGHT * (name.len() as f64 + 1.0 / (1.0 + at as f64)))
        };
        relevance += names.filter_map(weight).fold(0.0, f64::max);
        relevance + self.scores.get(&id).unwrap_or(&0.0) / 10.0
    }

    fn reasons(&self, guard: &Guard, table: TableId) -> Vec<String> {
        let mut hits: Vec<(&String, f64)> =
            self.clues.iter().filter_map(|(clue, tables)| Some((clue, *tables.get(&table)?))).collect();
        hits.sort_by(|a, b| b.1.total_cmp(&a.1));
        let sponsor = self.sponsors.get(&table).map(|seed| format!("near {}", guard.catalog().table(*seed).name));
        hits.into_iter().take(4).map(|(clue, _)| clue.clone()).chain(sponsor).collect()
    }
}

/// The keys, the columns that the clues name, and then the first others, as far as `share` of the table allows.
fn narrow(guard: &Guard, id: TableId, clues: &Clues, share: f64) -> HashSet<usize> {
    let catalog = guard.catalog();
    let asked = terms(clues.text);
    let keys: Vec<ColumnId> =
        guard.links().touching(id).flat_map(|link| &link.pairs).flat_map(|&(a, b)| [a, b]).collect();
    let need = |column: &ColumnId| {
        let stored = catalog.column(*column);
        let named =
            [&stored.name].into_iter().chain(&stored.synonyms).chain(&stored.comment).flat_map(|text| terms(text));
        let is_needed =
            clues.required_columns.contains(column) || clues.values.iter().any(|found| found.column == *column);
        let is_key = keys.contains(column) || catalog.table(id).primary_key.contains(&column.position);
        std::cmp::Reverse((is_needed, is_key, named.filter(|term| asked.contains(term)).count()))
    };
    let mut columns: Vec<ColumnId> = guard.access().columns(catalog, id).collect();
    columns.sort_by_cached_key(need);
    columns.iter().take(((columns.len() as f64 * share) as usize).max(1)).map(|column| column.position).collect()
}

impl Lexicon {
    /// The tables to describe within a budget of characters. A schema that fits goes whole, in a fixed order, so that its
    /// text is the same for every question; otherwise the most relevant come first. `explains` asks for reasons even then.
    pub fn select(&self, guard: &Guard, clues: &Clues, budget: usize, explains: bool) -> Selection {
        let catalog = guard.catalog();
        let mut selection = Selection { is_whole: self.size() <= budget, ..Selection::default() };
        let ranking =
            if selection.is_whole && !explains { Ranking::default() } else { Ranking::new(guard, self, clues) };
        let mut wanted = clues.required.clone();
        if selection.is_whole {
            (selection.tables, selection.sizes) = self.sizes.iter().unzip();
        } else {
            let ranked = best_first(&ranking.scores);
            let mut order: Vec<TableId> = Vec::new();
            for seed in clues.required.iter().map(|(table, _)| *table).chain(ranked.iter().copied().take(JOINED_SEEDS))
            {
                let routes = guard.links().shortest_routes(seed, |table| order.contains(&table), Direction::Either, 4);
                let between = routes
                    .iter()
                    .take(1)
                    .flat_map(|route| &route.steps)
                    .map(|step| step.link)
                    .flat_map(|link| [link.child(), link.parent()])
                    .filter(|table| *table != seed && !order.contains(table));
                let between: Vec<TableId> = between.collect();
                wanted.extend(
                    between.iter().map(|&table| (table, format!("on the join path to {}", catalog.table(seed).name))),
                );
                order.extend([seed].into_iter().chain(between));
            }
            let mut left = (budget as f64 * SHARE_FOR_DEFINITIONS) as usize;
            let mut seen = HashSet::new();
            let widest = left / SHARE_FOR_ONE_TABLE.min(self.sizes.len()).max(1);
            for table in order.into_iter().chain(ranked).chain(self.sizes.keys().copied()) {
                let Some(&whole) =
                    self.sizes.get(&table).filter(|size| (**size).min(widest) <= left && seen.insert(table))
                else {
                    continue;
                };
                let mut size = whole;
                if whole > widest && (whole > left / 2 || selection.tables.len() >= JOINED_SEEDS) {
                    let columns = narrow(guard, table, clues, 0.9 * widest as f64 / whole as f64);
                    size = crate::schema_text::table_text(guard, table, None, Some(&columns)).chars().count();
                    selection.narrowed.insert(table, columns);
                }
                if let Some(rest) = left.checked_sub(size) {
                    left = rest;
                    selection.tables.push(table);
                    selection.sizes.push(size);
                }
            }
        }
        let asked = if explains { stems(clues.text) } else { Vec::new() };
        let explain = |&table: &TableId| {
            let mut reasons: Vec<String> =
                wanted.iter().filter(|(wanted, _)| *wanted == table).map(|(_, why)| why.clone()).collect();
            reasons.dedup();
            reasons.extend(ranking.reasons(guard, table));
            if reasons.is_empty() {
                reasons.push(if selection.is_whole { WHOLE_SCHEMA } else { SPARE_ROOM }.into());
            }
            let is_required = clues.required.iter().any(|(required, _)| *required == table);
            let relevance = ranking.relevance(guard, table, &asked) + if is_required { NAME_WEIGHT / 2.0 } else { 0.0 };
            Recalled { table: catalog.plain_name(table), reasons, relevance }
        };
        if explains {
            selection.recalled = selection.tables.iter().map(explain).collect();
        }
        selection
    }
}
