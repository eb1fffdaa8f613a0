//! The profile as lines of a semantic file. What the data cannot settle is a question.

use serde_json::{Value, json};
use sqlmend_catalog::{ColumnId, TableId, TableKind, Type};
use sqlmend_sql::links::entity;
use sqlmend_sql::words;

use super::names::{column_says, is_identifier, is_time};
use super::{FlagKind, Profiler, codes_in_comment};

const MAX_DIMENSIONS_A_TABLE: usize = 8;
const MAX_METRICS_A_TABLE: usize = 3;
const MAX_NUMBERS_SEARCHED: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Grain,
    Relationship,
    Exclusion,
    Repeats,
    Versions,
    Snapshot,
    StaleCopy,
    Currency,
    StandIn,
    Labels,
    Dimension,
    Metric,
}

#[derive(Clone, Debug)]
pub struct Proposal {
    pub topic: Topic,
    /// The keys that lead to its value. A relationship is an item of the list there.
    pub path: Vec<String>,
    pub value: Value,
    /// What was seen. For one that is not settled, it ends with the question.
    pub evidence: String,
    pub is_settled: bool,
}

fn percent(share: f64) -> String {
    format!("{}%", (100.0 * share).floor())
}

impl Profiler<'_, '_> {
    fn name(&self, column: ColumnId) -> &str {
        &self.catalog().column(column).name
    }

    /// Whether the table's bare name would mean another table, or several.
    fn needs_its_schema(&self, table: TableId) -> bool {
        let name = &self.catalog().table(table).name;
        self.catalog().namesakes(name).len() > 1 && self.catalog().find(None, name) != Some(table)
    }

    fn words_for_rows_of(&self, id: TableId) -> Vec<String> {
        let table = self.catalog().table(id);
        let schema = if self.needs_its_schema(id) { words(&table.schema) } else { Vec::new() };
        [schema, entity(table)].concat()
    }

    fn unmistakable_sql(&self, column: ColumnId) -> String {
        let catalog = self.catalog();
        if !self.needs_its_schema(column.table) {
            return catalog.sql_column(column);
        }
        format!("{}.{}", catalog.sql_name(column.table), catalog.dialect.identifier(self.name(column)))
    }

    fn full_name(&self, column: ColumnId) -> String {
        format!("{}.{}", self.catalog().plain_name(column.table), self.name(column))
    }

    /// It starts as a question.
    fn of_table(&self, topic: Topic, table: TableId, keys: &[&str], value: Value, evidence: String) -> Proposal {
        let mut path = vec!["tables".to_owned(), self.catalog().plain_name(table)];
        path.extend(keys.iter().map(|key| (*key).to_owned()));
        Proposal { topic, path, value, evidence, is_settled: false }
    }

    fn row_proposals(&self, table: TableId) -> Vec<Proposal> {
        let mut proposals = Vec::new();
        let mut add = |topic: Topic, keys: &[&str], value: Value, evidence: String, is_settled: bool| {
            proposals.push(Proposal { is_settled, ..self.of_table(topic, table, keys, value, evidence) });
        };
        let has_declared_key = !self.catalog().table(table).primary_key.is_empty();
        if let Some(repeats) = self.repeats(table) {
            let key = self.name(repeats.key);
            add(Topic::Grain, &["grain"], json!(key), "It names each row, though some come twice.".into(), true);
            let evidence =
                format!("{} values of {key} are in several rows, which agree in all but their arrival.", repeats.count);
            add(Topic::Repeats, &["repeats"], json!(self.name(repeats.arrival)), evidence, true);
        } else if !has_declared_key && let Some(key) = self.grain(table) {
            let names: Vec<&str> = key.iter().map(|&column| self.name(column)).collect();
            add(Topic::Grain, &["grain"], json!(names), "No two rows agree on this.".into(), true);
        }
        if let Some(versions) = self.versions(table) {
            let evidence = match versions.includes_end {
                _ if versions.may_be_things => {
                    "These periods follow each other. Is each row a version of one thing, and not a thing of its own?"
                }
                false => "Each version of a thing ends as the next begins.",
                true => {
                    "Versions follow each other, but none ends as the next begins. Is the end the first moment that a version does not cover?"
                }
            };
            let columns = json!([self.name(versions.from), self.name(versions.to)]);
            let has_times =
                [versions.from, versions.to].iter().all(|&column| !self.catalog().column(column).ty.is_number());
            add(
                Topic::Versions,
                &["valid"],
                columns,
                evidence.into(),
                !versions.includes_end && !versions.may_be_things && has_times,
            );
        }
        if let Some(snapshot) = self.snapshot(table) {
            let is_settled = snapshot.is_called_so && self.catalog().column(snapshot.date).ty.is_dated();
            let question = if is_settled { "" } else { " Does each date hold a whole copy?" };
            let evidence = format!("The same things come back on {} dates.{question}", snapshot.dates);
            add(Topic::Snapshot, &["snapshot"], json!(self.name(snapshot.date)), evidence, is_settled);
        }
        if let Some(copy) = self.stale_copy(table) {
            let current = self.catalog().plain_name(copy.current);
            let evidence = format!("{current} has these columns and these keys too. Is this an old copy of it?");
            add(Topic::StaleCopy, &["replaced_by"], json!(current), evidence, false);
        }
        for flag in self.flags(table) {
            let Some(count) = self.flagged_rows(&flag) else { continue };
            if count == 0 && self.catalog().table(table).kind == TableKind::View {
                continue;
            }
            let name = format!("{} {}", flag.kind.word(), words(&self.catalog().table(table).name).join(" "));
            let mut rule = json!({"when": flag.marking(&self.sql(flag.column))});
            let mut evidence = format!(
                "{} marks {count} of the rows that were read. Should they be left out?",
                self.name(flag.column)
            );
            if self.guard.links().touching(table).any(|link| link.parent() == table) {
                rule["cascade"] = (flag.kind == FlagKind::Test).into();
                evidence += " With `cascade`, so are the rows that refer to them.";
            }
            add(Topic::Exclusion, &["exclude", &name], rule, evidence, false);
        }
        proposals
    }

