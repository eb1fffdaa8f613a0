//! The gate that every statement passes: one read-only query, within the policy.

mod aliases;
mod closed_tables;
mod denials;
mod expansion;
mod inherited_filters;
mod names;
mod pushdown;
mod read_only;
mod rewrite;
mod row_filters;
mod seasons;
mod stand_in;

use crate::sentence;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use sqlmend_catalog::{Access, Catalog, Dialect, EngineError, ErrorClass, Policy, PolicyError, TableId};

use self::row_filters::RowFilters;
use crate::links::Links;
use crate::resolve::resolve;
use crate::syntax::{self, Tokens, Unreadable};
use crate::tree::Tree;
use crate::{Edit, Severity, Span, Violation, text};

/// A catalog, a policy and one caller's attributes.
#[derive(Debug)]
pub struct Guard {
    catalog: Arc<Catalog>,
    access: Access,
    row_filters: RowFilters,
    links: OnceLock<Links>,
}

/// One read-only query. Only [`Guard::admit`] makes one, and connectors take nothing else.
#[derive(Clone, Debug)]
pub struct Admitted {
    sql: String,
    executable: String,
    edits: Vec<Edit>,
    unverified: Option<Violation>,
    notes: Vec<Violation>,
    pub tree: Tree,
}

/// An admitted query in which the guard also knows every name, so that it may be run as well as prepared.
#[derive(Clone, Copy, Debug)]
pub struct Runnable<'a>(&'a Admitted);

#[derive(Clone, Debug, PartialEq)]
pub enum Rejection {
    /// It could not be read. A repair may help.
    Syntax(Box<Violation>),
    /// It is not allowed. It is never repaired.
    Refused(Box<Violation>),
}

fn refusal(rule: crate::RuleId, message: impl Into<crate::Sentence>, span: Span) -> Violation {
    Violation::new(rule, Severity::Error, message).at(span)
}

impl From<Unreadable> for Rejection {
    fn from(why: Unreadable) -> Self {
        match why {
            Unreadable::Syntax(message, span) => Self::Syntax(refusal(crate::RuleId::SYNTAX, message, span).into()),
            Unreadable::Forbidden(message, span) => {
                Self::Refused(refusal(crate::RuleId::READ_ONLY, message, span).into())
            }
            Unreadable::TooLarge(message) => {
                Self::Refused(refusal(crate::RuleId::SIZE_LIMIT, message, Span::default()).into())
            }
        }
    }
}

/// Parses and resolves the only statement of a text.
fn read(tokens: &Tokens, catalog: &Catalog) -> Result<(Tree, Span), Unreadable> {
    let statements = tokens.statements();
    let Some(first) = statements.first() else {
        return Err(Unreadable::Syntax(sentence!("there is no query; give one SELECT statement"), Span::default()));
    };
    let tree = syntax::with_room_for(tokens, || {
        let query = syntax::parse_query(tokens, first.clone())?;
        read_only::check_tree(&query, tokens)?;
        read_only::check_tokens(tokens, first.clone())?;
        resolve(&query, tokens, catalog)
    })?;
    if let Some(second) = statements.get(1) {
        let message = sentence!("only one statement can run, but more text follows the semicolon");
        return Err(Unreadable::Syntax(message, tokens.span_between(second.start, second.end - 1)));
    }
    Ok((tree, tokens.span_between(first.start, first.end - 1)))
}

impl Guard {
    pub fn new(
        catalog: Arc<Catalog>,
        policy: &Policy,
        attributes: &BTreeMap<String, String>,
    ) -> Result<Self, PolicyError> {
        let may_inherit_by_name = policy.tables.is_some() && !policy.row_filters.is_empty();
        let suggested_keys = if may_inherit_by_name { crate::links::suggested_keys(&catalog) } else { Vec::new() };
        let access = policy.apply(&catalog, &suggested_keys)?;
        let row_filters = RowFilters::compile(&catalog, &access, attributes)?;
        Ok(Self { catalog, access, row_filters, links: OnceLock::new() })
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    pub fn access(&self) -> &Access {
        &self.access
    }

    pub fn dialect(&self) -> Dialect {
        self.catalog.dialect
    }

    /// The engine's estimate of a table's rows, unless it would count rows that the caller may not see.
    pub fn row_estimate(&self, table: TableId) -> Option<u64> {
        if self.access.filters_rows_of(table) { None } else { self.catalog.table(table).row_estimate }
    }

    pub fn links(&self) -> &Links {
        self.links.get_or_init(|| Links::of(&self.catalog, &self.access))
    }

    /// What an engine's error is really about: the MySQL family reports some typos as denials.
    pub fn true_class(&self, query: &Admitted, error: &EngineError) -> ErrorClass {
        let may_be_typo = error.class == ErrorClass::Permission && self.dialect().facts().reports_typos_as_denials;
        may_be_typo.then(|| denials::typo_behind(self, &query.tree, error)).flatten().unwrap_or(error.class)
    }

    pub fn admit(&self, sql: &str) -> Result<Admitted, Rejection> {
        if sql.len() > syntax::MAX_BYTES {
            let message = sentence!("the query is longer than {} bytes; shorten it", syntax::MAX_BYTES);
            return Err(Unreadable::TooLarge(message).into());
        }
        if let Some(at) = sql.find('\0') {
            return Err(Unreadable::Syntax(sentence!("the text holds a NUL character"), Span::new(at, at + 1)).into());
        }
        let tokens = Tokens::new(sql, self.dialect());
        let (tree, statement) = read(&tokens, &self.catalog).map_err(|why| read_only::worst_reading(&tokens, why))?;
        let refused = |finding: Box<Violation>| Rejection::Refused(finding);
        expansion::check(&tree, &tokens, self.dialect()).map_err(refused)?;
        let unverified = names::check(self, &tree).map_err(refused)?;
        let rewrite::Rewrite { mut edits, notes } = rewrite::enforce(self, &tree, &tokens).map_err(refused)?;
        edits.extend([Span::new(0, statement.start), Span::new(statement.end, sql.len())].map(Edit::delete));
        Ok(Admitted { sql: sql.to_owned(), executable: text::apply(sql, &edits), edits, unverified, notes, tree })
    }
}

impl Admitted {
    /// The query as it was given.
    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// What the engine is sent: the same query with the policy applied.
    pub fn executable(&self) -> &str {
        &self.executable
    }

