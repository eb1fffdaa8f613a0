//! dbt's metrics, as entries of the semantic file. One that could not keep its meaning is left out.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use sqlmend_sql::Guard;

use super::dbt_filters::{arithmetic, conditions};
use super::dbt_models::{Model, Models, kind_of, name_of, sql_of};
use super::manifest::{Manifest, entry, items, text};
use crate::Grain;

type Entry = Map<String, Value>;
type Carried<T> = Result<T, String>;

struct Importer<'a> {
    guard: &'a Guard,
    models: &'a Models<'a>,
    metrics: Vec<&'a Value>,
    rejected: &'a BTreeMap<String, String>,
    done: BTreeMap<&'a str, Carried<()>>,
    entries: Map<String, Value>,
}

/// Such as `7 days`.
fn length(window: &Value) -> Carried<String> {
    let written = window
        .as_str()
        .map_or_else(|| format!("{} {}", window["count"], kind_of(window, "granularity")), str::to_lowercase);
    let (_, unit) = written.split_once(' ').unwrap_or_default();
    grain(unit).map(|_| written.clone())
}

fn grain(name: &str) -> Carried<&'static str> {
    Grain::named(name)
        .map(Grain::name)
        .ok_or(format!("it counts in the unit {name}, and only days, weeks, months, quarters and years are known"))
}

fn add_filters(entry: &mut Entry, mut filters: Vec<String>) {
    filters.extend(
        entry.get("filters").into_iter().flat_map(items).filter_map(|filter| filter.as_str().map(str::to_owned)),
    );
    if !filters.is_empty() {
        entry.insert("filters".into(), filters.into());
    }
}

impl<'a> Importer<'a> {
    fn aggregate(&self, measure: &Value, sql: &str) -> Carried<String> {
        let parameters = &measure["agg_params"];
        let kind = kind_of(measure, "agg");
        let percentile = |fraction: &Value| {
            if parameters["use_approximate_percentile"] == true || !self.guard.dialect().facts().has_percentiles {
                return Err(format!("{} has no such percentile", self.guard.dialect().name()));
            }
            let function =
                if parameters["use_discrete_percentile"] == true { "PERCENTILE_DISC" } else { "PERCENTILE_CONT" };
            Ok(format!("{function}({fraction}) WITHIN GROUP (ORDER BY {sql})"))
        };
        match kind.as_str() {
            "sum" | "min" | "max" | "count" => Ok(format!("{}({sql})", kind.to_uppercase())),
            "average" => Ok(format!("AVG({sql})")),
            "count_distinct" => Ok(format!("COUNT(DISTINCT {sql})")),
            "sum_boolean" => Ok(format!("SUM(CASE WHEN {sql} THEN 1 ELSE 0 END)")),
            "median" => percentile(&json!(0.5)),
            "percentile" => percentile(&parameters["percentile"]),
            _ => Err(format!("its aggregation, {kind}, is not known")),
        }
    }

    fn time(&self, model: &Model, dimension: &str) -> Carried<String> {
        if let Some(name) = self.models.name_in_file(self.guard, model, dimension) {
            return Ok(name);
        }
        // A time that is finer than a day is no dimension here, but its column dates rows as well.
        let column = items(&model.json["dimensions"]).into_iter().find(|known| name_of(known) == dimension).map(sql_of);
        let is_column = |column: &String| self.guard.catalog().table(model.table).position(column).is_some();
        column.filter(is_column).ok_or(format!("its time, {dimension}, was not carried over"))
    }

    /// `options` says what a missing value is.
    fn measured(&self, model: &Model, measure: &Value, sql: &str, options: &Value) -> Carried<Entry> {
        let time = text(measure, "agg_time_dimension").or(text(&model.json["defaults"], "agg_time_dimension"));
        let fill = &options["fill_nulls_with"];
        let has_spine = options["join_to_timespine"] == true;
        if has_spine && !fill.is_null() && *fill != 0 {
            return Err(format!("it gives {fill} for days that have no rows"));
        }
        let mut written = entry([
            ("table", self.guard.catalog().plain_name(model.table).into()),
            ("sql", self.aggregate(measure, sql)?.into()),
            ("time", json!(time.map(|time| self.time(model, time)).transpose()?)),
            ("fill_nulls_with", fill.clone()),
            ("join_to_timespine", json!(has_spine.then_some(true))),
        ]);
        let non_additive = &measure["non_additive_dimension"];
        if let Some(date) = text(non_additive, "name") {
            let date = self
                .models
                .name_in_file(self.guard, model, date)
                .ok_or(format!("its dimension {date} was not carried over"))?;
            written.insert("snapshot".into(), date.into());
            written.insert(
                "over_time".into(),
                if kind_of(non_additive, "window_choice") == "min" { "first" } else { "last" }.into(),
            );
            if !items(&non_additive["window_groupings"]).is_empty() {
                written.insert("per".into(), non_additive["window_groupings"].clone());
            }
        }
        Ok(written)
    }

