//! Reads a piece of the file's SQL through the guard, and finds the columns and metrics that it names.

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::{Arithmetic, Binding, Node, Op, Reference};
use sqlmend_sql::syntax::Tokens;
use sqlmend_sql::{Admitted, Audience, Guard, Rejection, Span};

use super::Semantics;
use super::file::{SemanticError, SemanticFile};
use crate::expression::{Expression, Piece};

/// Stands for `{name}` while the guard reads the text. A number follows it.
const STAND_IN: &str = "sqlmend_name_";

/// Which divisions are made safe.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Division {
    AsWritten,
    /// A total that is 0 gives NULL where it divides.
    ByTotals,
    /// Every quotient keeps its fraction, and is NULL where the divisor is 0.
    Exact,
}

pub(super) struct Parser<'a> {
    pub file: &'a SemanticFile,
    pub guard: &'a Guard,
    pub semantics: &'a Semantics,
}

pub(super) struct Parsed {
    pub expression: Expression,
    query: Admitted,
    /// What each reference turned out to be.
    found: Vec<(Span, Piece)>,
}

/// The text with a stand-in for each `{name}`, and those names.
pub(super) fn without_braces(sql: &str) -> (String, Vec<String>) {
    let mut text = String::new();
    let mut names = Vec::new();
    let mut characters = sql.chars();
    let mut is_quoted = false;
    while let Some(character) = characters.next() {
        if character == '{' && !is_quoted {
            text += &format!("{STAND_IN}{}", names.len());
            let name: String = characters.by_ref().take_while(|&next| next != '}').collect();
            names.push(name.trim().to_owned());
        } else {
            is_quoted ^= character == '\'';
            text.push(character);
        }
    }
    (text, names)
}

/// A comment would swallow whatever the text is put before.
fn on_one_line(tokens: &Tokens) -> String {
    let mut line = String::new();
    for index in 0..tokens.len() {
        if index > 0 && tokens.span(index - 1).end < tokens.span(index).start {
            line.push(' ');
        }
        line += tokens.text(index);
    }
    line
}

fn passes_nulls_on(node: &Node) -> bool {
    match &node.op {
        Op::IsNull { negated } => *negated,
        Op::Not => node.walk().all(|part| !matches!(part.op, Op::IsNull { .. })),
        Op::Call(_) => node.calls(&["nullif", "lower", "upper", "trim", "abs", "round"]),
        Op::Case { .. } | Op::Other | Op::Subquery(_) | Op::Exists(_) | Op::InQuery { .. } => false,
        _ => true,
    }
}

fn constants(top: &Node) -> Vec<String> {
    let mut constants = Vec::new();
    for node in top.walk_while(|node| !node.is_literal()) {
        constants.extend(node.text().map(str::to_owned));
        constants.extend(node.number().map(|number| number.to_string()));
    }
    constants
}

impl Parsed {
    pub fn node(&self) -> &Node {
        &self.query.tree.select(SelectId(0)).items[0].node
    }

    pub fn piece_at(&self, node: &Node) -> Option<&Piece> {
        self.found.iter().find(|(span, _)| *span == node.span).map(|(_, piece)| piece)
    }

    pub fn column_at(&self, node: &Node) -> Option<ColumnId> {
        if let Piece::Column(column) = self.piece_at(node)? { Some(*column) } else { None }
    }
}

