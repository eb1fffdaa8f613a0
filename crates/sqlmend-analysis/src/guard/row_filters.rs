//! Row filters, checked against the catalog and bound to one caller's attributes.

use std::collections::{BTreeMap, HashMap};

use sqlmend_catalog::{Access, Catalog, PolicyError, TableId, Type};

use super::{read, refusal, rewrite};
use crate::node::{Binding, Node, Op};
use crate::syntax::{Kind, Tokens, Unreadable};
use crate::tree::{Origin, Tree};
use crate::{Edit, Finding, Span, text, typing};

/// For each filtered table its condition, or why this caller cannot read the table.
#[derive(Debug)]
pub(super) struct RowFilters(HashMap<TableId, Result<String, String>>);

/// Writes each attribute as a string literal. Also names the first that is missing; NULL stands in for it.
fn bind(condition: &str, catalog: &Catalog, attributes: &BTreeMap<String, String>) -> (String, Option<String>) {
    let tokens = Tokens::new(condition, catalog.dialect);
    let (mut edits, mut missing) = (Vec::new(), None);
    for at in (0..tokens.len()).filter(|&at| tokens.kind(at) == Some(Kind::Attribute)) {
        let name = &tokens.text(at)[1..];
        let value = attributes.get(name).filter(|value| !value.contains('\0'));
        if value.is_none() {
            missing.get_or_insert_with(|| format!("needs the attribute `{name}`; pass it with --attr {name}=VALUE"));
        }
        edits.push(Edit::replace(tokens.span(at), value.map_or("NULL".into(), |value| catalog.dialect.string(value))));
    }
    (text::apply(condition, &edits), missing)
}

/// The MySQL family would read the attribute `1 OR 1=1` as the number 1, and show that tenant's rows.
fn misread_number(tree: &Tree, attributes: &BTreeMap<String, String>) -> Option<String> {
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
        Some(format!("compares the attribute `{name}` with a number, but its value is not one"))
    })
}

fn compile(
    catalog: &Catalog,
    table: TableId,
    conditions: &[String],
    attributes: &BTreeMap<String, String>,
) -> Result<Result<String, String>, String> {
    // The line break ends a comment that the condition may finish with.
    let joined = conditions.iter().map(|condition| format!("({condition}\n)")).collect::<Vec<_>>().join(" AND ");
    let (condition, missing) = bind(&joined, catalog, attributes);
    let head = format!("SELECT 1 FROM {} WHERE ", catalog.qualified_sql_name(table));
    let sql = format!("{head}{condition}");
    let (tree, _) = read(&Tokens::new(&sql, catalog.dialect), catalog).map_err(|why| match why {
        Unreadable::Syntax(message, _) | Unreadable::Forbidden(message, _) | Unreadable::TooLarge(message) => message,
    })?;
    let unbound = |node: &&Node| {
        node.reference().is_some_and(|reference| matches!(reference.binding, Binding::Missing | Binding::Ambiguous(_)))
    };
    let unknown_table = tree.sources.iter().find(|source| source.origin == Origin::Missing).map(|source| source.span);
    if let Some(span) = unknown_table.or_else(|| tree.nodes().find(unbound).map(|node| node.span)) {
        return Err(format!("{} is not one known table or column", span.of(&sql)));
    }
    // Tables are given their schema, so that a caller's CTE of the same name cannot take their place.
    let qualified = tree
        .sources
        .iter()
        .filter_map(|source| Some(Edit::replace(source.path_span()?, catalog.qualified_sql_name(source.table()?))));
    let mut edits: Vec<Edit> = qualified.filter(|edit| edit.span.start >= head.len()).collect();
    edits.extend(rewrite::double_quotes(&tree, &sql, catalog.dialect));
    if catalog.dialect.needs_typed_literals() {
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
        let filtered = catalog.tables().filter(|(id, _)| !access.row_filters(*id).is_empty());
        let compiled = filtered.map(|(id, table)| {
            let about = |problem: String| format!("the row filter of {} {problem}", table.name);
            match compile(catalog, id, access.row_filters(id), attributes) {
                Ok(condition) => Ok((id, condition.map_err(about))),
                Err(cause) => Err(PolicyError(about(format!("cannot be used: {cause}")))),
            }
        });
        compiled.collect::<Result<_, _>>().map(Self)
    }

    pub fn condition(&self, table: TableId, reference: Span) -> Result<Option<&str>, Box<Finding>> {
        let condition = self.0.get(&table).map(Result::as_deref).transpose();
        condition.map_err(|why| refusal("row-filter", why, reference).into())
    }
}
