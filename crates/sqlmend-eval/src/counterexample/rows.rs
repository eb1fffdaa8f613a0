//! Small random tables that respect a schema's keys, with the values on which queries go wrong.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use jiff::ToSpan;
use sqlmend_catalog::{ColumnId, TableId, Type, Value};
use sqlmend_sql::{Admitted, Guard};

const MONTH_EDGES: [&str; 5] = ["2023-12-31", "2024-01-01", "2024-01-31", "2024-02-01", "2024-02-29"];

/// The rows of each of a world's tables, in its order.
pub(super) type Data = Vec<Vec<Vec<Value>>>;

/// The tables that two queries read, and those that these refer to.
pub(super) struct World<'a> {
    guard: &'a Guard,
    /// Parents first.
    pub tables: Vec<TableId>,
    pub used: BTreeSet<ColumnId>,
    /// The values that the queries compare each column with, and their neighbours.
    telling: HashMap<ColumnId, Vec<Value>>,
}

fn with_neighbours(value: Value, ty: Type) -> Vec<Value> {
    let day = value.as_text().and_then(|text| text.get(..10)?.parse::<jiff::civil::Date>().ok());
    let number = value.as_f64().or_else(|| if ty.is_number() { value.as_text()?.parse().ok() } else { None });
    match (day, number, value) {
        (Some(day), _, value) if ty == Type::Timestamp => {
            let moments = [(-1, "23:59:59"), (0, "00:00:00"), (0, "12:30:00"), (1, "00:00:00")];
            let moments =
                moments.map(|(days, time)| Value::Text(format!("{} {time}", day.saturating_add(days.days()))));
            moments.into_iter().chain(value.as_text().is_some_and(|text| text.len() > 10).then_some(value)).collect()
        }
        (Some(day), _, value) => [-1, 1]
            .map(|days| Value::Text(day.saturating_add(days.days()).to_string()))
            .into_iter()
            .chain([value.clone(), value])
            .collect(),
        (_, Some(number), _) if number.fract() == 0.0 && number.abs() < 1e15 => {
            [-1, 0, 0, 1].map(|step| Value::Integer(number as i64 + step)).into()
        }
        (_, Some(number), _) if ty == Type::Integer => {
            vec![Value::Integer(number.floor() as i64), Value::Integer(number.ceil() as i64)]
        }
        (_, Some(number), _) => [-0.5, 0.0, 0.5].map(|step| Value::Float(number + step)).into(),
        (.., Value::Text(text)) if text.contains('%') => {
            vec![Value::Text(text.replace('%', "")), Value::Text(text.replace('%', "x"))]
        }
        (.., value) => vec![value.clone(), value],
    }
}

impl<'a> World<'a> {
    pub fn new(guard: &'a Guard, queries: &[Admitted]) -> Self {
        let mut world = Self {
            guard,
            tables: Vec::new(),
            used: queries.iter().flat_map(Admitted::columns).collect(),
            telling: HashMap::new(),
        };
        for (table, _) in queries.iter().flat_map(Admitted::tables) {
            world.add(table, &mut Vec::new());
        }
        for (column, value) in queries.iter().flat_map(Admitted::compared_literals) {
            // A child can hold a value only if its parent does.
            let parents = guard.links().parents(column).filter(|(_, link)| link.declared).map(|(parent, _)| parent);
            for column in [column].into_iter().chain(parents) {
                world
                    .telling
                    .entry(column)
                    .or_default()
                    .extend(with_neighbours(value.clone(), guard.catalog().column(column).ty));
            }
        }
        world
    }

    fn add(&mut self, table: TableId, open: &mut Vec<TableId>) {
        if !self.tables.contains(&table) && !open.contains(&table) {
            open.push(table);
            let keys = self.guard.catalog().table(table).foreign_keys.iter();
            keys.filter(|key| self.guard.access().allows_table(key.parent)).for_each(|key| self.add(key.parent, open));
            self.tables.push(table);
        }
    }

