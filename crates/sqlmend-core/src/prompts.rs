//! Prompts, from the template files. Stable parts come first, so that services can cache them.

use std::collections::HashMap;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, Value};
use minijinja::{AutoEscape, Environment};
use serde::Serialize;
use sqlmend_metrics::Calendar;

use crate::{Attempt, Definition, EngineError, Example, Finding, Period, Prompt, Purpose};

const BUILT_IN: [(&str, &str); 10] = [
    ("analysis_system", include_str!("../templates/analysis_system.j2")),
    ("analysis", include_str!("../templates/analysis.j2")),
    ("report", include_str!("../templates/report.j2")),
    ("planning", include_str!("../templates/planning.j2")),
    ("system", include_str!("../templates/system.j2")),
    ("question", include_str!("../templates/question.j2")),
    ("generation", include_str!("../templates/generation.j2")),
    ("repair", include_str!("../templates/repair.j2")),
    ("interpretation_system", include_str!("../templates/interpretation_system.j2")),
    ("interpretation", include_str!("../templates/interpretation.j2")),
];

pub(crate) struct Templates(Environment<'static>);

/// What the generation and repair templates can use.
#[derive(Serialize)]
pub(crate) struct Briefing<'a> {
    pub dialect: &'a str,
    pub version: &'a str,
    pub schema: String,
    pub omitted_tables: usize,
    pub calendar: Calendar,
    pub shows_date: bool,
    pub periods: Vec<Period>,
    pub definitions: Vec<Definition>,
    /// What the question says beside its definitions' names, which may make it ask for another number.
    pub added_words: Vec<String>,
    pub related: Vec<Definition>,
    /// What a metric request may name, if one may be the reply.
    pub offer: Option<serde_json::Value>,
    pub house_rules: Vec<String>,
    /// What the data shows of tables that have no house rules.
    pub traits: Vec<String>,
    /// An embedded model can only write a query or a request.
    pub may_ask: bool,
    pub meanings: Vec<String>,
    pub examples: &'a [Example],
    pub previous: Option<Previous<'a>>,
    pub question: Option<&'a str>,
    pub evidence: Option<&'a str>,
    /// With high effort: the steps, what exploring showed, and the approach to take.
    pub notes: Option<&'a str>,
    pub may_explore: bool,
    pub failed: Option<Failure>,
    pub earlier: Vec<Failure>,
}

/// What a follow-up follows.
#[derive(Serialize)]
pub(crate) struct Previous<'a> {
    pub questions: &'a [String],
    pub request: Option<String>,
    pub sql: String,
}

#[derive(Serialize)]
pub(crate) struct Failure {
    pub sql: String,
    pub ran: bool,
    pub error: Option<EngineError>,
    pub findings: Vec<Finding>,
}

impl From<&Attempt> for Failure {
    fn from(attempt: &Attempt) -> Self {
        let repeats_error = |finding: &&Finding| finding.fix.is_none() && finding.restates_error();
        let findings = attempt
            .doubts()
            .filter(|finding| !finding.is_of(sqlmend_sql::RuleId::UNSURE))
            .filter(|finding| !repeats_error(finding))
            .cloned()
            .collect();
        Self { sql: attempt.sql.clone(), ran: attempt.row_count.is_some(), error: attempt.error.clone(), findings }
    }
}

fn names(purpose: Purpose) -> (&'static str, &'static str) {
    match purpose {
        Purpose::Planning => ("system", "planning"),
        Purpose::Repair => ("system", "repair"),
        Purpose::Interpretation => ("interpretation_system", "interpretation"),
        _ => ("system", "generation"),
    }
}

impl Templates {
    pub fn new(custom: HashMap<Purpose, String>) -> Result<Self, String> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).build().map_err(|cause| cause.to_string())?);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_loader(|name| {
            Ok(BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| (*text).to_owned()))
        });
        for (purpose, template) in custom {
            let (_, name) = names(purpose);
            environment
                .add_template_owned(name, template)
                .map_err(|cause| format!("the {name} template is not valid: {cause}"))?;
        }
        Ok(Self(environment))
    }

    pub fn render(&self, purpose: Purpose, values: &impl Serialize) -> Result<Prompt, String> {
        self.render_pair(purpose, names(purpose), values)
    }

    pub fn render_pair(
        &self,
        purpose: Purpose,
        (system, user): (&str, &str),
        values: &impl Serialize,
    ) -> Result<Prompt, String> {
        let values = Value::from(Serde(values));
        let render = |name: &str| {
            let text = self.0.get_template(name).and_then(|template| template.render(values.clone()));
            text.map(|text| text.trim().to_owned()).map_err(|cause| format!("the {name} template failed: {cause}"))
        };
        Ok(Prompt::new(purpose, render(system)?, render(user)?))
    }
}
