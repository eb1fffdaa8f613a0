//! `eval`.

mod arguments;
mod distinguish;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sqlmend_core::{Effort, Engine, Status, Value};
use sqlmend_eval::{Case, Comparison, Folder, Manifest, Mode, Plan, Recorder, Report, Trail, Verdict, read_cases};

use self::arguments::Action;
use super::history;
use crate::exit::{Exit, Failure, Outcome};
use crate::options::Format;
use crate::output::text::{self, plain};
use crate::setup::{Models, Setup, Target, home, models};
use crate::{input, output};

pub use self::arguments::Eval;

const MAX_CASES_BYTES: u64 = 256 << 20;

fn cases_in(file: &Path) -> Outcome<Vec<Case>> {
    read_cases(&file.display().to_string(), &input::read_up_to(file, MAX_CASES_BYTES)?).map_err(Failure::usage)
}

/// The database that a case names: in the folder that --db gives, in its `{db}`, or among the configured sources.
fn target(setup: &Setup, name: Option<&str>) -> Outcome<Target> {
    let Some(name) = name else { return setup.target() };
    if setup.options.demo {
        return setup.target();
    }
    match setup.options.db.as_deref() {
        _ if name.contains(['/', '\\', '?', '@', '&']) => {
            Err(Failure::usage(format!("a case's `db` must be a plain name, not {name}")))
        }
        Some(given) if given.contains("{db}") => setup.named_target(Some(&given.replace("{db}", name))),
        Some(given) if Path::new(given).is_dir() => {
            let places = [format!("{name}/{name}.sqlite"), format!("{name}.db"), format!("{name}.sqlite")]
                .map(|file| Path::new(given).join(file));
            setup.named_target(Some(
                &places.iter().find(|path| path.exists()).unwrap_or(&places[2]).display().to_string(),
            ))
        }
        None if setup.config.sources.contains_key(name) => setup.named_target(Some(name)),
        _ => setup.target(),
    }
}

async fn engines(setup: &Setup, cases: &[Case], model: &Arc<Recorder>) -> Outcome<BTreeMap<Option<String>, Engine>> {
    let mut engines = BTreeMap::new();
    for case in cases {
        if !engines.contains_key(&case.db) {
            let builder = setup.builder(target(setup, case.db.as_deref())?, Models::Embedder)?;
            engines.insert(case.db.clone(), builder.model(model.clone()).open().await?);
        }
    }
    Ok(engines)
}

fn show(report: &Report, format: Format) -> Outcome<()> {
    if format == Format::Json {
        return Ok(output::print_json(report)?);
    }
    let modes: Vec<String> = report.summaries.iter().map(|summary| summary.mode.name()).collect();
    let rows: Vec<Vec<Value>> =
        report.table().into_iter().map(|row| row.into_iter().map(Value::Text).collect()).collect();
    output::print_rows(format, &[""].into_iter().chain(modes.iter().map(String::as_str)).collect::<Vec<_>>(), &rows)?;
    Ok(report
        .comparisons
        .iter()
        .filter(|_| format != Format::Csv)
        .try_for_each(|comparison| output::print(&(plain(&comparison.sentence()) + "\n")))?)
}

fn fell_too_far(comparison: &Comparison, max_drop: Option<f64>) -> Outcome<bool> {
    if comparison.cases == 0 {
        return Err(Failure::usage("the two runs have no case in common, by id and question"));
    }
    let has_fallen = max_drop.is_some_and(|most| -comparison.difference > most);
    if has_fallen {
        text::complain(&format!(
            "accuracy fell by {:.1} points; lost: {}",
            -comparison.difference,
            comparison.lost.join(", ")
        ));
    }
    Ok(has_fallen)
}

fn compare(setup: &Setup, before: PathBuf, after: PathBuf, max_drop: Option<f64>) -> Outcome {
    let [old, new] = [&before, &after].map(|folder| Folder(folder.clone()).report(None).map_err(Failure::usage));
    let new = new?;
    let comparison = new.against(&after.display().to_string(), &old?, &before.display().to_string());
    let question = |id: &String| {
        new.cases.iter().find(|case| case.id == *id).map(|case| case.question.clone()).unwrap_or_default()
    };
    let changes = [("lost", &comparison.lost), ("gained", &comparison.gained)];
    let rows: Vec<_> = changes
        .iter()
        .flat_map(|(change, ids)| {
            ids.iter().map(|id| [change.to_string(), id.clone(), question(id)].map(Value::Text).to_vec())
        })
        .collect();
    match setup.format() {
        Format::Json => output::print_json(&comparison)?,
        format => {
            output::print_rows(format, &["change", "case", "question"], &rows)?;
            text::tell(text::STRONG, "result", &comparison.sentence());
        }
    }
    Ok(if fell_too_far(&comparison, max_drop)? { Exit::NoAnswer } else { Exit::Success })
}

async fn add(setup: &Setup, id: &str, file: &Path, sql: Option<&str>, status: Option<Status>) -> Outcome {
    let store = setup.store();
    let trail = Trail::of(&store, history::find(&store, id).await?.record).await?;
    let mut case = trail.case(sql.map(input::sql).transpose()?.as_deref(), status).map_err(Failure::usage)?;
    case.db = Some(trail.saved.record.source).filter(|source| setup.config.sources.contains_key(source));
    let entry = match file.extension().and_then(|ending| ending.to_str()) {
        Some("yaml" | "yml") => serde_saphyr::to_string(&[&case]).map_err(Failure::usage)?,
        Some("jsonl") => format!("{}\n", serde_json::json!(case)),
        _ => return Err(Failure::usage("a case can be added to a file whose name ends in .yaml or .jsonl")),
    };
    let before = if file.exists() { input::read_file(file)? } else { String::new() };
    let addition = if before.is_empty() || before.ends_with('\n') { entry } else { format!("\n{entry}") };
    let all = read_cases(&file.display().to_string(), &format!("{before}{addition}"))
        .map_err(|cause| Failure::usage(format!("nothing was added, because then {cause}")))?;
    if all.last().is_some_and(|last| last.id != case.id) {
        return Err(Failure::usage(format!("{} has the case {} already", file.display(), case.id)));
    }
    std::fs::OpenOptions::new().create(true).append(true).open(file)?.write_all(addition.as_bytes())?;
    output::print(&plain(&format!("Added case {} to {}.\n", case.id, file.display())))?;
    Ok(Exit::Success)
}

