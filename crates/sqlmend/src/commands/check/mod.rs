//! `check`, for queries, files of them, and dbt projects.

mod dbt;
mod fixing;
mod inputs;
mod script;

use std::collections::{BTreeMap, BTreeSet};

use clap::Args;
use sqlmend_core::{Engine, Request};
use sqlmend_sql::script::{ScriptQuery, ignored_rules, read_script};

use self::script::Script;
use crate::exit::{Exit, Failure, Outcome};
use crate::options::Format;
use crate::output::verdicts::Verdicts;
use crate::setup::{Models, Setup};

#[derive(Args)]
pub struct CheckOptions {
    /// A value for :NAME or @NAME, or by its number, for $1 and ?
    #[arg(long, value_name = "NAME=VALUE", value_parser = parameter, conflicts_with = "batch")]
    param: Vec<(String, String)>,
    /// Write the fixes that are proved to the files
    #[arg(long, conflicts_with = "batch")]
    fix: bool,
    /// Show the fixes that are proved, as a patch
    #[arg(long, conflicts_with = "batch")]
    diff: bool,
}

fn parameter(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE, such as start=2026-03-01")?;
    Ok((name.trim_start_matches([':', '$', '@', '?']).to_owned(), value.to_owned()))
}

/// Turns a script's statements into requests.
struct Checker<'a> {
    engine: Engine,
    values: BTreeMap<String, String>,
    request: &'a dyn Fn(&str) -> Request,
}

impl Checker<'_> {
    async fn queries(&self, script: &Script) -> Outcome<Vec<ScriptQuery>> {
        Ok(self.engine.with_guard(|guard, _| read_script(guard, script.sql(), &self.values)).await?)
    }

    fn request(&self, script: &Script, query: &ScriptQuery) -> Request {
        let stand_ins = query.unbound.iter().map(|(_, span)| *span).collect();
        (self.request)(&query.sql).heeding_comments_of(query.commented.of(script.sql())).with_stand_ins(stand_ins)
    }

    /// An argument is one statement. Unless it has parameters or a definition around it, it is checked as it was given.
    fn request_for_argument(&self, script: &Script, queries: &[ScriptQuery]) -> Request {
        match queries {
            [only] if only.sql != only.statement.of(script.sql()) => self.request(script, only),
            _ => (self.request)(script.sql()).heeding_comments_of(script.sql()),
        }
    }

    /// A comment that silences nothing is probably a slip.
    async fn tell_of_idle_comments(&self, setup: &Setup, script: &Script) -> Outcome<()> {
        for name in self.engine.with_guard(|guard, _| ignored_rules(script.sql(), guard.dialect())).await? {
            if !sqlmend_rules::rules().any(|rule| rule.name == name && rule.can_be_disabled()) {
                setup
                    .live
                    .notice(&format!("`{name}` is no rule that a comment can silence; `sqlmend rules` lists them"));
            }
        }
        Ok(())
    }
}

pub async fn run(
    setup: &Setup,
    arguments: &[String],
    options: CheckOptions,
    request: &dyn Fn(&str) -> Request,
) -> Outcome {
    let (mut scripts, manifest) = inputs::read(setup, arguments)?;
    let rewrites = options.fix || options.diff;
    if rewrites && scripts.iter().any(|script| script.path.is_none()) {
        return Err(Failure::usage("--fix and --diff take files; `sqlmend fix` mends a query that is given as text"));
    }
    if options.diff && setup.format() != Format::Table {
        return Err(Failure::usage("--diff writes a patch; leave out --format"));
    }
    let mut builder = setup.builder(setup.target()?, Models::None)?;
    if let Some(manifest) = manifest {
        builder = builder.dbt_manifest(manifest);
    }
    let checker = Checker { engine: builder.open().await?, values: options.param.into_iter().collect(), request };
    let mut verdicts = Verdicts::new(setup.format(), options.diff);
    let mut unused: BTreeSet<&String> = checker.values.keys().collect();
    let mut worst = Exit::Success;
    for script in &mut scripts {
        if rewrites {
            fixing::mend(setup, &checker, script, options.fix, options.diff).await?;
        }
        checker.tell_of_idle_comments(setup, script).await?;
        let queries = checker.queries(script).await?;
        unused.retain(|name| queries.iter().all(|query| !query.bound.contains(name)));
        worst = worst.max(check_script(setup, &checker, script, &queries, &mut verdicts).await?);
        if worst == Exit::Interrupted {
            break;
        }
    }
    checker.engine.close().await;
    verdicts.finish()?;
    for name in unused {
        setup.live.notice(&format!("no query has the parameter `{name}`"));
    }
    Ok(worst)
}

async fn check_script(
    setup: &Setup,
    checker: &Checker<'_>,
    script: &Script,
    queries: &[ScriptQuery],
    verdicts: &mut Verdicts,
) -> Outcome {
    let mut requests = Vec::new();
    let mut worst = Exit::Success;
    match &script.path {
        None => requests.push((checker.request_for_argument(script, queries), queries.first())),
        Some(path) if queries.is_empty() && script.is_named => {
            return Err(Failure::usage(format!("{path} holds no statement")));
        }
        Some(path) => {
            for query in queries {
                let id = format!("{path}:{}", script.region(query.statement).line);
                if let Some(table) = &query.created_table {
                    setup.live.notice(&format!(
                        "{id} is not checked, because it reads {table}, which the file itself creates"
                    ));
                    worst = if setup.options.strict { Exit::NoAnswer } else { worst };
                    continue;
                }
                requests.push((checker.request(script, query).id(id), Some(query)));
            }
        }
    }
    for (request, query) in requests {
        let (mut answer, interrupted) = setup.live.follow(&checker.engine, request).await;
        // An ephemeral model's own findings are reported for its own file.
        answer.findings.retain(|finding| {
            let span = finding.span.zip(query).map(|(span, query)| query.place_of(span));
            finding.severity == sqlmend_core::Severity::Error
                || !span.is_some_and(|span| script.is_in_ephemeral_model(span))
        });
        let unbound: BTreeSet<&str> =
            query.iter().flat_map(|query| &query.unbound).map(|(name, _)| name.as_str()).collect();
        if !unbound.is_empty() {
            let names = Vec::from_iter(unbound).join(", ");
            let why = sqlmend_sql::sentence!("its result, since no value was given for {}; --param gives one", names);
            answer.unchecked.push(why.in_language(answer.language()));
        }
        verdicts.add(&answer, query.and_then(|query| script.locate(query, &answer)))?;
        if interrupted {
            return Ok(Exit::Interrupted);
        }
        worst = worst.max(Exit::of(&answer, true, setup.options.strict));
    }
    Ok(worst)
}
