//! What the business says of each table's rows, with the names looked up.

use sqlmend_catalog::{Catalog, ColumnId, TableId};
use sqlmend_sql::node::{Arithmetic, Node, Op};
use sqlmend_sql::stems;

use super::Semantics;
use super::file::{ColumnEntry, EntityKind, SemanticError, SemanticFile, TableEntry, Texts};
use super::parsing::{Division, Parser};
use crate::expression::Expression;

/// A price that is multiplied by one of these is still in its own currency.
const QUANTITY_WORDS: [&str; 8] = ["quantity", "unit", "count", "seat", "night", "hour", "数量", "件数"];

/// Rows that are left out, unless a request includes them.
#[derive(Clone, Debug)]
pub struct Exclusion {
    pub name: String,
    pub synonyms: Vec<String>,
    pub cascades: bool,
    pub(crate) when: Expression,
    pub(crate) line: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Entity {
    pub name: String,
    pub column: Option<ColumnId>,
    /// Other tables can look a row up by it.
    pub identifies: bool,
}

#[derive(Clone, Debug, Default)]
pub struct TableRules {
    pub exclusions: Vec<Exclusion>,
    /// The key that can arrive twice, and the column whose latest value picks its row.
    pub repeats: Option<(Vec<ColumnId>, ColumnId)>,
    /// When each version begins and ends.
    pub valid: Option<[ColumnId; 2]>,
    pub replaced_by: Option<TableId>,
    /// Each amount, with the column that gives its currency.
    pub currencies: Vec<(ColumnId, ColumnId)>,
    /// Each column, with a stored value that means NULL.
    pub missing: Vec<(ColumnId, String)>,
    pub(crate) entities: Vec<Entity>,
    pub(crate) partitions: Vec<(String, ColumnId)>,
}

impl Exclusion {
    pub fn columns(&self) -> Vec<ColumnId> {
        self.when.columns().collect()
    }

    /// Whether it is `column IS NOT NULL`.
    pub(crate) fn tests_presence(&self) -> bool {
        self.when.spelt(|_| String::new()).trim().eq_ignore_ascii_case("IS NOT NULL")
    }

    /// The column, if the rule is nothing but a flag.
    pub fn flag(&self) -> Option<ColumnId> {
        self.when.as_column()
    }
}

impl Semantics {
    pub fn rules_of(&self, table: TableId) -> Option<&TableRules> {
        self.tables.get(&table)
    }

    pub fn labels_of(&self, column: ColumnId, code: &str) -> Vec<&str> {
        let own = self.labels.iter().filter(|(known, stored, _)| *known == column && stored == code);
        own.map(|(_, _, label)| label.as_str()).collect()
    }

    pub fn has_house_rules(&self) -> bool {
        !self.tables.is_empty()
    }

    pub(crate) fn validity_of(&self, table: TableId) -> Option<[ColumnId; 2]> {
        self.rules_of(table)?.valid
    }

    pub fn currency_of(&self, amount: ColumnId) -> Option<ColumnId> {
        let currencies = &self.rules_of(amount.table)?.currencies;
        currencies.iter().find(|(known, _)| *known == amount).map(|(_, currency)| *currency)
    }

    pub fn missing_values_of(&self, column: ColumnId) -> Vec<&str> {
        let all = self.rules_of(column.table).into_iter().flat_map(|rules| &rules.missing);
        all.filter(|(known, _)| *known == column).map(|(_, value)| value.as_str()).collect()
    }

