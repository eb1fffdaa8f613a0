use sqlmend_catalog::{ColumnId, Rows, Type, Value};
use sqlmend_sql::comparisons::Test;
use sqlmend_sql::node::{Comparison, Node, Op};
use sqlmend_sql::{Edit, Remedy, StoredText, Violation, sentence};

use super::Rule;
use crate::inspect::filters::Filter;
use crate::inspect::{Extent, Inspection, Reach, SAMPLE_ROWS};

pub(super) const RULE: Rule = rule! {
    /// A condition looks inside a JSON document or an array for a key or a value that is not there, or compares its numbers as text.
    ///
    /// A value that is stored in another case is put in, and numbers are cast. For a key that no document has, those that the
    /// documents do have are listed.
    ///
    /// This is probable, since only the first rows are read.
    name: "nested-value", when: Answered, permits: FilterValue, check: check
};

/// The stored column that `doc ->> 'key'` or `json_extract(doc, '$.key')` reads.
fn document_of(inspection: &Inspection, node: &Node) -> Option<ColumnId> {
    let node = node.bare();
    if node.calls(&["json_unquote"]) {
        return document_of(inspection, node.arguments().first()?);
    }
    let [document, path] = &node.children[..] else { return None };
    let operator = inspection.editor().between(document, path).of(inspection.sql).trim();
    let extracts =
        ["->>", "->", "#>>"].contains(&operator) || node.calls(&["json_extract", "json_value", "json_extract_scalar"]);
    if !extracts || !path.is_literal() {
        return None;
    }
    inspection.tree.base(document).or_else(|| document_of(inspection, document))
}

/// The different values of an expression of one column, in the first rows of its table. `more` goes on with the FROM clause.
fn values<'a>(inspection: &Inspection<'a>, node: &Node, column: ColumnId, item: &str, more: &str) -> Option<&'a Rows> {
    let slot = node.slots().next()?;
    let name = inspection.dialect.identifier(inspection.tree.field(slot).name.as_deref()?);
    let sql = format!(
        "SELECT DISTINCT {item} FROM (SELECT {} AS {name} FROM {} LIMIT {SAMPLE_ROWS}) AS {}{more} WHERE {item} IS NOT NULL LIMIT 300",
        inspection.data().column_sql(column),
        inspection.catalog.sql_name(column.table),
        inspection.handle(slot.source)
    );
    inspection.probe(Reach::BaseTables, Extent::Sample, sql, || inspection.catalog.label(column)).known()
}

/// The stored spellings of a text that is itself not stored.
fn other_cases<'a>(stored: &'a Rows, wanted: &str) -> Option<Vec<&'a Value>> {
    let same: Vec<&Value> =
        stored.column(0).filter(|value| value.to_string().to_lowercase() == wanted.to_lowercase()).collect();
    (!same.is_empty() && same.iter().all(|value| value.to_string() != wanted)).then_some(same)
}

fn literals(inspection: &Inspection, values: &[&Value]) -> String {
    values.iter().map(|value| inspection.dialect.string(&value.to_string())).collect::<Vec<_>>().join(", ")
}

fn in_document(inspection: &Inspection, filter: &Filter) -> Option<Violation> {
    let column = document_of(inspection, filter.subject)?;
    let subject = inspection.editor().operand(filter.subject);
    let stored = values(inspection, filter.subject, column, &subject, "")?;
    let label = inspection.catalog.label(column);
    if stored.rows.is_empty() {
        let keys = inspection.profile().json_keys(column).filter(|keys| !keys.is_empty())?;
        let is_in_result = inspection.result_proves(filter.select, filter.node);
        let message =
            sentence!("none of the first documents in {} has {}", label, inspection.quote(filter.subject.span));
        let finding = inspection.warning(filter.subject.span, message);
        return (!is_in_result)
            .then(|| finding.with_evidence(sentence!("their keys are {}", StoredText::new(keys.join(", ")))));
    }
    let wanted = filter.literal.text()?;
    if filter.is_ordering() {
        let is_number = |text: &str| text.parse::<f64>().is_ok();
        if !is_number(wanted) || !stored.column(0).all(|value| is_number(&value.to_string())) {
            return None;
        }
        let edits = [
            Edit::replace(filter.subject.span, inspection.dialect.cast_to_number(&subject)),
            Edit::replace(filter.literal.span, wanted),
        ];
        let message =
            sentence!("{} is compared as text, in which 9 comes after 10", inspection.quote(filter.subject.span));
        return inspection.warning_if_it_matters(
            filter.node.span,
            message,
            Remedy::likely(sentence!("compare them as numbers"), edits),
        );
    }
    let same = other_cases(stored, wanted)?;
    let list = literals(inspection, &same);
    let edit = match (&filter.node.op, filter.test) {
        (Op::Compare(_), Test::Compare(Comparison::Equal)) if same.len() > 1 => {
            Edit::replace(filter.node.span, format!("{subject} IN ({list})"))
        }
        _ if same.len() == 1 => Edit::replace(filter.literal.span, &list),
        _ => return None,
    };
    let literal = inspection.text(filter.literal);
    let remedy = Remedy::likely(sentence!("use the stored {} for {}", StoredText::new(list), literal), [edit]);
    inspection.warning_if_it_matters(filter.literal.span, sentence!("no row has {} in {}", literal, label), remedy)
}

/// `'vip' = ANY(tags)`.
fn in_array(inspection: &Inspection, node: &Node) -> Option<Violation> {
    let (Op::Other, [literal, array]) = (&node.op, &node.children[..]) else { return None };
    let wanted = literal.text()?;
    let column = inspection.tree.base(array).filter(|&column| inspection.catalog.column(column).ty == Type::Other)?;
    let operator = inspection.tokens().at(literal.span.start) + 1;
    if !inspection.tokens().follows(operator, "= any") {
        return None;
    }
    let array_sql = inspection.text(array);
    let stored = values(inspection, array, column, "element", &format!(", UNNEST({array_sql}) AS element"))?;
    let list = literals(inspection, &other_cases(stored, wanted)?);
    let edit = Edit::replace(node.span, format!("CAST({array_sql} AS text[]) && ARRAY[{list}]"));
    let remedy =
        Remedy::likely(sentence!("use the stored {} for {}", StoredText::new(list), inspection.text(literal)), [edit]);
    let message = sentence!("no row has {} in {}", inspection.text(literal), inspection.catalog.label(column));
    inspection.warning_if_it_matters(literal.span, message, remedy)
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut findings: Vec<Violation> =
        inspection.filters().iter().filter_map(|filter| in_document(inspection, filter)).collect();
    findings.extend(inspection.nodes.iter().filter_map(|(_, _, node)| in_array(inspection, node)));
    findings
}