/// A run that is resumed or replayed keeps its date, because prompts hold it.
async fn begin(setup: &mut Setup, eval: &Eval, folder: &Folder, cases: &[Case]) -> Outcome<(Arc<Recorder>, bool)> {
    let replay = eval.replay.clone().map(Folder);
    let earlier =
        replay.as_ref().map(Folder::manifest).transpose().map_err(Failure::usage)?.or_else(|| folder.manifest().ok());
    let live = models::choices(setup).first().map(|(_, choice)| models::build(setup, choice)).transpose()?;
    let (model, is_embedded) = match (&live, &earlier) {
        // Only a model that is loaded knows for sure which it is.
        (Some(live), _) => live.ready().await.map(|()| (live.name(), live.is_embedded()))?,
        (None, Some(earlier)) => (earlier.model.clone(), earlier.is_embedded),
        (None, None) => {
            return Err(Failure::usage("--no-model needs recorded replies; give --replay an earlier run's folder"));
        }
    };
    setup.options.today = setup.options.today.or(earlier.map(|earlier| earlier.today));
    let today = *setup.options.today.insert(setup.settings(&Default::default())?.date());
    let manifest = Manifest {
        model,
        is_embedded,
        today,
        setup: setup.digest(&target(setup, cases[0].db.as_deref())?)?,
        prices: eval.price,
    };
    Ok((folder.begin(&manifest, live, replay.as_ref()).map_err(Failure::usage)?, is_embedded))
}

async fn measure(mut setup: Setup, eval: Eval, file: &Path) -> Outcome {
    let cases = cases_in(file)?;
    let baseline =
        eval.baseline.clone().map(|folder| Folder(folder).report(None)).transpose().map_err(Failure::usage)?;
    let folder = Folder(eval.out.clone().unwrap_or_else(|| {
        home().join("evals").join(jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f").to_string())
    }));
    let (model, is_embedded) = begin(&mut setup, &eval, &folder, &cases).await?;
    let mut modes = eval.mode.clone();
    modes.extend(modes.is_empty().then_some(if setup.options.effort == Some(Effort::High) {
        Mode::High
    } else {
        Mode::Default
    }));
    modes.sort();
    modes.dedup();
    let jobs = eval.jobs.map_or(if is_embedded { 1 } else { 4 }, usize::from);
    let plan = Plan {
        cases: &cases,
        modes: &modes,
        engines: &engines(&setup, &cases, &model).await?,
        model,
        jobs,
        seeks_luck: eval.counterexamples,
    };
    let is_whole = tokio::select! {
        done = folder.run(&plan, |done, total| setup.live.progress("Measuring", done as u64, total as u64, false)) => done.map(|()| true).map_err(Failure::usage)?,
        Ok(()) = tokio::signal::ctrl_c() => false,
    };
    setup.live.clear();
    let mut report = folder.report(Some(&plan)).map_err(Failure::usage)?;
    let against = baseline.map(|baseline| report.against("this run", &baseline, "the baseline"));
    report.comparisons.extend(against.clone());
    folder.save(&report).map_err(Failure::usage)?;
    show(&report, setup.format())?;
    let mut apart: Vec<_> = report.cases.iter().filter(|case| !case.verdict.counts()).collect();
    apart.dedup_by_key(|case| &case.id);
    apart.iter().take(10).for_each(|case| {
        setup.live.notice(&format!("case {} is not counted: {}", case.id, case.message.as_deref().unwrap_or_default()))
    });
    text::tell(
        text::FAINT,
        "saved",
        &format!("report.html, report.json and junit.xml are in {0}; `--out {0}` resumes this run", folder.0.display()),
    );
    let accuracy = report.main().map_or(0.0, |main| main.right.percent);
    Ok(match eval.min_accuracy.filter(|least| accuracy < *least) {
        _ if !is_whole => Exit::Interrupted,
        _ if apart.iter().any(|case| case.verdict == Verdict::ServiceFailed) => Exit::Unreachable,
        _ if report.main().is_none_or(|main| main.cases == 0) => {
            return Err(Failure::usage("no case could be counted; correct their references"));
        }
        Some(least) => {
            (
                text::complain(&format!("{accuracy:.1}% are right, which is below --min-accuracy {least}")),
                Exit::NoAnswer,
            )
                .1
        }
        None if against.map(|against| fell_too_far(&against, eval.max_drop)).transpose()? == Some(true) => {
            Exit::NoAnswer
        }
        None => Exit::Success,
    })
}

pub async fn run(setup: Setup, mut eval: Eval) -> Outcome {
    match (eval.action.take(), eval.cases.take()) {
        (Some(Action::Compare { before, after, max_drop }), _) => compare(&setup, before, after, max_drop),
        (Some(Action::Distinguish { sql, batch }), _) => distinguish::run(&setup, &sql, batch.as_deref()).await,
        (Some(Action::Add { record, cases, sql, status }), _) => {
            add(&setup, &record, &cases, sql.as_deref(), status).await
        }
        (None, file) => measure(setup, eval, &file.unwrap_or_default()).await,
    }
}