impl Parser<'_> {
    /// A bare name that the entry's own table lacks: in a table that the SQL names, or else in the only one that has it.
    fn elsewhere(
        &self,
        home: TableId,
        name: &str,
        named: &[TableId],
        line: u64,
    ) -> Result<Option<ColumnId>, SemanticError> {
        let catalog = self.guard.catalog();
        for tables in [named.to_vec(), self.semantics.tables_above(catalog, home)] {
            let in_table = |&table: &TableId| Some(ColumnId { table, position: catalog.table(table).position(name)? });
            match tables.iter().filter_map(in_table).collect::<Vec<_>>()[..] {
                [] => {}
                [only] => return Ok(Some(only)),
                [one, other, ..] => {
                    let cause =
                        format!("`{name}` may be {} or {}; write one", catalog.label(one), catalog.label(other));
                    return Err(self.file.fault(line, cause));
                }
            }
        }
        Ok(None)
    }

    fn qualifying_table(
        &self,
        reference: &Reference,
        home: Option<TableId>,
        line: u64,
    ) -> Result<Option<TableId>, SemanticError> {
        let catalog = self.guard.catalog();
        let parts: Vec<&str> = reference.qualifier.iter().map(|part| part.text.as_str()).collect();
        // Of several tables with one name, the entry means the one that its keys lead to.
        if let ([name], Some(home)) = (&parts[..], home)
            && catalog.namesakes(name).len() > 1
            && let Some(table) = self
                .semantics
                .tables_above(catalog, home)
                .into_iter()
                .find(|table| catalog.namesakes(name).contains(table))
        {
            return Ok(Some(table));
        }
        let name = parts.join(".");
        // An alias of the entry's own may have any name.
        if reference.binding != Binding::Missing {
            return Ok(self.file.table(catalog, &name, line).ok());
        }
        if super::annotate::tables_named(catalog, &name).is_empty() {
            return Ok(None);
        }
        self.file.table(catalog, &name, line).map(Some)
    }

    fn look_up(
        &self,
        query: &Admitted,
        home: Option<TableId>,
        names: &[String],
        line: u64,
    ) -> Result<Vec<(Span, Piece)>, SemanticError> {
        let catalog = self.guard.catalog();
        let tree = &query.tree;
        let references: Vec<(&Node, &Reference)> =
            tree.nodes().filter_map(|node| Some((node, node.reference()?))).collect();
        let mut named = Vec::new();
        for (_, reference) in &references {
            named.extend(self.qualifying_table(reference, home, line)?);
        }
        named.sort();
        named.dedup();
        let mut found = Vec::new();
        for (node, reference) in references {
            let name = &reference.name.text;
            let number = name.strip_prefix(STAND_IN).and_then(|number| number.parse::<usize>().ok());
            if let Some(name) = number.and_then(|number| names.get(number)) {
                found.push((node.span, Piece::Name(name.clone())));
                continue;
            }
            let column = match (&reference.binding, home) {
                (Binding::Slot(slot), _) if tree.source(slot.source).select == SelectId(0) => tree.stored(*slot),
                (Binding::Missing, Some(home)) if reference.qualifier.is_empty() => {
                    self.elsewhere(home, name, &named, line)?
                }
                (Binding::Missing, _) => match self.qualifying_table(reference, home, line)? {
                    Some(table) => Some(self.file.column(catalog, Some(table), name, line)?),
                    None => None,
                },
                _ => None,
            };
            found.extend(column.map(|column| (node.span, Piece::Column(column))));
        }
        Ok(found)
    }

    fn division_edits(&self, top: &Node, division: Division) -> Vec<(Span, Piece)> {
        let mut edits = Vec::new();
        let mut insert = |at: usize, text: String| edits.push((Span::new(at, at), Piece::Text(text)));
        for node in top.walk().filter(|node| node.op == Op::Arithmetic(Arithmetic::Divide)) {
            let [dividend, divisor] = &node.children[..] else { continue };
            let is_exact = division == Division::Exact;
            if is_exact {
                insert(dividend.span.start, format!("{} * ", self.guard.dialect().facts().exact_one));
            }
            let is_safe = divisor.bare().calls(&["nullif"]) || divisor.number().is_some_and(|number| number != 0.0);
            if !is_safe && (is_exact || (division == Division::ByTotals && divisor.has_aggregate())) {
                insert(divisor.span.start, "NULLIF(".into());
                insert(divisor.span.end, ", 0)".into());
            }
        }
        edits
    }

    /// Turns `customers.address.city` into `(customers.address).city`, so that the column is found whatever the query reads.
    fn with_columns_set_apart(&self, text: String) -> String {
        let catalog = self.guard.catalog();
        if !catalog.dialect.facts().has_dotted_values {
            return text;
        }
        let tokens = Tokens::new(&text, catalog.dialect);
        let mut edits = Vec::new();
        for at in (0..tokens.len()).filter(|&at| tokens.is(at + 1, ".") && tokens.is(at + 3, ".")) {
            let start = if tokens.follows(at, ".") { at.saturating_sub(2) } else { at };
            let has_column = |&id: &TableId| {
                let table = catalog.table(id);
                let is_in_schema = start == at || table.schema.eq_ignore_ascii_case(&tokens.value(start));
                is_in_schema && table.position(&tokens.value(at + 2)).is_some()
            };
            if !tokens.follows(start, ".") && catalog.namesakes(&tokens.value(at)).iter().any(has_column) {
                edits.push(sqlmend_sql::Edit::insert(tokens.span(start).start, "("));
                edits.push(sqlmend_sql::Edit::insert(tokens.span(at + 2).end, ")"));
            }
        }
        sqlmend_sql::text::apply(&text, &edits)
    }

    /// A name that cannot be found stays as it is, so that the engine says what is wrong with it.
    pub fn parse(
        &self,
        sql: &str,
        home: Option<TableId>,
        line: u64,
        division: Division,
    ) -> Result<Parsed, SemanticError> {
        let (text, names) = without_braces(sql);
        let text = self.with_columns_set_apart(on_one_line(&Tokens::new(&text, self.guard.dialect())));
        let from = home.map(|home| format!(" FROM {}", self.guard.catalog().sql_name(home))).unwrap_or_default();
        let whole = format!("SELECT {text}{from}");
        let query =
            self.guard.admit(&whole).map_err(|(Rejection::Syntax(finding) | Rejection::Refused(finding))| {
                self.file.fault(line, format!("{}, in {sql}", finding.message.render(Audience::Trusted)))
            })?;
        let span = Span::new("SELECT ".len(), whole.len() - from.len());
        let is_one_expression = query.tree.main() == Some(SelectId(0)) && {
            let select = query.tree.select(SelectId(0));
            select.spans.items == span && select.items.len() == 1 && select.items[0].alias.is_none()
        };
        if !is_one_expression {
            return Err(self.file.fault(line, format!("`{sql}` is not one expression; leave out any alias or clause")));
        }
        let found = self.look_up(&query, home, &names, line)?;
        let top = &query.tree.select(SelectId(0)).items[0].node;
        let mut edits = self.division_edits(top, division);
        edits.extend(found.iter().cloned());
        edits.sort_by_key(|(span, _)| *span);
        let mut pieces = Vec::new();
        let mut copied = span.start;
        for (place, piece) in edits {
            if copied < place.start {
                pieces.push(Piece::Text(whole[copied..place.start].to_owned()));
            }
            pieces.push(piece);
            copied = place.end;
        }
        if copied < span.end {
            pieces.push(Piece::Text(whole[copied..span.end].to_owned()));
        }
        let mut expression = Expression {
            pieces,
            ty: top.ty,
            is_strict: top.walk().all(passes_nulls_on),
            is_closed: matches!(
                top.op,
                Op::Column(_) | Op::Call(_) | Op::Parentheses | Op::Case { .. } | Op::Cast { .. }
            ),
            is_conjunct: !matches!(top.op, Op::Or | Op::Pipes | Op::Other),
            constants: constants(top),
        };
        if let Some(column) = expression.as_column() {
            expression.ty = self.guard.catalog().column(column).ty;
        }
        Ok(Parsed { expression, query, found })
    }

    pub fn conditions(
        &self,
        all: &[String],
        home: Option<TableId>,
        line: u64,
    ) -> Result<Vec<Expression>, SemanticError> {
        all.iter().map(|sql| Ok(self.parse(sql, home, line, Division::AsWritten)?.expression)).collect()
    }
}
