//! Row filters, checked against the catalog and bound to one caller's attributes.

use crate::Sentence;
use crate::sentence;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use sqlmend_catalog::{Access, Catalog, PolicyError, TableId, Type};

use super::inherited_filters::{self, Filter};
use super::{aliases, read, refusal, rewrite};
use crate::ids::SourceId;
use crate::node::{Binding, Node, Op};
use crate::syntax::{Kind, Tokens, Unreadable};
use crate::tree::{Origin, Tree};
use crate::{Edit, Span, Violation, text, typing};

#[derive(Debug)]
pub(super) struct RowFilters(HashMap<TableId, Filter>);

fn attribute_names(conditions: &[String], catalog: &Catalog) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for condition in conditions {
        let tokens = Tokens::new(condition, catalog.dialect);
        for at in (0..tokens.len()).filter(|&at| tokens.kind(at) == Some(Kind::Attribute)) {
            names.insert(tokens.text(at).to_owned());
        }
    }
    names
}

/// Writes each attribute as a string literal. Also names the first that is missing; NULL stands in for it.
fn bind(condition: &str, catalog: &Catalog, attributes: &BTreeMap<String, String>) -> (String, Option<Sentence>) {
    let tokens = Tokens::new(condition, catalog.dialect);
    let mut edits = Vec::new();
    let mut missing = None;
    for at in (0..tokens.len()).filter(|&at| tokens.kind(at) == Some(Kind::Attribute)) {
        let name = &tokens.text(at)[1..];
        let value = attributes.get(name).filter(|value| !value.contains('\0'));
        if value.is_none() {
            missing
                .get_or_insert_with(|| sentence!("needs the attribute `{}`; pass it with --attr {}=VALUE", name, name));
        }
        edits.push(Edit::replace(tokens.span(at), value.map_or("NULL".into(), |value| catalog.dialect.string(value))));
    }
    (text::apply(condition, &edits), missing)
}

/// The MySQL family would read the attribute `1 OR 1=1` as the number 1, and show that tenant's rows.
fn misread_number(tree: &Tree, attributes: &BTreeMap<String, String>) -> Option<Sentence> {
    let compares = |node: &&Node| matches!(node.op, Op::Compare(_) | Op::InList { .. } | Op::Between { .. });
    tree.nodes().filter(compares).find_map(|node| {
        let ty = node.children.iter().map(|operand| operand.ty).find(|ty| ty.is_number())?;
        let fits = |text: &str| {
            if ty == Type::Integer {
                text.parse::<i128>().is_ok()
            } else {
                text.parse::<f64>().is_ok_and(f64::is_finite)
            }
        };
        let misfit = node.children.iter().filter_map(Node::text).find(|text| !fits(text))?;
        let (name, _) = attributes.iter().find(|(_, value)| *value == misfit)?;
        Some(sentence!("compares the attribute `{}` with a number, but its value is not one", name))
    })
}

/// Leaves no name that the caller's query could give another meaning to, even after a migration.
fn qualify_every_name(tree: &Tree, catalog: &Catalog, owner: TableId) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut alias_of: HashMap<SourceId, String> = HashMap::new();
    for (id, source) in tree.all_sources().filter(|(_, source)| source.origin != Origin::Function) {
        let alias = if Some(source.select) == tree.main() {
            aliases::of_table(owner)
        } else {
            aliases::in_filter(owner, id.0, source.table())
        };
        if let (Some(span), Some(table)) = (source.path_span(), source.table()) {
            edits.push(Edit::replace(span, catalog.qualified_sql_name(table)));
        }
        match (&source.alias, source.path_span()) {
            (Some(written), _) => edits.push(Edit::replace(written.span, &alias)),
            (None, Some(span)) if tree.select(source.select).spans.from.is_some() => {
                edits.push(Edit::insert(span.end, format!(" AS {alias}")));
            }
            (None, _) => continue,
        }
        alias_of.insert(id, alias);
    }
    // USING takes a bare name, and only that name stands for the column of both sides.
    let mut merged_names = BTreeSet::new();
    for equality in tree.sources.iter().flat_map(|source| &source.join.using) {
        merged_names.extend(equality.slots().filter_map(|slot| tree.field(slot).name.clone()));
    }
    for node in tree.nodes() {
        match &node.op {
            Op::Star(Some(name), sources) => {
                let alias = sources.first().and_then(|source| alias_of.get(source));
                edits.extend(alias.map(|alias| Edit::replace(name.span, alias)));
            }
            Op::Column(reference) => match reference.binding {
                Binding::WholeRow(source) => {
                    edits.extend(alias_of.get(&source).map(|alias| Edit::replace(node.span, alias)));
                }
                Binding::Slot(slot) => {
                    let is_merged = tree.field(slot).name.as_ref().is_some_and(|name| merged_names.contains(name));
                    if let Some(alias) = alias_of.get(&slot.source)
                        && !(is_merged && reference.qualifier.is_empty())
                    {
                        let first_name = reference.qualifier.first().unwrap_or(&reference.name);
                        let qualifier = Span::new(first_name.span.start, reference.name.span.start);
                        edits.push(Edit::replace(qualifier, format!("{alias}.")));
                    }
                }
                _ => {}
            },
            _ => {}
        }
    }
    edits.sort_by_key(|edit| edit.span);
    edits.dedup();
    edits
}

