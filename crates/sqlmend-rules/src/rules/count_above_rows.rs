use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::Node;
use sqlmend_sql::{Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A count over a join is larger than any of the joined tables.
    ///
    /// It then counts pairs of rows, and not things. Self-joins, which count pairs on purpose, are left alone.
    ///
    /// This is probable, since pairs may be what is asked for. Nothing is changed.
    name: "count-above-rows", when: Answered, permits: Counting, check: check
};

fn finding(inspection: &Inspection, main: SelectId, index: usize, item: &Node) -> Option<Violation> {
    let sources = &inspection.tree.select(main).sources;
    let mut tables = inspection.joins().tables_of(sources);
    tables.sort();
    tables.dedup();
    let counts_rows = item.is_aggregate() && item.calls(&["count"]) && !item.call()?.distinct;
    // If one table's row fixes all the others, the count cannot pass that table's size.
    if !counts_rows
        || tables.len() < 2
        || tables.len() != sources.len()
        || sources.iter().any(|&source| inspection.grain().multipliers(main, &[source]).0.is_empty())
    {
        return None;
    }
    let count = inspection.rows?.column(index).filter_map(|value| value.as_f64()).fold(0.0, f64::max);
    let size = |&source| {
        let column = inspection.slots_of(source).find_map(|slot| inspection.tree.stored(slot))?;
        let sql = format!(
            "SELECT COUNT(*) FROM (SELECT 1 AS one FROM {} LIMIT {count}) AS first_rows",
            inspection.catalog.sql_name(column.table)
        );
        inspection
            .probe(crate::inspect::Reach::BaseTables, crate::inspect::Extent::LikeQuery, sql, || {
                inspection.source_name(source).to_owned()
            })
            .known()?
            .number(0)
    };
    let sizes: Vec<Option<f64>> = sources.iter().map(size).collect();
    let largest = sizes.into_iter().collect::<Option<Vec<f64>>>()?.into_iter().fold(0.0, f64::max);
    let finding = inspection.warning(
        item.span,
        sentence!("this count is larger than any of the joined tables, so it counts pairs of rows"),
    );
    (count > largest).then(|| {
        finding
            .with_evidence(sentence!("it is {}, and the largest table has {} rows", count, largest))
            .with_hint(sentence!("count DISTINCT keys of the thing that is asked for"))
    })
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection
        .shown_items()
        .filter_map(|(index, item)| finding(inspection, inspection.tree.main()?, index, &item.node))
        .collect()
}