    /// A metric's reference to a measure, with that reference's own filter.
    fn measure(&self, input: &Value) -> Carried<Entry> {
        let name = input.as_str().unwrap_or(name_of(input));
        for model in &self.models.all {
            if let Some(measure) = items(&model.json["measures"]).into_iter().find(|measure| name_of(measure) == name) {
                let mut written = self.measured(model, measure, &sql_of(measure), input)?;
                add_filters(&mut written, conditions(input)?);
                return Ok(written);
            }
        }
        Err(format!("its measure, {name}, is in no semantic model that was carried over"))
    }

    fn simple(&self, metric: &Value) -> Carried<Entry> {
        let parameters = &metric["type_params"];
        let own = &parameters["metric_aggregation_params"];
        if own.is_null() {
            return self.measure(&parameters["measure"]);
        }
        let model = self.models.all.iter().find(|model| own["semantic_model"] == name_of(model.json));
        let sql = [own, parameters]
            .into_iter()
            .find(|owner| !owner["expr"].is_null())
            .map_or_else(|| name_of(metric).to_owned(), sql_of);
        self.measured(model.ok_or("its semantic model was not carried over")?, own, &sql, parameters)
    }

    /// Adds a metric that is only a part of another, and gives its name.
    fn helper(&mut self, name: String, mut written: Entry) -> Carried<String> {
        if let Some(cause) = self.rejected.get(&name) {
            return Err(cause.clone());
        }
        written.insert("meaning".into(), "dbt".into());
        written.insert("hidden".into(), true.into());
        self.entries.insert(name.clone(), written.into());
        Ok(name)
    }

    /// A metric's reference to another, with that reference's own filter and offset.
    fn input(&mut self, input: &Value, helper_name: String) -> Carried<String> {
        let name = input.as_str().unwrap_or(name_of(input));
        let metric = self
            .metrics
            .iter()
            .find(|metric| name_of(metric) == name)
            .ok_or(format!("its part {name} does not exist"))?;
        self.import(metric).map_err(|_| format!("its part {name} was not carried over"))?;
        let mut written = entry([("of", name.into())]);
        if !input["offset_window"].is_null() {
            written.insert("shift".into(), length(&input["offset_window"])?.into());
        } else if let Some(unit) = text(input, "offset_to_grain") {
            written.insert("shift".into(), format!("start of {}", grain(unit)?).into());
        }
        add_filters(&mut written, conditions(input)?);
        if written.len() == 1 { Ok(name.to_owned()) } else { self.helper(helper_name, written) }
    }

    fn derived(&mut self, metric: &Value) -> Carried<Entry> {
        let parameters = &metric["type_params"];
        let mut inputs = Vec::new();
        for input in items(&parameters["metrics"]) {
            let alias = text(input, "alias").unwrap_or(name_of(input));
            inputs.push((alias, self.input(input, format!("{alias} in {}", name_of(metric)))?));
        }
        let expression = text(parameters, "expr").ok_or("it has no expression")?;
        Ok(entry([("sql", arithmetic(expression, self.guard.dialect(), &inputs).into())]))
    }

    fn ratio(&mut self, metric: &Value) -> Carried<Entry> {
        let name = name_of(metric);
        let numerator = self.input(&metric["type_params"]["numerator"], format!("numerator of {name}"))?;
        let denominator = self.input(&metric["type_params"]["denominator"], format!("denominator of {name}"))?;
        Ok(entry([("sql", format!("{{{numerator}}} / {{{denominator}}}").into())]))
    }

    /// A measure, or in dbt's newer form a simple metric, as an entry of its own.
    fn rows(&self, measure: &Value, metric: &Value) -> Carried<Entry> {
        if metric.is_null() {
            return self.measure(measure);
        }
        let simple =
            self.metrics.iter().find(|known| name_of(known) == name_of(metric) && kind_of(known, "type") == "simple");
        let simple = simple.ok_or(format!("its part {} is no simple metric", name_of(metric)))?;
        let mut written = self.simple(simple)?;
        add_filters(&mut written, [conditions(simple)?, conditions(metric)?].concat());
        Ok(written)
    }

