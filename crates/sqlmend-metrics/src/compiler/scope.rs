//! One FROM clause, which joins each table that an expression needs, as it is spelt.

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::{Sentence, nearest, sentence};

use super::setting::Step;
use super::writer::Writer;
use crate::Grain;
use crate::expression::{Expression, Piece};
use crate::semantic::{Hop, Located, NoField, NoPath, Path};

const FIELDS_LISTED: usize = 20;

pub(super) struct Scope {
    pub home: TableId,
    /// What messages call its rows.
    pub subject: String,
    /// The keys to follow where paths tie.
    pub via: Vec<ColumnId>,
    /// The time of each measured row.
    pub time: Option<Located>,
    /// Whether values that mean NULL become NULL.
    pub reads_missing_as_null: bool,
    /// The tables are read as they are stored, and no key is checked.
    pub is_for_show: bool,
    pub has_bare_columns: bool,
    /// The first table, then each join.
    pub from: Vec<String>,
    aliases: Vec<(Path, String)>,
}

fn hidden(scope: &Scope) -> Sentence {
    sentence!("the policy does not allow all that `{}` would have to read for this request", scope.subject)
}

impl Scope {
    pub fn new(home: TableId, subject: &str) -> Self {
        Self {
            home,
            subject: subject.to_owned(),
            via: Vec::new(),
            time: None,
            reads_missing_as_null: true,
            is_for_show: false,
            has_bare_columns: false,
            from: Vec::new(),
            aliases: Vec::new(),
        }
    }

    fn table_at(&self, path: &[Hop]) -> TableId {
        path.last().map_or(self.home, Hop::enters)
    }
}

