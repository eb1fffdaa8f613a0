//! The entries of a FROM clause, and how they are joined.

use crate::sentence;
use sqlmend_catalog::{ColumnId, Dialect, Type};
use sqlparser::ast::{self, JoinConstraint, JoinOperator, JsonTableColumn, TableAlias, TableFactor, TableWithJoins};

use super::{Resolved, Resolver};
use crate::Span;
use crate::ids::{QueryId, SelectId, Slot, SourceId};
use crate::node::{Binding, Comparison, Name, Node, Op, Reference};
use crate::syntax::Unreadable;
use crate::tree::{Clause, Field, Join, JoinKind, Origin, Select, Source};

const FILE_ENDINGS: [&str; 11] =
    ["csv", "tsv", "parquet", "json", "jsonl", "ndjson", "xlsx", "gz", "zst", "db", "duckdb"];

fn named(name: &str, ty: Type) -> Field {
    Field { name: Some(name.to_owned()), ty, ..Field::default() }
}

fn json_table_fields(columns: &[JsonTableColumn]) -> Vec<Field> {
    let fields = |column: &JsonTableColumn| match column {
        JsonTableColumn::Named(column) => {
            vec![named(&column.name.value, Type::from_declared(&column.r#type.to_string()))]
        }
        JsonTableColumn::ForOrdinality(name) => vec![named(&name.value, Type::Integer)],
        JsonTableColumn::Nested(nested) => json_table_fields(&nested.columns),
    };
    columns.iter().flat_map(fields).collect()
}

/// The columns of the table functions that we know. `label` names the only column of a scalar one.
fn function_fields(function: &str, label: &str, dialect: Dialect) -> Option<Vec<Field>> {
    let function = function.trim_end_matches("_text").replace("jsonb", "json");
    let (_, names) = dialect.facts().table_functions.iter().find(|(name, _)| *name == function)?;
    if names.is_empty() {
        return Some(vec![named(label, Type::Unknown)]);
    }
    Some(names.split(' ').map(|name| named(name, Type::Unknown)).collect())
}

impl Resolver<'_> {
    pub(super) fn from(&mut self, select: SelectId, from: &[TableWithJoins]) -> Resolved<()> {
        let mut conditions = Vec::new();
        for (index, entry) in from.iter().enumerate() {
            let kind = if index == 0 { JoinKind::First } else { JoinKind::Comma };
            self.joined(select, entry, kind, &mut conditions)?;
        }
        // Bound once all sources are known, as SQLite does. Stricter engines report a premature name themselves.
        for (source, condition) in conditions {
            let mut node = self.expression(condition)?;
            self.prefer_earlier_sources(&mut node, source);
            match &mut self.tree.sources[source.0].join {
                Join { on: on @ None, .. } => *on = Some(node),
                Join { using, .. } => using.push(node),
            }
        }
        Ok(())
    }

    /// Outside SQLite an ON clause cannot see later tables, so their columns make no name ambiguous.
    fn prefer_earlier_sources(&self, node: &mut Node, joined: SourceId) {
        if let Op::Column(reference) = &mut node.op
            && let Binding::Ambiguous(slots) = &reference.binding
            && let [slot] = slots.iter().filter(|slot| slot.source <= joined).collect::<Vec<_>>()[..]
            && self.catalog.dialect.facts().comma_binds_looser_than_join
        {
            node.ty = self.tree.field(*slot).ty;
            reference.binding = Binding::Slot(*slot);
        }
        node.children.iter_mut().for_each(|child| self.prefer_earlier_sources(child, joined));
    }

    fn joined<'q>(
        &mut self,
        select: SelectId,
        entry: &'q TableWithJoins,
        kind: JoinKind,
        conditions: &mut Vec<(SourceId, &'q ast::Expr)>,
    ) -> Resolved<()> {
        let first = if self.catalog.dialect.facts().comma_binds_looser_than_join {
            self.tree.select(select).sources.len()
        } else {
            0
        };
        self.factor(select, &entry.relation, kind, conditions)?;
        for join in &entry.joins {
            let (kind, constraint) = match &join.join_operator {
                JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::StraightJoin(on) => {
                    (JoinKind::Inner, on)
                }
                JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (JoinKind::Left, on),
                JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (JoinKind::Right, on),
                JoinOperator::FullOuter(on) => (JoinKind::Full, on),
                JoinOperator::CrossJoin(on) => (JoinKind::Cross, on),
                _ => return Err(self.unsupported(sentence!("this kind of join"))),
            };
            let split = self.tree.select(select).sources.len();
            self.factor(select, &join.relation, kind, conditions)?;
            let sources = self.tree.select(select).sources.clone();
            let left = &sources[first..split];
            let right = &sources[split..];
            let Some(&last) = right.last() else { continue };
            let shared = match constraint {
                JoinConstraint::On(condition) => {
                    conditions.push((last, condition));
                    continue;
                }
                JoinConstraint::None => continue,
                JoinConstraint::Using(names) => {
                    names.iter().map(|name| self.path(name)).collect::<Resolved<Vec<_>>>()?.concat()
                }
                JoinConstraint::Natural => self.common_names(left, right),
                _ => return Err(self.unsupported(sentence!("this join condition"))),
            };
            let using: Vec<Node> = shared.into_iter().map(|name| self.merge(left, right, name)).collect();
            let join = &mut self.tree.sources[last.0].join;
            join.using.extend(using);
            join.natural |= matches!(constraint, JoinConstraint::Natural);
        }
        Ok(())
    }

    fn common_names(&self, left: &[SourceId], right: &[SourceId]) -> Vec<Name> {
        let sources = right.iter().map(|&source| self.tree.source(source));
        let names = sources
            .flat_map(|source| source.fields.iter().filter_map(|field| Some((field.name.as_ref()?, source.span))));
        let shared = names.filter(|(name, _)| !self.slots_named(left, name, false).is_empty());
        shared.map(|(name, span)| Name { text: name.clone(), quote: Some('`'), span }).collect()
    }

    /// The equality that one name of USING stands for. The right column is from then on reached only by its table.
    fn merge(&mut self, left: &[SourceId], right: &[SourceId], name: Name) -> Node {
        let side = |sources: &[SourceId]| {
            let slot = self.slots_named(sources, &self.fold(&name), false).first().copied();
            let open = sources.iter().any(|&source| self.tree.source(source).open);
            let binding = slot.map_or(if open { Binding::Opaque } else { Binding::Missing }, Binding::Slot);
            let op = Op::Column(Reference { qualifier: Vec::new(), name: name.clone(), binding });
            Node {
                op,
                children: Vec::new(),
                span: name.span,
                ty: slot.map_or(Type::Unknown, |slot| self.tree.field(slot).ty),
            }
        };
        let children = vec![side(left), side(right)];
        if let Some(Slot { source, position }) = children[1].slot() {
            self.tree.sources[source.0].fields[position].merged = true;
        }
        Node { op: Op::Compare(Comparison::Equal), children, span: name.span, ty: Type::Boolean }
    }

    fn factor<'q>(
        &mut self,
        select: SelectId,
        factor: &'q TableFactor,
        kind: JoinKind,
        conditions: &mut Vec<(SourceId, &'q ast::Expr)>,
    ) -> Resolved<()> {
        self.seen.relations += 1;
        let builtin = |resolver: &Self, name: &str, arguments: &[Node]| {
            let before = arguments.first().map_or(0, |first| resolver.tokens.at(first.span.start).saturating_sub(2));
            vec![Name { text: name.to_owned(), quote: None, span: resolver.tokens.span(before) }]
        };
        let (mut source, alias, arguments) = match factor {
            TableFactor::Table { name, alias, args: None, sample, .. } => {
                self.refuse_file(name)?;
                (self.relation(select, self.path(name)?), alias, self.children(sample)?)
            }
            TableFactor::Table {
                name,
                alias,
                args: Some(ast::TableFunctionArgs { args, .. }),
                with_ordinality,
                ..
            }
            | TableFactor::Function { name, alias, args, with_ordinality, .. } => {
                (self.function(select, self.path(name)?, alias, *with_ordinality), alias, self.children(args)?)
            }
            TableFactor::UNNEST { alias, array_exprs, with_ordinality, .. } => {
                let arguments = self.children(array_exprs)?;
                (self.function(select, builtin(self, "unnest", &arguments), alias, *with_ordinality), alias, arguments)
            }
            TableFactor::JsonTable { json_expr, columns, alias, .. } => {
                let arguments = vec![self.expression(json_expr)?];
                let source = self.function(select, builtin(self, "json_table", &arguments), alias, false);
                (Source { fields: json_table_fields(columns), open: false, ..source }, alias, arguments)
            }
            TableFactor::Derived { lateral, subquery, alias, .. } => {
                let lateral = *lateral || self.catalog.dialect.facts().subqueries_are_always_lateral;
                (self.derived(select, subquery, lateral)?, alias, Vec::new())
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                let first = self.tree.select(select).sources.len();
                self.joined(select, table_with_joins, kind, conditions)?;
                for source in &self.tree.selects[select.0].sources[first..] {
                    self.tree.sources[source.0].join.nested = true;
                }
                return Ok(());
            }
            _ => return Err(self.unsupported(sentence!("this entry of FROM"))),
        };
        if let Some(alias) = alias {
            self.rename(&mut source, alias);
        }
        source.join.kind = kind;
        self.tree.selects[select.0].others.extend(arguments);
        self.add_source(source);
        Ok(())
    }

    /// A name that no table has, and that the engine would take for a file's.
    fn refuse_file(&self, name: &ast::ObjectName) -> Resolved<()> {
        if !self.catalog.dialect.facts().reads_files_as_tables {
            return Ok(());
        }
        let parts: Vec<Name> = name.0.iter().filter_map(|part| Some(self.name(part.as_ident()?))).collect();
        let Some(last) = parts.last() else { return Ok(()) };
        let has_ending = parts.len() > 1 && FILE_ENDINGS.contains(&last.text.to_lowercase().as_str());
        let is_cte = self.tree.ctes.iter().any(|cte| cte.name.text == last.text);
        let is_unknown = self.catalog.namesakes(&last.text).is_empty() && !is_cte;
        if is_unknown && (has_ending || last.text.contains(['.', '/'])) {
            let message =
                sentence!("{} would be read from outside the database; query its tables instead", name.to_string());
            return Err(Unreadable::Forbidden(message, last.span));
        }
        Ok(())
    }

    fn add_source(&mut self, source: Source) {
        self.tree.selects[source.select.0].sources.push(SourceId(self.tree.sources.len()));
        self.tree.sources.push(source);
    }

    fn source(&self, select: SelectId, origin: Origin, path: Vec<Name>) -> Source {
        Source {
            select,
            origin,
            label: path.last().map(|name| self.fold(name)),
            span: path.iter().map(|name| name.span).reduce(Span::to).unwrap_or_default(),
            path,
            alias: None,
            fields: Vec::new(),
            open: true,
            renames_columns: false,
            is_partition: false,
            join: Join::default(),
        }
    }

    fn reading(&self, query: QueryId, source: Source) -> Source {
        let query = &self.tree.queries[query.0];
        Source { fields: query.outputs.clone(), open: query.open, ..source }
    }

    fn relation(&self, select: SelectId, path: Vec<Name>) -> Source {
        let folded: Vec<String> = path.iter().map(|name| self.fold(name)).collect();
        let same_cte = |a: &str, b: &str| {
            self.catalog.same_table_name(a, b)
                || (self.catalog.dialect.facts().cte_names_ignore_case && a.eq_ignore_ascii_case(b))
        };
        let has_catalogs = self.catalog.dialect.facts().has_catalogs;
        let table = match &folded[..] {
            [name] => {
                let mut ctes = self.visible_ctes.iter().rev();
                if let Some(&index) = ctes.find(|&&index| same_cte(&self.fold(&self.tree.ctes[index].name), name)) {
                    return self.reading(self.tree.ctes[index].query, self.source(select, Origin::Cte(index), path));
                }
                if self.catalog.dialect.facts().has_dual && path[0].quote.is_none() && name.eq_ignore_ascii_case("dual")
                {
                    return Source { open: false, ..self.source(select, Origin::Function, path) };
                }
                self.catalog.find(None, name)
            }
            [.., schema, _] if has_catalogs && schema.contains('.') => None,
            [database, name]
                if self.catalog.dialect.facts().names_database_for_schema && self.catalog.is_database(database) =>
            {
                self.catalog.find(Some(database), name).or_else(|| self.catalog.find(None, name))
            }
            [schema, name] => self.catalog.find(Some(schema), name),
            [catalog, schema, name] if has_catalogs => self.catalog.find(Some(&format!("{catalog}.{schema}")), name),
            [database, schema, name] if self.catalog.is_database(database) => self.catalog.find(Some(schema), name),
            _ => None,
        };
        let partitioned = match &folded[..] {
            _ if table.is_some() => None,
            [name] => self.catalog.find_partitioned(None, name),
            [schema, name] => self.catalog.find_partitioned(Some(schema), name),
            _ => None,
        };
        let Some(table) = table.or(partitioned) else { return self.source(select, Origin::Missing, path) };
        let columns = self.catalog.table(table).columns.iter().enumerate();
        let fields = columns.map(|(position, column)| Field {
            base: Some(ColumnId { table, position }),
            ..named(&column.name, column.ty)
        });
        let source = self.source(select, Origin::Table(table), path);
        Source { fields: fields.collect(), open: false, is_partition: partitioned.is_some(), ..source }
    }

    fn function(&self, select: SelectId, path: Vec<Name>, alias: &Option<TableAlias>, ordinality: bool) -> Source {
        let mut source = self.source(select, Origin::Function, path);
        let function = source.label.clone().unwrap_or_default().to_ascii_lowercase();
        let label = alias.as_ref().map_or(function.clone(), |alias| self.fold(&self.name(&alias.name)));
        let known = function_fields(&function, &label, self.catalog.dialect);
        // There an alias may stand for the column too.
        source.open = known.is_none() || self.catalog.dialect.facts().has_dotted_values;
        source.fields = known.unwrap_or_else(|| vec![named(&label, Type::Unknown)]);
        source.fields.extend(ordinality.then(|| named("ordinality", Type::Integer)));
        source.span = source.span.to(self.tokens.span(self.tokens.group_end(self.tokens.at(source.span.end))));
        source
    }

    fn derived(&mut self, select: SelectId, subquery: &ast::Query, lateral: bool) -> Resolved<Source> {
        // Without LATERAL it cannot see its neighbours, though it still sees the enclosing queries.
        let hidden = if lateral { None } else { self.frames.pop() };
        let query = self.query(subquery)?;
        self.frames.extend(hidden);
        let correlated = self.tree.queries[query.0].arms.iter().any(|&arm| self.tree.select(arm).correlated);
        self.tree.selects[select.0].correlated |= correlated && !lateral;
        let span = self.parentheses_around(subquery).unwrap_or_default();
        Ok(Source { span, ..self.reading(query, self.source(select, Origin::Subquery(query), Vec::new())) })
    }

    fn rename(&self, source: &mut Source, alias: &TableAlias) {
        let mut name = self.name(&alias.name);
        if name.span.end == 0 {
            name.span = self.tokens.span(self.tokens.at(source.span.end) + usize::from(alias.explicit));
        }
        source.span = source.span.to(name.span);
        if !alias.columns.is_empty() {
            source.span = source.span.to(self.tokens.span(self.tokens.group_end(self.tokens.at(name.span.end))));
            source.renames_columns = true;
        }
        if source.table().is_none() {
            source.fields.resize(source.fields.len().max(alias.columns.len()), Field::default());
        }
        for (field, column) in source.fields.iter_mut().zip(&alias.columns) {
            field.name = Some(self.fold(&self.name(&column.name)));
        }
        source.label = Some(self.fold(&name));
        source.alias = Some(name);
    }

    /// SQLite's `x IN name` reads a table with no FROM, so it is given the SELECT that it stands for.
    pub(super) fn table_as_query(&mut self, name: &ast::ObjectName) -> Resolved<QueryId> {
        let query = self.new_query();
        let select = self.new_select(Select::default());
        self.enter(Clause::Items);
        self.add_source(self.relation(select, self.path(name)?));
        let star = self.star(None, sqlparser::tokenizer::Span::empty())?;
        self.tree.selects[select.0].items.push(crate::tree::Item { node: star, alias: None, star_changes: None });
        self.frames.pop();
        self.add_select(query, select, true).map(|()| query)
    }
}
