//! `analyze`.

use std::io::{IsTerminal, stderr, stdin};
use std::path::PathBuf;

use clap::Args;
use sqlmend_core::{Analysis, Engine, Inquiry, Status, StepState};

use crate::exit::{Exit, Failure, Outcome};
use crate::options::Format;
use crate::output::text::{self, CAUTION, FAINT, STRONG, plain};
use crate::setup::{Models, Setup};
use crate::{input, output};

const ROWS_SHOWN: usize = 12;

#[derive(Args)]
pub struct Analyze {
    /// Such as "Why did revenue fall in March?"
    #[arg(required_unless_present = "resume", conflicts_with = "resume")]
    question: Option<String>,
    /// Follow your own plan: a file of numbered questions, each perhaps ending in "(needs 1, 2)"
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Approve an analysis's plan, or run its steps that are void or have not run
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    /// Also write the report as one HTML file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

fn plan_text(analysis: &Analysis) -> String {
    plain(&(1..).zip(&analysis.plan).map(|(number, step)| step.line(number) + "\n").collect::<String>())
}

fn in_terminal(analysis: &Analysis) -> String {
    let mut text = String::new();
    for (number, step) in (1..).zip(&analysis.steps).filter(|(_, step)| step.state == StepState::Done) {
        let answer = &step.answer;
        text += &format!(
            "{STRONG}{number}. {}{STRONG:#} {FAINT}{}{FAINT:#}\n",
            plain(&step.question),
            answer.record.as_deref().unwrap_or_default()
        );
        // Our own queries are long, and `history show` has them.
        if analysis.plan[number - 1].sql.is_none()
            && let Some(sql) = &answer.sql
        {
            text += &(plain(sql) + "\n");
        }
        if answer.status == Status::Answered {
            let header: Vec<&str> = answer.columns.iter().map(|column| column.name.as_str()).collect();
            text += &output::table::aligned(&header, &answer.rows[..answer.rows.len().min(ROWS_SHOWN)]);
            text.extend(
                (answer.rows.len() > ROWS_SHOWN).then(|| format!("and {} more rows\n", answer.rows.len() - ROWS_SHOWN)),
            );
        }
        text.push('\n');
    }
    text.extend(
        analysis.claims.iter().map(|claim| format!("• {} {FAINT}{:?}{FAINT:#}\n", plain(&claim.text), claim.steps)),
    );
    text.extend(analysis.cautions().iter().map(|caution| format!("{CAUTION}{}{CAUTION:#}\n", plain(caution))));
    text + &format!("{FAINT}model calls: {} · analysis {}{FAINT:#}\n", analysis.usage.model_calls, analysis.id)
}

async fn follow(setup: &Setup, engine: &Engine, inquiry: Inquiry) -> Outcome<Analysis> {
    let interrupt = async { tokio::signal::ctrl_c().await.unwrap_or_default() };
    let analysis = engine.analyze(inquiry, interrupt, |event| setup.live.show(&event)).await;
    setup.live.clear();
    Ok(analysis?)
}

fn is_approved(analysis: &Analysis) -> bool {
    anstream::eprint!("{}Run this plan? [y/N] ", plan_text(analysis));
    stdin().lines().next().is_some_and(|reply| reply.is_ok_and(|reply| reply.trim().to_lowercase().starts_with('y')))
}

pub async fn run(setup: &Setup, arguments: Analyze) -> Outcome {
    if setup.format() == Format::Csv {
        return Err(Failure::usage("an analysis has several tables; use --format markdown or json"));
    }
    let inquiry =
        arguments.resume.map_or_else(|| Inquiry::new(arguments.question.unwrap_or_default()), Inquiry::resume);
    let inquiry = arguments.plan.as_deref().map(input::read_file).transpose()?.into_iter().fold(inquiry, Inquiry::plan);
    let engine = setup.engine(Models::All).await?;
    let mut analysis = follow(setup, &engine, inquiry).await?;
    if analysis.status == Status::AwaitingApproval
        && stdin().is_terminal()
        && stderr().is_terminal()
        && is_approved(&analysis)
    {
        analysis = follow(setup, &engine, Inquiry::resume(&analysis.id)).await?;
    }
    engine.close().await;
    match setup.format() {
        Format::Json => output::print_json(&analysis),
        _ if analysis.status == Status::AwaitingApproval => output::print(&plan_text(&analysis)),
        Format::Markdown => output::print(&analysis.report),
        _ => output::print(&in_terminal(&analysis)),
    }?;
    if analysis.status == Status::AwaitingApproval {
        text::tell(
            FAINT,
            "awaiting approval",
            &format!("run it with `analyze --resume {}`; add --plan FILE to run an edited one", analysis.id),
        );
    }
    if let Some(file) = arguments.html {
        std::fs::write(&file, analysis.html())
            .map_err(|cause| Failure::usage(format!("cannot write {}: {cause}", file.display())))?;
    }
    let is_good = analysis.status == Status::Answered && (!setup.options.strict || analysis.cautions().is_empty());
    Ok(if is_good { Exit::Success } else { Exit::NoAnswer })
}