    fn cumulative(&mut self, metric: &Value) -> Carried<Entry> {
        let parameters = &metric["type_params"];
        let own = &parameters["cumulative_type_params"];
        let given = |key: &str| [&own[key], &parameters[key]].into_iter().find(|value| !value.is_null());
        let rows = self.rows(&parameters["measure"], &own["metric"])?;
        let mut written = entry([("of", self.helper(format!("measure of {}", name_of(metric)), rows)?.into())]);
        match (given("window"), given("grain_to_date").and_then(Value::as_str)) {
            (Some(window), _) => written.insert("window".into(), length(window)?.into()),
            (None, Some(unit)) => written.insert("since".into(), grain(unit)?.into()),
            (None, None) => written.insert("since".into(), "start".into()),
        };
        written.insert("over_time".into(), text(own, "period_agg").unwrap_or("first").to_lowercase().into());
        Ok(written)
    }

    fn conversion(&mut self, metric: &Value) -> Carried<Entry> {
        let name = name_of(metric);
        let own = &metric["type_params"]["conversion_type_params"];
        let base = self.rows(&own["base_measure"], &own["base_metric"])?;
        let mut converted = self.rows(&own["conversion_measure"], &own["conversion_metric"])?;
        if converted.contains_key("filters") || converted.contains_key("snapshot") || base.contains_key("snapshot") {
            return Err("its conversions have a filter or a balance of their own".into());
        }
        let base = self.helper(format!("base of {name}"), base)?;
        let entity = text(own, "entity").ok_or("it names no entity")?;
        let mut matches = entry([(entity, entity.into())]);
        for property in items(&own["constant_properties"]) {
            matches.insert(
                text(property, "base_property").unwrap_or_default().into(),
                property["conversion_property"].clone(),
            );
        }
        let within = if own["window"].is_null() { None } else { Some(length(&own["window"])?) };
        converted.insert(
            "follows".into(),
            entry([("metric", base.clone().into()), ("on", matches.into()), ("within", json!(within))]).into(),
        );
        let converted = self.helper(format!("conversions of {name}"), converted)?;
        let sql = if kind_of(own, "calculation") == "conversions" {
            // Naming the base gives each of its groups a value, converted or not.
            format!("{{{converted}}} + 0 * {{{base}}}")
        } else {
            format!("{{{converted}}} / {{{base}}}")
        };
        Ok(entry([("sql", sql.into())]))
    }

    fn written(&mut self, metric: &Value) -> Carried<Entry> {
        let name = name_of(metric);
        if let Some(cause) = self.rejected.get(name) {
            return Err(cause.clone());
        }
        let label = text(metric, "label").filter(|label| *label != name && !label.contains([',', '，', '、']));
        let description = text(metric, "description").filter(|description| *description != name);
        let mut written = entry([("description", json!(description)), ("synonyms", json!(label))]);
        written.extend(match kind_of(metric, "type").as_str() {
            "simple" => self.simple(metric)?,
            "ratio" => self.ratio(metric)?,
            "derived" => self.derived(metric)?,
            "cumulative" => self.cumulative(metric)?,
            "conversion" => self.conversion(metric)?,
            other => return Err(format!("its type, {other}, is not known")),
        });
        add_filters(&mut written, conditions(metric)?);
        written.insert("meaning".into(), "dbt".into());
        if metric["type_params"]["is_private"] == true {
            written.insert("hidden".into(), true.into());
        }
        Ok(written)
    }

    fn import(&mut self, metric: &'a Value) -> Carried<()> {
        let name = name_of(metric);
        if let Some(outcome) = self.done.get(name) {
            return outcome.clone();
        }
        // This is what a metric that is made of itself will find.
        self.done.insert(name, Err("it is made of itself".into()));
        let outcome = self.written(metric).map(|written| _ = self.entries.insert(name.into(), written.into()));
        self.done.insert(name, outcome.clone());
        outcome
    }
}

pub(super) fn import<'a>(
    guard: &'a Guard,
    manifest: &Manifest<'a>,
    models: &'a Models<'a>,
    rejected: &'a BTreeMap<String, String>,
    left_out: &mut Vec<String>,
) -> Map<String, Value> {
    let metrics = manifest.all("metrics");
    let mut importer =
        Importer { guard, models, metrics: metrics.clone(), rejected, done: BTreeMap::new(), entries: Map::new() };
    for metric in metrics {
        if let Err(why) = importer.import(metric) {
            left_out.push(format!("metric {}: {why}", name_of(metric)));
        }
    }
    importer.entries
}
