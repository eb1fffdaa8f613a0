use sqlmend_catalog::ColumnId;
use sqlmend_sql::node::Node;
use sqlmend_sql::{Edit, Violation, sentence, stems};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// Another column of the same table, or another key to the same table, fits the question's words as well.
    ///
    /// This is a choice. "By city" may be `billing_city` or `shipping_city`, and a flight's airport its origin or its
    /// destination. The other is offered unless the question has a word that only the query's own column has.
    name: "other-column", when: Choosing, check: check
};

/// Words that tell two columns apart by their form, and not by their meaning.
const PLAIN_WORDS: [&str; 8] = ["id", "key", "code", "name", "at", "on", "date", "number"];
const ROOT_LETTERS: usize = 4;

fn is_asked(inspection: &Inspection, word: &str) -> bool {
    let root = &word[..word.floor_char_boundary(ROOT_LETTERS)];
    inspection
        .question
        .stems()
        .iter()
        .any(|asked| asked == word || (root.len() == ROOT_LETTERS && asked.starts_with(root)))
}

/// Whether the question could mean `other` wherever it means `own`.
fn fits_as_well(inspection: &Inspection, own: ColumnId, other: ColumnId) -> bool {
    let catalog = inspection.catalog;
    let links = inspection.guard.links();
    let own_words = stems(&catalog.column(own).name);
    let other_words = stems(&catalog.column(other).name);
    let shares_parent = links.parents(own).any(|(parent, _)| links.parents(other).any(|(theirs, _)| theirs == parent));
    let shared_word =
        own_words.last().filter(|word| other_words.last() == Some(word) && !PLAIN_WORDS.contains(&word.as_str()));
    let mut telling =
        own_words.iter().filter(|word| !other_words.contains(word) && !PLAIN_WORDS.contains(&word.as_str())).peekable();
    let has_telling_word = telling.peek().is_some();
    catalog.column(own).ty == catalog.column(other).ty
        && (shares_parent || shared_word.is_some_and(|word| is_asked(inspection, word)))
        && has_telling_word
        && !telling.any(|word| is_asked(inspection, word))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    if inspection.question.text.is_empty() {
        return Vec::new();
    }
    let tree = inspection.tree;
    let references =
        || inspection.nodes.iter().filter_map(|&(_, _, node)| Some((node, node.reference().and(node.slot())?)));
    let used: Vec<ColumnId> = references().filter_map(|(_, slot)| tree.stored(slot)).collect();
    let mut readings = Vec::new();
    let mut seen = Vec::new();
    for (first, slot) in references() {
        let Some(own) = tree.stored(slot).filter(|own| !seen.contains(own)) else { continue };
        seen.push(own);
        let siblings = inspection.guard.access().columns(inspection.catalog, own.table);
        let rivals: Vec<ColumnId> =
            siblings.filter(|other| !used.contains(other) && fits_as_well(inspection, own, *other)).collect();
        let [other] = rivals[..] else { continue };
        let name = inspection.data().column_sql(other);
        let rename = |node: &Node| Some(Edit::replace(node.reference()?.name.span, name.as_ref()));
        let edits = references().filter(|(_, place)| *place == slot).filter_map(|(node, _)| rename(node));
        let label = sentence!(
            "use {} in place of {}",
            inspection.catalog.column(other).name,
            inspection.catalog.column(own).name
        );
        readings.push(inspection.choice(first.span, label, edits));
    }
    readings
}