impl Writer<'_> {
    fn no_path(&self, scope: &Scope, what: &str, table: TableId, why: &NoPath) -> Sentence {
        let table = &self.catalog.table(table).name;
        let subject = &scope.subject;
        match why {
            NoPath::Several([one, other]) => sentence!(
                "two equally short ways lead from `{}` to `{}`; in the semantic file, give the dimension or the metric `via: {}` or `via: {}`",
                subject,
                what,
                self.catalog.label(*one),
                self.catalog.label(*other)
            ),
            NoPath::OneToMany => sentence!(
                "`{}` cannot be split or filtered by `{}`: one of its rows may have several rows of {}, and would count for each. {}",
                subject,
                what,
                table,
                self.what_works(scope.home)
            ),
            NoPath::Unrelated => {
                sentence!(
                    "no key leads from `{}` to `{}`, which is in {}. {}",
                    subject,
                    what,
                    table,
                    self.what_works(scope.home)
                )
            }
        }
    }

    fn reachable_names(&self, home: TableId) -> Vec<String> {
        let access = self.setting.guard.access();
        let mut names = self.semantics.field_names(home);
        names.retain(|name| {
            self.semantics.locate(self.catalog, home, name, &[]).is_ok_and(|field| field.is_visible(access))
        });
        names
    }

    fn what_works(&self, home: TableId) -> Sentence {
        let names = self.reachable_names(home);
        let table = self.catalog.plain_name(home);
        if names.is_empty() {
            return sentence!("It takes a column of {}, or of a table that it refers to, as table.column", table);
        }
        let more = if names.len() > FIELDS_LISTED { ", …" } else { "" };
        sentence!("It takes {}{}, or a column of {}", names[..names.len().min(FIELDS_LISTED)].join(", "), more, table)
    }

    pub fn locate(&self, scope: &Scope, name: &str) -> Step<Located> {
        let located = self.semantics.locate(self.catalog, scope.home, name, &scope.via);
        self.located(scope, name, located)
    }

    pub fn located(&self, scope: &Scope, name: &str, outcome: Result<Located, NoField>) -> Step<Located> {
        let access = self.setting.guard.access();
        let cause = match outcome {
            Ok(located) if located.is_visible(access) => return Ok(located),
            Err(NoField::Unreached(table, why)) if access.allows_table(table) => self.no_path(scope, name, table, &why),
            Err(NoField::Several([one, other])) if !access.restricts_anything() => {
                sentence!("`{}` may be {} or {}; write one", name, one, other)
            }
            // What the policy hides does not exist for this caller.
            _ => {
                let mut names = self.reachable_names(scope.home);
                if names.is_empty() || name.contains('.') {
                    for table in self.semantics.tables_above(self.catalog, scope.home) {
                        names.extend(access.columns(self.catalog, table).map(|column| self.catalog.label(column)));
                    }
                }
                let near = nearest(name, names.iter().map(|name| (name.clone(), name)));
                let near =
                    near.first().map(|near| sentence!("; the nearest is `{}`", near)).unwrap_or(Sentence::verbatim(""));
                sentence!("`{}` has no field `{}`{}. {}", scope.subject, name, near, self.what_works(scope.home))
            }
        };
        Err(cause.into())
    }

    /// The path from the measured rows to a table, by way of `anchor`.
    pub fn path_to(&self, scope: &Scope, anchor: &[Hop], table: TableId) -> Step<Path> {
        match self.semantics.path_preferring(self.catalog, scope.table_at(anchor), table, &scope.via) {
            Ok(rest) => Ok([anchor, &rest].concat()),
            Err(why) => Err(self.no_path(scope, &self.catalog.table(table).name, table, &why).into()),
        }
    }

    fn table_entry(&mut self, scope: &Scope, table: TableId, alias: &str) -> Step<String> {
        let access = self.setting.guard.access();
        let repeats = self.semantics.rules_of(table).and_then(|rules| rules.repeats.as_ref());
        let may_pick_latest =
            repeats.is_none_or(|(key, by)| key.iter().chain([by]).all(|&column| access.allows_column(column)));
        if !access.allows_table(table) || !may_pick_latest {
            return Err(hidden(scope).into());
        }
        let own_name = &self.catalog.table(table).name;
        if repeats.is_some() && !scope.is_for_show {
            if !self.latest_rows.contains_key(&table) {
                let name = self.table_name(&format!("latest {own_name}"));
                self.latest_rows.insert(table, (name, Default::default()));
            }
            return Ok(format!("{} AS {alias}", self.latest_rows[&table].0));
        }
        let name = self.catalog.sql_name(table);
        Ok(if self.dialect.identifier(own_name) == alias { name } else { format!("{name} AS {alias}") })
    }

    fn stored(&mut self, scope: &Scope, alias: &str, column: ColumnId) -> Step<String> {
        if !self.setting.guard.access().allows_column(column) {
            return Err(hidden(scope).into());
        }
        if let Some((_, read)) = self.latest_rows.get_mut(&column.table) {
            read.insert(column.position);
        }
        let name = self.bare_name(column);
        Ok(if scope.has_bare_columns { name } else { format!("{alias}.{name}") })
    }

    /// Keeps the version that held at the measured row's time. With no such time, the one that holds as today ends.
    fn version_conditions(&mut self, scope: &mut Scope, alias: &str, valid: [ColumnId; 2]) -> Step<Vec<String>> {
        let from = self.stored(scope, alias, valid[0])?;
        let to = self.stored(scope, alias, valid[1])?;
        let [from_column, to_column] = valid.map(|column| Expression::of_column(self.catalog, column));
        // While the time itself is looked up, there is none.
        let Some(time) = scope.time.take() else {
            let tomorrow = self.dates.bound(self.setting.today.tomorrow().unwrap_or(self.setting.today));
            return Ok(vec![
                format!("({from} IS NULL OR {} < {tomorrow})", self.dates.comparable(&from_column, &from)),
                format!("({to} IS NULL OR {} >= {tomorrow})", self.dates.comparable(&to_column, &to)),
            ]);
        };
        let moment = self.field(scope, &time)?;
        let moment = if time.grain.is_some() && !self.dialect.facts().stores_dates_as_text {
            moment
        } else {
            self.dates.moment(&time.dimension.expression, &moment)
        };
        scope.time = Some(time);
        Ok(vec![
            format!("({from} IS NULL OR {} <= {moment})", self.dates.moment(&from_column, &from)),
            format!("({to} IS NULL OR {moment} < {})", self.dates.moment(&to_column, &to)),
        ])
    }

    /// Joins along the path, and gives the name of the table at its end.
    pub fn alias(&mut self, scope: &mut Scope, path: &[Hop]) -> Step<String> {
        if let Some((_, alias)) = scope.aliases.iter().find(|(known, _)| known == path) {
            return Ok(alias.clone());
        }
        let table = scope.table_at(path);
        let own_name = &self.catalog.table(table).name;
        let mut alias = self.dialect.identifier(own_name).into_owned();
        let Some((hop, before)) = path.split_last() else {
            let entry = self.table_entry(scope, table, &alias)?;
            scope.from.push(entry);
            scope.aliases.push((Vec::new(), alias.clone()));
            return Ok(alias);
        };
        let leaving = self.alias(scope, before)?;
        if scope.aliases.iter().any(|(_, known)| known.eq_ignore_ascii_case(&alias)) {
            let key = hop.pairs[0].0;
            let is_second_key = scope.aliases.iter().any(|(known, _)| {
                known.len() == path.len() && known.starts_with(before) && scope.table_at(known) == table
            });
            let role = if is_second_key { &self.catalog.column(key).name } else { &self.catalog.table(key.table).name };
            alias = self.table_name(&format!("{own_name} of {role}"));
        }
        scope.aliases.push((path.to_vec(), alias.clone()));
        let entry = self.table_entry(scope, table, &alias)?;
        let mut conditions = Vec::new();
        for &(own, theirs) in &hop.pairs {
            conditions.push(format!(
                "{} = {}",
                self.stored(scope, &alias, theirs)?,
                self.stored(scope, &leaving, own)?
            ));
        }
        if let Some(valid) = self.semantics.validity_of(table) {
            conditions.extend(self.version_conditions(scope, &alias, valid)?);
        }
        if !scope.is_for_show {
            self.require_one_match(hop)?;
        }
        let separator = if conditions.len() > 2 && !scope.is_for_show { "\n  AND " } else { " AND " };
        scope.from.push(format!("LEFT JOIN {entry} ON {}", conditions.join(separator)));
        Ok(alias)
    }

    /// `constants` are those of its expression. One that names a missing value is about such rows, and sees them.
    pub fn column(
        &mut self,
        scope: &mut Scope,
        anchor: &[Hop],
        column: ColumnId,
        constants: &[String],
    ) -> Step<String> {
        let path = self.path_to(scope, anchor, column.table)?;
        let alias = self.alias(scope, &path)?;
        let mut sql = self.stored(scope, &alias, column)?;
        let missing = self.semantics.missing_values_of(column);
        if scope.reads_missing_as_null
            && !missing.iter().any(|value| constants.iter().any(|constant| constant == value))
        {
            for value in missing {
                sql = format!("NULLIF({sql}, {})", self.stored_constant(self.catalog.column(column).ty, value));
            }
        }
        Ok(sql)
    }

    /// Spells an expression of the table at the end of `anchor`.
    pub fn spell(&mut self, scope: &mut Scope, anchor: &[Hop], expression: &Expression) -> Step<String> {
        self.alias(scope, anchor)?;
        let mut sql = String::new();
        for piece in &expression.pieces {
            match piece {
                Piece::Text(text) => sql += text,
                Piece::Column(column) => sql += &self.column(scope, anchor, *column, &expression.constants)?,
                Piece::Name(name) => sql += &self.named_value(scope, name)?,
            }
        }
        Ok(sql)
    }

    /// The test that the path led to a row, if the expression could have a value without one.
    pub fn match_test(&mut self, scope: &mut Scope, anchor: &[Hop], expression: &Expression) -> Step<Option<String>> {
        let Some(hop) = anchor.last() else { return Ok(None) };
        if expression.is_strict {
            return Ok(None);
        }
        let alias = self.alias(scope, anchor)?;
        Ok(Some(format!("{} IS NOT NULL", self.stored(scope, &alias, hop.pairs[0].1)?)))
    }

    /// A field's value, safe beside any operator.
    pub fn field(&mut self, scope: &mut Scope, located: &Located) -> Step<String> {
        let expression = &located.dimension.expression;
        let spelt = self.spell(scope, &located.path, expression)?;
        let value = match self.match_test(scope, &located.path, expression)? {
            Some(test) => format!("CASE WHEN {test} THEN {spelt} END"),
            None => expression.as_operand(spelt),
        };
        let Some(grain) = located.grain else { return Ok(value) };
        self.require_iso_days(located)?;
        Ok(self.dates.period(&self.dates.day(expression, &value), grain))
    }

    /// The first day of the period that a time falls in.
    pub fn period_of(&mut self, scope: &mut Scope, time: &Located, grain: Grain) -> Step<String> {
        self.field(scope, &Located { grain: Some(grain), ..time.clone() })
    }

    /// A time as it is compared with days. Where it can, it stays a bare column, so that an index serves.
    pub fn comparable_time(&mut self, scope: &mut Scope, time: &Located) -> Step<String> {
        if time.grain.is_some_and(|grain| grain > Grain::Day) {
            return self.field(scope, time);
        }
        self.require_iso_days(time)?;
        let sql = self.field(scope, &Located { grain: None, ..time.clone() })?;
        Ok(self.dates.comparable(&time.dimension.expression, &sql))
    }
}