fn compile(
    catalog: &Catalog,
    table: TableId,
    conditions: &[String],
    attributes: &BTreeMap<String, String>,
) -> Result<Result<String, Sentence>, String> {
    // The line break ends a comment that the condition may finish with.
    let joined = conditions.iter().map(|condition| format!("({condition}\n)")).collect::<Vec<_>>().join(" AND ");
    let (condition, missing) = bind(&joined, catalog, attributes);
    let head = format!("SELECT 1 FROM {} WHERE ", catalog.qualified_sql_name(table));
    let sql = format!("{head}{condition}");
    let (tree, _) = read(&Tokens::new(&sql, catalog.dialect), catalog).map_err(|why| match why {
        Unreadable::Syntax(message, _) | Unreadable::Forbidden(message, _) | Unreadable::TooLarge(message) => {
            message.english()
        }
    })?;
    let unbound = |node: &&Node| {
        node.reference().is_some_and(|reference| matches!(reference.binding, Binding::Missing | Binding::Ambiguous(_)))
    };
    let unknown_table = tree.sources.iter().find(|source| source.origin == Origin::Missing).map(|source| source.span);
    if let Some(span) = unknown_table.or_else(|| tree.nodes().find(unbound).map(|node| node.span)) {
        return Err(format!("{} is not one known table or column", span.of(&sql)));
    }
    let mut edits = qualify_every_name(&tree, catalog, table);
    edits.retain(|edit| edit.span.start >= head.len());
    edits.extend(rewrite::double_quotes(&tree, &sql, catalog.dialect));
    if catalog.dialect.facts().needs_typed_literals {
        edits.extend(typing::typed_texts(&tree, catalog));
    }
    edits.push(Edit::delete(Span::new(0, head.len())));
    Ok(missing.or_else(|| misread_number(&tree, attributes)).map_or_else(|| Ok(text::apply(&sql, &edits)), Err))
}

impl RowFilters {
    pub fn compile(
        catalog: &Catalog,
        access: &Access,
        attributes: &BTreeMap<String, String>,
    ) -> Result<Self, PolicyError> {
        let mut filters = HashMap::new();
        for &id in access.filtered_tables() {
            let about = |problem: Sentence| sentence!("the row filter of {} {}", catalog.sql_name(id), problem);
            let conditions = access.row_filters(id);
            let mut own = None;
            if !conditions.is_empty() {
                let compiled = compile(catalog, id, conditions, attributes);
                let condition =
                    compiled.map_err(|cause| PolicyError(about(sentence!("cannot be used: {}", cause)).english()))?;
                own = Some(Filter::own(id, condition.map_err(about), attribute_names(conditions, catalog)));
            }
            let filter = inherited_filters::with_parents(catalog, id, own, access.parent_keys(id), &filters);
            filters.insert(id, filter);
        }
        Ok(Self(filters))
    }

    /// It calls the table by the alias of its stand-in.
    pub fn condition(&self, table: TableId, reference: Span) -> Result<Option<&str>, Box<Violation>> {
        let condition = self.0.get(&table).map(|filter| filter.condition.as_deref()).transpose();
        condition.map_err(|why| refusal(crate::RuleId::ROW_FILTER, why.clone(), reference).into())
    }
}