    fn column_proposals(&self, table: TableId) -> Vec<Proposal> {
        let mut proposals = Vec::new();
        let currency = self.currency_column(table);
        let mut numbers_searched = 0;
        for id in self.columns(table) {
            let column = self.catalog().column(id);
            let of_column = |topic, key, value, evidence| {
                self.of_table(topic, table, &["columns", &column.name, key], value, evidence)
            };
            let codes = codes_in_comment(column.comment.as_deref().unwrap_or_default());
            if !codes.is_empty() {
                let labels = codes.iter().map(|(code, label)| ((*code).to_owned(), json!(label))).collect();
                let proposal = of_column(
                    Topic::Labels,
                    "labels",
                    Value::Object(labels),
                    "The column's comment lists these.".into(),
                );
                proposals.push(Proposal { is_settled: true, ..proposal });
            }
            if let Some(currency) = currency.filter(|_| self.is_amount(id))
                && let Some(count) = self.currency_count(currency).filter(|count| *count > 1)
            {
                let evidence = format!("{} has {count} values. Is this amount in that currency?", self.name(currency));
                proposals.push(of_column(Topic::Currency, "currency", json!(self.name(currency)), evidence));
            }
            numbers_searched += usize::from(column.ty.is_number() && !is_identifier(column));
            if numbers_searched <= MAX_NUMBERS_SEARCHED
                && let Some(stand_in) = self.stand_in(id)
            {
                let evidence = format!(
                    "{} is its only value below zero, in {} rows. Does it mean no value?",
                    stand_in.value, stand_in.rows
                );
                proposals.push(of_column(Topic::StandIn, "missing", json!([stand_in.value]), evidence));
            }
        }
        proposals
    }

    /// The house rules that one table may need, with its grain.
    pub fn table_proposals(&self, table: TableId) -> Vec<Proposal> {
        [self.row_proposals(table), self.column_proposals(table)].concat()
    }

    fn relationship_proposals(&self, table: TableId) -> Vec<Proposal> {
        let relationship = |child: ColumnId, parent: String, evidence: String, is_settled: bool| Proposal {
            topic: Topic::Relationship,
            path: vec!["relationships".into()],
            value: json!({"from": self.full_name(child), "to": parent}),
            evidence,
            is_settled,
        };
        let mut proposals = Vec::new();
        for child in self.columns(table) {
            let mut found = Vec::new();
            for (parent, link) in self.guard.links().parents(child).filter(|(_, link)| !link.declared) {
                if self.stale_copy(parent.table).is_none() {
                    found.extend(self.confirmed_share(link).map(|share| (parent, share)));
                }
            }
            // A view of a table holds its keys too.
            let is_stored = |parent: ColumnId| self.catalog().table(parent.table).kind != TableKind::View;
            if found.iter().any(|(parent, _)| is_stored(*parent)) {
                found.retain(|(parent, _)| is_stored(*parent));
            }
            for &(parent, share) in &found {
                let question = if found.len() > 1 { " So does another table. Which is meant?" } else { "" };
                let evidence =
                    format!("The names match, and the key holds {} of the values.{question}", percent(share));
                proposals.push(relationship(child, self.full_name(parent), evidence, found.len() == 1));
            }
            if self.is_loose_reference(child) {
                let evidence = format!("No table's name fits {}. What does it refer to?", self.name(child));
                proposals.push(relationship(child, "TABLE.KEY".into(), evidence, false));
            }
        }
        proposals
    }

