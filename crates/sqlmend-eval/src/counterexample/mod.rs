//! Two queries can agree on today's rows by luck. This looks for a small database on which they differ.

mod rows;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use sqlmend_catalog::{Catalog, ColumnId, Policy, Rows, Value, same_result};
use sqlmend_db::{Limits, Scratch};
use sqlmend_sql::{Admitted, Guard, Rejection};

use self::rows::{Data, World};

const DATABASES: usize = 300;
/// Each difference that is found is shrunk, and the smallest of this many is shown.
const DIFFERENCES: usize = 6;
const LIMITS: Limits = Limits { time: Duration::from_secs(1), rows: 10_000, bytes: 16 << 20 };
const SEARCH_TIME: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, Serialize)]
pub struct Sheet {
    pub name: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

/// A database from which no row can be removed without the difference going, and each query's result on it.
#[derive(Clone, Debug, Serialize)]
pub struct Counterexample {
    pub tables: Vec<Sheet>,
    pub results: [Sheet; 2],
}

struct Trial<'a> {
    catalog: &'a Catalog,
    world: World<'a>,
    scratch: Scratch,
    queries: Vec<Admitted>,
}

fn admitted(guard: &Guard, queries: [&str; 2]) -> Result<Vec<Admitted>, String> {
    let admit = |sql| {
        guard.admit(sql).map_err(|(Rejection::Syntax(finding) | Rejection::Refused(finding))| {
            finding.message.render(sqlmend_sql::Audience::Trusted)
        })
    };
    queries.into_iter().map(admit).collect()
}

impl Trial<'_> {
    fn results(&self, data: &Data, is_reversed: bool) -> Result<Vec<Rows>, String> {
        for (&table, rows) in self.world.tables.iter().zip(data) {
            let order = (0..rows.len()).map(|index| &rows[if is_reversed { rows.len() - 1 - index } else { index }]);
            self.scratch.fill(self.catalog.table(table), order).map_err(|error| error.message)?;
        }
        let run = |query: &Admitted| {
            self.scratch
                .fetch(
                    query.runnable().map_err(|finding| finding.message.render(sqlmend_sql::Audience::Trusted))?,
                    LIMITS,
                )
                .map_err(|error| error.message)
        };
        self.queries.iter().map(run).collect()
    }

    /// A difference that comes and goes with the order of the stored rows, as a tie under LIMIT does, is none.
    fn differs(&self, data: &Data) -> bool {
        let is_ordered = self.queries[0].is_ordered();
        let same = |a: &Rows, b: &Rows| a.truncated || b.truncated || same_result(&a.rows, &b.rows, is_ordered);
        let Some(results) = self.results(data, false).ok().filter(|results| !same(&results[0], &results[1])) else {
            return false;
        };
        self.results(data, true).is_ok_and(|again| results.iter().zip(&again).all(|(a, b)| same(a, b)))
    }

    fn shrunk(&self, mut data: Data) -> Data {
        loop {
            let places =
                data.iter().enumerate().rev().flat_map(|(table, rows)| (0..rows.len()).map(move |row| (table, row)));
            let without = |(table, row): (usize, usize)| {
                let mut smaller = data.clone();
                smaller[table].remove(row);
                self.world.orphan(&mut smaller);
                smaller
            };
            match places.map(without).find(|smaller| self.world.is_valid(smaller) && self.differs(smaller)) {
                Some(smaller) => data = smaller,
                None => return data,
            }
        }
    }
}

/// Only the schema is taken from the user's database. The queries run on invented rows, in SQLite, in memory.
pub fn distinguish(guard: &Guard, first: &str, second: &str) -> Result<Option<Counterexample>, String> {
    let catalog = guard.catalog();
    let given = admitted(guard, [first, second])?;
    let world = World::new(guard, &given);
    let scratch =
        Scratch::new(world.tables.iter().map(|&table| catalog.table(table))).map_err(|error| error.message)?;
    let own =
        Guard::new(Arc::new(scratch.catalog.clone()), &Policy::default(), &BTreeMap::new()).map_err(|cause| cause.0)?;
    let unfit = |cause: String| format!("a query cannot run on the scratch database, which is SQLite: {cause}");
    let trial = Trial { catalog, queries: admitted(&own, [first, second]).map_err(unfit)?, world, scratch };
    trial.results(&vec![Vec::new(); trial.world.tables.len()], false).map_err(unfit)?;
    let mut random = fastrand::Rng::with_seed(1);
    let started = Instant::now();
    let generated = (0..DATABASES)
        .take_while(|_| started.elapsed() < SEARCH_TIME)
        .map(|round| trial.world.generate(2 + round * 7 / DATABASES, &mut random));
    let differing = generated.filter(|data| trial.world.is_valid(data) && trial.differs(data)).take(DIFFERENCES);
    let Some(data) =
        differing.map(|data| trial.shrunk(data)).min_by_key(|data| data.iter().map(Vec::len).sum::<usize>())
    else {
        return Ok(None);
    };
    let sheet = |(&id, rows): (&_, &Vec<Vec<Value>>)| {
        let table = catalog.table(id);
        let has_star = [first, second].iter().any(|sql| sql.replace("(*)", "").contains('*'));
        let is_shown = |column: &ColumnId| {
            has_star
                || trial.world.used.contains(column)
                || table.primary_key.contains(&column.position)
                || table.foreign_keys.iter().any(|key| key.columns.contains(&column.position))
        };
        let shown: Vec<ColumnId> = guard.access().columns(catalog, id).filter(is_shown).collect();
        let rows = rows.iter().map(|row| shown.iter().map(|column| row[column.position].clone()).collect()).collect();
        Sheet {
            name: table.name.clone(),
            columns: shown.iter().map(|&column| catalog.column(column).name.clone()).collect(),
            rows,
        }
    };
    let results = trial.results(&data, false)?;
    let result = |index: usize| Sheet {
        name: ["the first query gives", "the second query gives"][index].into(),
        columns: results[index].columns.iter().map(|column| column.name.clone()).collect(),
        rows: results[index].rows.clone(),
    };
    Ok(Some(Counterexample {
        tables: trial.world.tables.iter().zip(&data).map(sheet).collect(),
        results: [0, 1].map(result),
    }))
}