    pub(crate) fn exclusions(&self) -> impl Iterator<Item = &Exclusion> {
        self.tables.values().flat_map(|rules| &rules.exclusions)
    }
}

/// The currency column of an amount that this aggregate takes without converting it.
pub fn adds_unconverted(
    currency_of: &dyn Fn(ColumnId) -> Option<ColumnId>,
    catalog: &Catalog,
    aggregate: &Node,
    column_at: &dyn Fn(&Node) -> Option<ColumnId>,
) -> Option<ColumnId> {
    let argument = aggregate.arguments().first()?;
    let is_value = |node: &Node| !matches!(node.op, Op::Compare(_) | Op::IsNull { .. } | Op::Between { .. });
    let mut amounts = argument.walk_while(is_value).filter_map(column_at);
    let currency = amounts.find_map(currency_of)?;
    let is_rate = |node: &Node| match column_at(node) {
        Some(column) => {
            let last_word = stems(&catalog.column(column).name).pop().unwrap_or_default();
            let is_quantity = QUANTITY_WORDS.contains(&last_word.as_str()) && column.table == currency.table;
            currency_of(column).is_none() && !is_quantity
        }
        None => node.subquery().is_some() || node.reference().is_some(),
    };
    let converts = |node: &Node| match node.op {
        Op::Arithmetic(Arithmetic::Multiply | Arithmetic::Divide) => node.walk().any(is_rate),
        _ => column_at(node) == Some(currency),
    };
    if aggregate.calls(&["count"]) || aggregate.walk().any(converts) { None } else { Some(currency) }
}

impl SemanticFile {
    fn add_column_rules(
        &self,
        catalog: &Catalog,
        column: ColumnId,
        entry: &ColumnEntry,
        rules: &mut TableRules,
    ) -> Result<(), SemanticError> {
        if let Some(currency) = &entry.currency {
            rules.currencies.push((column, self.column(catalog, Some(column.table), &currency.value, currency.line)?));
        }
        for value in entry.missing.iter().flatten().filter(|value| !value.is_null()) {
            rules.missing.push((column, value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
        }
        Ok(())
    }

    /// All but the exclusions, whose SQL may name other tables.
    pub(super) fn table_rules(
        &self,
        catalog: &Catalog,
        table: TableId,
        entry: &TableEntry,
    ) -> Result<TableRules, SemanticError> {
        let home = Some(table);
        let mut rules = TableRules::default();
        if let Some(by) = &entry.repeats {
            let key = self.columns(catalog, home, entry.grain.as_ref())?;
            if key.is_empty() {
                return Err(self.fault(by.line, "`repeats` needs `grain`, the key that can arrive twice"));
            }
            rules.repeats = Some((key, self.column(catalog, home, &by.value, by.line)?));
        }
        if let Some(valid) = &entry.valid {
            let [from, to] = self.columns(catalog, home, Some(valid))?[..] else {
                return Err(self.fault(valid.line, "`valid` takes two columns, such as [valid_from, valid_to]"));
            };
            rules.valid = Some([self.time(catalog, from, valid.line)?, self.time(catalog, to, valid.line)?]);
        }
        if let Some(newer) = &entry.replaced_by {
            rules.replaced_by = Some(self.table(catalog, &newer.value, newer.line)?);
        }
        for (name, entity) in entry.entities.iter().flatten() {
            let column = entity.column.as_ref().map(|column| self.column(catalog, home, &column.value, column.line));
            let identifies = entity.kind != EntityKind::Foreign;
            rules.entities.push(Entity { name: name.value.to_lowercase(), column: column.transpose()?, identifies });
        }
        for (name, column) in entry.partitions.iter().flatten() {
            rules.partitions.push((name.clone(), self.column(catalog, home, &column.value, column.line)?));
        }
        for (name, column_entry) in entry.columns.iter().flatten() {
            if let Some(column_entry) = column_entry {
                let column = self.column(catalog, home, &name.value, name.line)?;
                self.add_column_rules(catalog, column, column_entry, &mut rules)?;
            }
        }
        Ok(rules)
    }
}

impl Parser<'_> {
    pub fn exclusions(&self, table: TableId, entry: &TableEntry) -> Result<Vec<Exclusion>, SemanticError> {
        let mut exclusions = Vec::new();
        for (name, rule) in entry.exclude.iter().flatten() {
            exclusions.push(Exclusion {
                name: name.value.clone(),
                synonyms: Texts::of(&rule.synonyms),
                cascades: rule.cascade,
                when: self.parse(&rule.when.value, Some(table), rule.when.line, Division::AsWritten)?.expression,
                line: name.line,
            });
        }
        exclusions.sort_by_key(|exclusion| exclusion.line);
        Ok(exclusions)
    }
}