    fn dimension_proposals(&self, table: TableId, taken: &mut Vec<String>) -> Vec<Proposal> {
        let flags = self.flags(table);
        let is_category = |&id: &ColumnId| {
            let column = self.catalog().column(id);
            let has_labels = !codes_in_comment(column.comment.as_deref().unwrap_or_default()).is_empty();
            let is_word = column.ty == Type::Text && !is_identifier(column) && !is_time(column);
            (is_word || has_labels) && flags.iter().all(|flag| flag.column != id)
        };
        let mut proposals = Vec::new();
        for column in self.columns(table).filter(is_category).take(MAX_DIMENSIONS_A_TABLE) {
            let Some(count) = self.category_count(column) else { continue };
            // "Status" alone would mean one table's in every question.
            let mut name = self.words_for_rows_of(table);
            name.extend(words(self.name(column)).into_iter().filter(|word| !name.contains(word)).collect::<Vec<_>>());
            let name = name.join(" ");
            if !taken.contains(&name) {
                taken.push(name.clone());
                proposals.push(Proposal {
                    topic: Topic::Dimension,
                    path: vec!["dimensions".into(), name],
                    value: json!({"sql": self.unmistakable_sql(column)}),
                    evidence: format!("It has {count} values, each in many rows."),
                    is_settled: true,
                });
            }
        }
        proposals
    }

    /// A plain count is settled only where nothing hints that some rows should not count.
    fn metric_proposals(&self, table: TableId, own: &[Proposal], taken: &mut Vec<String>) -> Vec<Proposal> {
        let catalog = self.catalog();
        let thing = self.words_for_rows_of(table).join(" ");
        let has_status =
            self.columns(table).any(|id| column_says(catalog.column(id), "status state stat active 状态 zhuangtai zt"));
        let holds_each_once = own.iter().all(|proposal| matches!(proposal.topic, Topic::Grain | Topic::Labels));
        let has_own_key = self.grain(table).is_some_and(|key| key.len() == 1);
        // A metric on a snapshot takes one date, which would be wrong for what each date adds.
        let snapshot = self.snapshot(table);
        let is_flow = |id: ColumnId| snapshot.as_ref().is_some_and(|snapshot| !self.is_level(snapshot, id));
        let mut candidates = Vec::new();
        if has_own_key {
            let is_settled = holds_each_once && !has_status;
            let evidence = if is_settled {
                "Each has one row, and no column marks any as void."
            } else {
                "Which of its rows count?"
            };
            candidates.push((format!("{thing} count"), "COUNT(*)".to_owned(), evidence, is_settled));
        }
        for amount in self
            .columns(table)
            .filter(|&id| self.is_money(id) && !column_says(catalog.column(id), "price 价") && !is_flow(id))
        {
            let name = format!("{thing} {}", words(self.name(amount)).join(" "));
            candidates.push((
                name,
                format!("SUM({})", self.sql(amount)),
                "It is named like an amount. Which rows count, and in what unit?",
                false,
            ));
        }
        let mut proposals = Vec::new();
        for (name, sql, evidence, is_settled) in candidates.into_iter().take(MAX_METRICS_A_TABLE) {
            if !taken.contains(&name) {
                taken.push(name.clone());
                let value = json!({"table": catalog.plain_name(table), "sql": sql});
                proposals.push(Proposal {
                    topic: Topic::Metric,
                    path: vec!["metrics".into(), name],
                    value,
                    evidence: evidence.into(),
                    is_settled,
                });
            }
        }
        proposals
    }

    /// For every table that the policy allows.
    pub fn proposals(&self) -> Vec<Proposal> {
        let mut proposals = Vec::new();
        let mut taken_names = Vec::new();
        for (table, _) in self.guard.access().tables(self.catalog()) {
            let mut own = self.table_proposals(table);
            if own.iter().any(|proposal| proposal.topic == Topic::StaleCopy) {
                own.retain(|proposal| proposal.topic == Topic::StaleCopy);
            } else {
                proposals.extend(self.relationship_proposals(table));
                proposals.extend(self.dimension_proposals(table, &mut taken_names));
                proposals.extend(self.metric_proposals(table, &own, &mut taken_names));
            }
            proposals.extend(own);
        }
        proposals
    }
}
