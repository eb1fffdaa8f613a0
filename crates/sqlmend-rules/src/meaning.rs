//! Whether a repair still asks what the query before it asked.

use std::collections::BTreeSet;

use sqlmend_sql::node::{Binding, Node, Op};
use sqlmend_sql::spelling::{contrasts, unit_of};
use sqlmend_sql::tree::{Clause, Tree};
use sqlmend_sql::{Admitted, Permits, RuleId, Sentence, Severity, Span, Violation, sentence};

/// A filter, a measure or a key of the grouping.
struct Facet<'a> {
    node: &'a Node,
    /// The comparison or the aggregate function.
    kind: String,
    columns: BTreeSet<String>,
    values: BTreeSet<String>,
    /// It is over a table that does not exist, so its names may change.
    adrift: bool,
}

fn facet<'a>(tree: &'a Tree, node: &'a Node, kind: String) -> Facet<'a> {
    let parts: Vec<&Node> = node
        .walk()
        .flat_map(|part| tree.unaliased(part).walk().take(if part.children.is_empty() { usize::MAX } else { 1 }))
        .collect();
    let references = parts.iter().filter_map(|part| part.reference());
    let value = |part: &&Node| match &part.op {
        Op::Text(text) => Some(text.parse::<f64>().map_or(text.clone(), |number| number.to_string())),
        Op::Number(_) => part.number().map(|number| number.to_string()),
        Op::Boolean(truth) => Some(u8::from(*truth).to_string()),
        _ => None,
    };
    Facet {
        node,
        kind,
        columns: references.clone().map(|reference| reference.name.text.to_lowercase()).collect(),
        values: parts.iter().filter_map(value).collect(),
        adrift: references.clone().any(|reference| reference.binding == Binding::Opaque),
    }
}

fn filters(tree: &Tree, anywhere: bool) -> Vec<Facet<'_>> {
    let mut found = Vec::new();
    for (_, clause, node) in tree.placed_nodes() {
        let kinds = match (&node.op, &node.children[..]) {
            _ if !anywhere && !matches!(clause, Clause::Where | Clause::On | Clause::Having) => continue,
            (Op::Compare(comparison), [left, _]) => {
                vec![format!("{:?}", if left.is_literal() { comparison.flipped() } else { *comparison })]
            }
            (Op::InList { negated }, _) => vec![if *negated { "NotEqual" } else { "Equal" }.to_owned()],
            (Op::Like { negated, .. }, _) => vec![format!("Like {negated}")],
            (Op::Between { .. } | Op::IsNull { .. }, _) => vec![format!("{:?}", node.op)],
            _ => continue,
        };
        let is_join = node.children.len() > 1
            && node.children.iter().all(|side| side.walk().any(|part| part.reference().is_some()));
        let has_subquery = node.children.iter().any(|side| side.subquery().is_some());
        if !is_join && !has_subquery {
            found.extend(kinds.into_iter().map(|kind| facet(tree, node, kind)));
        }
    }
    found
}

fn measures(tree: &Tree) -> Vec<Facet<'_>> {
    let aggregates = tree.nodes().filter_map(|node| Some((node, node.call().filter(|call| call.aggregate)?)));
    aggregates
        .map(|(node, call)| {
            let mut measure =
                facet(tree, node, format!("{}{}", call.name, if call.distinct { " distinct" } else { "" }));
            // COUNT(*), COUNT(1) and COUNT(id) are one measure.
            if measure.kind == "count" {
                measure.columns.clear();
            }
            measure
        })
        .collect()
}

fn groupings(tree: &Tree) -> Vec<Facet<'_>> {
    let keys = tree.main().into_iter().flat_map(|main| &tree.select(main).group_by);
    keys.map(|key| facet(tree, key, String::new())).collect()
}

struct Comparer<'a> {
    before: &'a Admitted,
    after: &'a Admitted,
    findings: Vec<&'a Violation>,
}