    /// What the policy changed that the reader should know.
    pub fn notes(&self) -> &[Violation] {
        &self.notes
    }

    /// A query that names something unknown to the guard may be prepared, to get the engine's own error, but not run.
    /// If the engine accepts it after all, the finding is the refusal.
    pub fn runnable(&self) -> Result<Runnable<'_>, &Violation> {
        self.unverified.as_ref().map_or(Ok(Runnable(self)), Err)
    }

    /// Turns an engine's position in the executable text into one in the query as given. Both count characters from 1.
    pub fn position_in_sql(&self, position: usize) -> usize {
        let byte =
            self.executable.char_indices().nth(position.saturating_sub(1)).map_or(self.executable.len(), |(at, _)| at);
        let byte = self.sql.floor_char_boundary(text::offset_before(&self.edits, byte));
        self.sql[..byte].chars().count() + 1
    }

    /// The stored tables that it reads, each with the name that the query calls it by.
    pub fn tables(&self) -> impl Iterator<Item = (TableId, &str)> {
        self.tree.sources.iter().filter_map(|source| Some((source.table()?, source.label.as_deref()?)))
    }

    /// The table behind an alias that the guard wrote into the executable text, as a plan may show it.
    pub fn table_behind_alias(alias: &str, catalog: &Catalog) -> Option<TableId> {
        aliases::table_behind(alias).filter(|table| table.0 < catalog.tables().len())
    }

    /// The names of the tables that the catalog does not hold.
    pub fn unknown_tables(&self) -> impl Iterator<Item = &str> {
        let missing = self.tree.sources.iter().filter(|source| source.origin == crate::tree::Origin::Missing);
        missing.filter_map(|source| Some(source.path.last()?.text.as_str()))
    }

    /// The names of the columns that the catalog does not hold.
    pub fn unknown_columns(&self) -> impl Iterator<Item = &str> {
        let references = self.tree.nodes().filter_map(crate::node::Node::reference);
        references.filter(|found| found.binding == crate::node::Binding::Missing).map(|found| found.name.text.as_str())
    }

    /// The outermost LIMIT, if the query can stop there without reading all its rows first.
    pub fn early_limit(&self) -> Option<u64> {
        let main = self.tree.main()?;
        let select = self.tree.select(main);
        let windowed = self.tree.nodes_of(main).any(|(_, node)| node.call().is_some_and(|call| call.windowed));
        if select.order_by.is_empty() && !select.distinct && !windowed && !self.tree.is_aggregated(main) {
            select.limit
        } else {
            None
        }
    }

    /// Whether it lists rows up to a limit, which an index may let the engine reach without reading on.
    pub fn lists_first_rows(&self) -> bool {
        self.tree.main().is_some_and(|main| self.tree.select(main).limited && !self.tree.is_aggregated(main))
    }
}

impl<'a> Runnable<'a> {
    pub fn admitted(self) -> &'a Admitted {
        self.0
    }
}

impl Guard {
    /// SQL that sqlmend itself has put together, with its dates and decimals spelt as this engine needs them.
    pub fn with_typed_literals(&self, sql: String) -> String {
        let dialect = self.dialect();
        let Some(query) = dialect.facts().needs_typed_literals.then(|| self.admit(&sql).ok()).flatten() else {
            return sql;
        };
        text::apply(&sql, &crate::typing::typed_literals(&query.tree, dialect))
    }
}
