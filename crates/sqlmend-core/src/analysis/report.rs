//! An analysis as Markdown, and as one HTML file.

use minijinja::value::Serde;
use serde::Serialize;
use sqlmend_catalog::escape::{fenced, markdown};

use super::chart::Chart;
use super::{Analysis, Step, StepState};
use crate::{Caveat, Status};

const ROWS_SHOWN: usize = 20;
const LONGEST_BAR: f64 = 16.0;

#[derive(Serialize)]
struct Section<'a> {
    question: &'a str,
    basis: Option<String>,
    sql: Option<&'a str>,
    columns: Vec<&'a str>,
    rows: Vec<Vec<String>>,
    /// For each row, its charted value as a share of the largest.
    bars: Vec<f64>,
    chart: Option<Chart>,
    left_out: usize,
}

impl Step {
    fn section(&self) -> Section<'_> {
        let shown = &self.answer.rows[..self.answer.rows.len().min(ROWS_SHOWN)];
        let values: Vec<f64> = self
            .chart
            .iter()
            .flat_map(|[_, column]| shown.iter().map(|row| row[*column].as_f64().unwrap_or(0.0)))
            .collect();
        let largest = values.iter().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        Section {
            question: &self.question,
            basis: self.answer.basis.map(|basis| basis.meaning(self.answer.language())),
            sql: self.answer.sql.as_deref(),
            columns: self.answer.columns.iter().map(|column| column.name.as_str()).collect(),
            rows: shown
                .iter()
                .map(|row| {
                    row.iter()
                        .zip(&self.answer.columns)
                        .map(|(value, column)| column.shown(value).to_string())
                        .collect()
                })
                .collect(),
            chart: self.chart.and_then(|columns| Chart::of(&self.answer, columns)),
            bars: values.iter().map(|value| value / largest).collect(),
            left_out: self.answer.rows.len() - shown.len(),
        }
    }

    fn cautions(&self) -> Vec<String> {
        let answer = &self.answer;
        let outcome = match self.state {
            StepState::Done if answer.status == Status::Answered => None,
            StepState::Done => Some(answer.status.name().replace('_', " ")),
            StepState::Pending => Some("has not run".into()),
            StepState::Skipped => Some("was skipped".into()),
            StepState::Void => Some("is out of date".into()),
        };
        let outcome =
            outcome.map(|outcome| answer.message.iter().fold(outcome, |outcome, why| format!("{outcome}: {why}")));
        let mut caveats = answer.caveats();
        caveats.sort_by_key(|caveat| !matches!(caveat, Caveat::Warning(_)));
        let told = caveats.into_iter().map(|caveat| match caveat {
            Caveat::Warning(_) => format!("has a warning: {}", caveat.text(answer.language())),
            Caveat::Capped { rows } => format!("is capped at {rows} rows; more exist"),
            Caveat::Unchecked(item) => format!("is not fully checked: {item}"),
        });
        outcome.into_iter().chain(told).collect()
    }
}

impl Analysis {
    /// All that a reader must know before trusting the findings.
    pub fn cautions(&self) -> Vec<String> {
        let of_steps = (1..).zip(&self.steps).flat_map(|(number, step)| {
            step.cautions().into_iter().map(move |caution| format!("Step {number} {caution}"))
        });
        self.message.iter().cloned().chain(of_steps).collect()
    }

    pub(super) fn markdown(&self) -> String {
        let mut text = format!("# {}\n\n", markdown(&self.question));
        text.extend(self.cautions().iter().map(|caution| format!("> {}\n\n", markdown(caution))));
        for claim in &self.claims {
            let links: String = claim.steps.iter().map(|step| format!(" [\\[{step}\\]](#step-{step})")).collect();
            text += &format!("- {}{links}\n", markdown(&claim.text));
        }
        for (number, section) in (1..).zip(self.steps.iter().map(Step::section)) {
            text += &format!("\n## Step {number}\n\n{}\n\n", markdown(section.question));
            let line = |cells: Vec<String>, last: String| {
                format!(
                    "| {} |{}\n",
                    cells.join(" | "),
                    if section.bars.is_empty() { String::new() } else { format!(" {last} |") }
                )
            };
            if !section.columns.is_empty() {
                text += &line(section.columns.iter().map(|name| markdown(name)).collect(), String::new());
                text += &line(vec!["---".into(); section.columns.len()], "---".into());
            }
            for (index, row) in section.rows.iter().enumerate() {
                let share = section.bars.get(index).copied().unwrap_or(0.0);
                text += &line(
                    row.iter().map(|cell| markdown(cell)).collect(),
                    if share < 0.0 { "░" } else { "█" }.repeat((LONGEST_BAR * share.abs()).round() as usize),
                );
            }
            text.extend((section.left_out > 0).then(|| format!("\nAnd {} more rows.\n", section.left_out)));
            text.extend(section.basis.iter().map(|basis| format!("\n*{}*\n", markdown(basis))));
            text.extend(section.sql.map(|sql| format!("\n{}\n", fenced("sql", sql).trim_end())));
        }
        text
    }

    /// A page that needs no other file, and runs no script.
    pub fn html(&self) -> String {
        let steps: Vec<Section> = self.steps.iter().map(Step::section).collect();
        let values = serde_json::json!({"question": self.question, "cautions": self.cautions(), "claims": self.claims, "steps": steps});
        let page = minijinja::Environment::new().render_named_str(
            "report.html",
            include_str!("../../templates/report.html"),
            Serde(values),
        );
        page.expect("the built-in template renders any analysis")
    }
}