impl Comparer<'_> {
    fn blamed(&self, span: Span) -> impl Iterator<Item = Permits> {
        let near = self.findings.iter().filter(move |finding| finding.span.is_some_and(|blamed| blamed.overlaps(span)));
        near.map(|finding| finding.permits)
    }

    fn is_permitted(&self, wanted: Permits) -> bool {
        self.findings.iter().any(|finding| finding.permits == wanted)
    }

    fn may_regroup(&self) -> bool {
        self.may_change_limit() || self.is_permitted(Permits::Counting)
    }

    fn may_change_limit(&self) -> bool {
        [Permits::GroupingKeys, Permits::Nesting, Permits::GroupingAlone]
            .into_iter()
            .any(|wanted| self.is_permitted(wanted))
    }

    fn is_excused(&self, old: &Facet) -> bool {
        old.adrift || self.blamed(old.node.span).next().is_some()
    }

    /// Whether a finding called for the old filter to become the new one.
    fn calls_for(&self, old: &Facet, new: &Facet) -> bool {
        let permitted: Vec<Permits> = self.blamed(old.node.span).collect();
        let swaps_meaning = || {
            old.values.iter().any(|a| {
                !new.values.contains(a)
                    && new.values.iter().any(|b| {
                        a.parse::<f64>().is_ok() == b.parse::<f64>().is_ok()
                            && contrasts(a, b)
                            && !old.values.contains(b)
                    })
            })
        };
        if permitted.iter().all(|permits| *permits == Permits::Names) {
            let keeps_values = old.values.iter().all(|value| new.values.iter().any(|kept| kept.contains(value)));
            let changes_unit = new.columns.iter().any(|name| unit_of(name).is_some());
            return self.is_excused(old) && (keeps_values || (changes_unit && old.kind == new.kind));
        }
        let related = !old.columns.is_disjoint(&new.columns)
            || !old.values.is_disjoint(&new.values)
            || permitted.contains(&Permits::FilterValue);
        related && !(permitted == [Permits::FilterValue] && old.columns == new.columns && swaps_meaning())
    }

    fn filter_changes(&self) -> Vec<Sentence> {
        let same = |a: &Facet, b: &Facet| (&a.kind, &a.columns, &a.values) == (&b.kind, &b.columns, &b.values);
        let old_anywhere = filters(&self.before.tree, true);
        let new_anywhere = filters(&self.after.tree, true);
        let fresh: Vec<&Facet> =
            new_anywhere.iter().filter(|new| !old_anywhere.iter().any(|old| same(old, new))).collect();
        let gone: Vec<&Facet> =
            old_anywhere.iter().filter(|old| !new_anywhere.iter().any(|new| same(old, new))).collect();
        let required = |tree| filters(tree, false).iter().map(|filter| filter.node.span).collect::<Vec<_>>();
        let old_required = required(&self.before.tree);
        let new_required = required(&self.after.tree);
        let mut changes = Vec::new();
        for old in gone.iter().filter(|old| old_required.contains(&old.node.span)) {
            if !fresh.iter().any(|new| self.calls_for(old, new)) {
                let was = old.node.span.of(self.before.sql());
                changes.push(match fresh.iter().find(|new| !old.columns.is_disjoint(&new.columns)) {
                    Some(_) if self.is_permitted(Permits::Everything) => continue,
                    Some(new) => sentence!("changed the filter {} to {}", was, new.node.span.of(self.after.sql())),
                    None => sentence!("dropped the filter {}", was),
                });
            }
        }
        // Leaving out NULLs, or the values that broke the query, is how several faults are mended.
        let guards = |new: &Facet| {
            matches!(new.node.op, Op::IsNull { .. })
                || self.is_permitted(Permits::LeavingOutBadRows) && new.kind.starts_with("NotEqual")
        };
        for new in fresh.iter().filter(|new| new_required.contains(&new.node.span) && !guards(new)) {
            if !gone.iter().any(|old| self.calls_for(old, new) || !old.columns.is_disjoint(&new.columns))
                && !new.columns.is_empty()
            {
                changes.push(sentence!("added the filter {}", new.node.span.of(self.after.sql())));
            }
        }
        changes
    }

    fn measure_changes(&self) -> Vec<Sentence> {
        let old_measures = measures(&self.before.tree);
        let new_measures = measures(&self.after.tree);
        let mut changes = Vec::new();
        for old in &old_measures {
            let was = old.node.span.of(self.before.sql());
            let same_function = || new_measures.iter().filter(|new| new.kind == old.kind);
            if same_function().any(|new| new.columns.is_superset(&old.columns)) {
                continue;
            }
            let renamed = old.adrift || self.blamed(old.node.span).any(|permits| permits == Permits::Names);
            let recounted = old.kind.starts_with("count") && self.may_regroup();
            let mut new_units =
                same_function().flat_map(|new| new.columns.difference(&old.columns)).filter_map(|name| unit_of(name));
            let reworked =
                self.blamed(old.node.span).any(|permits| !matches!(permits, Permits::Names | Permits::GroupingAlone));
            match new_units.next() {
                Some(unit)
                    if old.columns.iter().all(|name| unit_of(name).is_none())
                        && !crate::rules::scales_by_hundred(self.after.sql()) =>
                {
                    changes.push(sentence!("made {} a figure in {}s, without converting it", was, unit));
                }
                _ if (renamed
                    && new_measures.iter().any(|new| new.kind == old.kind || new.kind.starts_with("count")))
                    || recounted
                    || reworked => {}
                _ => changes.push(sentence!("changed or dropped the measure {}", was)),
            }
        }
        changes
    }

    fn shape_changes(&self) -> Vec<Sentence> {
        let before = &self.before.tree;
        let after = &self.after.tree;
        let old_keys = groupings(before);
        let new_keys = groupings(after);
        let lacks = |keys: &[Facet], key: &Facet| keys.iter().all(|other| other.columns != key.columns);
        let mut changes = Vec::new();
        // A subquery that has taken over the grouping keeps it.
        let grouped_anywhere = |key: &Facet| {
            after
                .selects
                .iter()
                .flat_map(|select| &select.group_by)
                .any(|new| facet(after, new, String::new()).columns == key.columns)
        };
        let lost: Vec<&Facet> = old_keys.iter().filter(|old| !grouped_anywhere(old)).collect();
        for old in lost
            .iter()
            .filter(|old| !self.is_excused(old) && !self.is_permitted(Permits::GroupingKeys) || new_keys.is_empty())
        {
            changes.push(sentence!("dropped the grouping by {}", old.node.span.of(self.before.sql())));
        }
        if lost.is_empty() && !self.may_regroup() {
            let added = new_keys.iter().filter(|new| lacks(&old_keys, new));
            changes.extend(added.map(|new| sentence!("added a grouping by {}", new.node.span.of(self.after.sql()))));
        }
        let had_top = before.selects.iter().any(|select| select.top);
        let old_limit = before.root().limit;
        let new_limit = after.root().limit;
        if old_limit != new_limit && !had_top && !self.may_change_limit() {
            changes.push(sentence!("changed the LIMIT"));
        }
        changes
    }
}

/// The changes that none of the earlier query's findings called for.
pub fn changes_of_meaning(before: &Admitted, findings: &[Violation], after: &Admitted) -> Vec<Violation> {
    let findings = findings.iter().filter(|finding| finding.severity > Severity::Note).collect();
    let comparer = Comparer { before, after, findings };
    let mut changes = comparer.filter_changes();
    if !comparer.is_permitted(Permits::Everything) {
        changes.extend(comparer.measure_changes().into_iter().chain(comparer.shape_changes()));
    }
    let warn = |change: Sentence| {
        Violation::new(
            RuleId::MEANING_CHANGED,
            Severity::Warning,
            sentence!("the repair {}, which no finding called for", change),
        )
    };
    changes.dedup();
    changes.into_iter().take(crate::inspect::MAX_FINDINGS_A_RULE).map(warn).collect()
}