    fn value(&self, id: ColumnId, is_key: bool, random: &mut Rng) -> Value {
        let column = self.guard.catalog().column(id);
        // Few different values make duplicates and ties; a key needs more.
        let number = random.i64(1..=if is_key { 9 } else { 3 });
        match (self.telling.get(&id).filter(|_| random.u8(..4) > 0), column.ty) {
            _ if column.nullable && !is_key && self.used.contains(&id) && random.u8(..7) == 0 => Value::Null,
            (Some(telling), _) => telling[random.usize(..telling.len())].clone(),
            _ if !column.enum_values.is_empty() => {
                Value::Text(column.enum_values[random.usize(..column.enum_values.len())].clone())
            }
            (_, Type::Boolean) => Value::Integer(number % 2),
            (_, ty) if ty.is_number() && !is_key && random.u8(..6) == 0 => Value::Integer(1 - number),
            (_, Type::Float | Type::Decimal) if !is_key && random.bool() => Value::Float(number as f64 + 0.5),
            (_, Type::Date) => Value::Text(MONTH_EDGES[random.usize(..MONTH_EDGES.len())].into()),
            (_, Type::Timestamp) => Value::Text(format!(
                "{} {}",
                MONTH_EDGES[random.usize(..MONTH_EDGES.len())],
                ["00:00:00", "23:59:59"][random.usize(..2)]
            )),
            (_, Type::Text) => Value::Text(char::from(b'a' + number as u8 - 1).into()),
            _ => Value::Integer(number),
        }
    }

    /// Whether a row's keys are unique among the others, and lead to rows that exist.
    fn fits(&self, data: &Data, index: usize, row: &[Value]) -> bool {
        let table = self.guard.catalog().table(self.tables[index]);
        let is_null = |key: &[usize]| key.iter().any(|&position| row[position].is_null());
        let holders = |rows: &[Vec<Value>], own: &[usize], theirs: &[usize]| {
            rows.iter().filter(|other| own.iter().zip(theirs).all(|(&a, &b)| row[a] == other[b])).count()
        };
        let is_unique = |key: &Vec<usize>| key.is_empty() || is_null(key) || holders(&data[index], key, key) <= 1;
        let has_parent = |key: &sqlmend_catalog::ForeignKey| {
            let parent = self.tables.iter().position(|&table| table == key.parent);
            is_null(&key.columns)
                || parent.is_none_or(|parent| holders(&data[parent], &key.columns, &key.parent_columns) > 0)
        };
        table.unique_keys.iter().chain([&table.primary_key]).all(is_unique) && table.foreign_keys.iter().all(has_parent)
    }

    /// Sets to NULL each optional reference whose parent is gone.
    pub fn orphan(&self, data: &mut Data) {
        for (index, &id) in self.tables.iter().enumerate() {
            let table = self.guard.catalog().table(id);
            for key in table
                .foreign_keys
                .iter()
                .filter(|key| key.columns.iter().all(|&position| table.columns[position].nullable))
            {
                let Some(parents) =
                    self.tables.iter().position(|&table| table == key.parent).map(|parent| data[parent].clone())
                else {
                    continue;
                };
                let is_lost = |row: &&mut Vec<Value>| {
                    !parents.iter().any(|parent| {
                        key.columns.iter().zip(&key.parent_columns).all(|(&own, &theirs)| row[own] == parent[theirs])
                    })
                };
                data[index]
                    .iter_mut()
                    .filter(is_lost)
                    .for_each(|row| key.columns.iter().for_each(|&position| row[position] = Value::Null));
            }
        }
    }

    pub fn is_valid(&self, data: &Data) -> bool {
        data.iter().enumerate().all(|(index, rows)| rows.iter().all(|row| self.fits(data, index, row)))
    }

    pub fn generate(&self, most_rows: usize, random: &mut Rng) -> Data {
        let catalog = self.guard.catalog();
        let mut data = vec![Vec::new(); self.tables.len()];
        for (index, &id) in self.tables.iter().enumerate() {
            let table = catalog.table(id);
            let is_key = |position: usize| table.primary_key.contains(&position) || table.is_unique_on(&[position]);
            for _ in 0..if random.u8(..12) == 0 { 0 } else { random.usize(1..=most_rows) } {
                let mut row: Vec<Value> = (0..table.columns.len())
                    .map(|position| self.value(ColumnId { table: id, position }, is_key(position), random))
                    .collect();
                for link in self.guard.links().touching(id).filter(|link| link.child() == id) {
                    let Some(parents) =
                        self.tables.iter().position(|&table| table == link.parent()).map(|parent| &data[parent])
                    else {
                        continue;
                    };
                    let parent: Option<&Vec<Value>> = random.choice(parents);
                    for (child, key) in &link.pairs {
                        let may_be_null =
                            catalog.column(*child).nullable && (parent.is_none() || row[child.position].is_null());
                        row[child.position] = if may_be_null {
                            Value::Null
                        } else {
                            parent.map_or(&row[child.position], |parent| &parent[key.position]).clone()
                        };
                    }
                }
                data[index].push(row.clone());
                if !self.fits(&data, index, &row) {
                    data[index].pop();
                }
            }
        }
        data
    }
}
