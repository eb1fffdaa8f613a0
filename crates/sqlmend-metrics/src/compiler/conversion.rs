//! A conversion: each later row counts for the latest earlier row that it matches, and takes that row's period and keys.

use sqlmend_sql::sentence;

use super::asked::Asked;
use super::frames::Timing;
use super::planning::Part;
use super::scope::Scope;
use super::setting::Step;
use super::writer::{Select, Writer};
use crate::Grain;
use crate::expression::Piece;
use crate::semantic::{Conversion, Length, Measure};

/// The later rows as a step, and the measure in terms of its columns.
struct LaterRows {
    step: String,
    values: Vec<String>,
    measure: String,
}

impl Writer<'_> {
    fn later_rows(&mut self, name: &str, measure: &Measure, conversion: &Conversion, grain: Grain) -> Step<LaterRows> {
        let mut scope = Scope::new(conversion.table, name);
        scope.time = Some(conversion.time.clone());
        let day = self.period_of(&mut scope, &conversion.time, grain)?;
        let mut items =
            vec!["ROW_NUMBER() OVER () AS conversion_number".to_owned(), format!("{day} AS conversion_day")];
        for (number, (_, own)) in (1..).zip(&conversion.pairs) {
            items.push(format!("{} AS match_{number}", self.field(&mut scope, own)?));
        }
        let mut values = Vec::new();
        let mut spelt = String::new();
        for piece in &measure.expression.pieces {
            match piece {
                Piece::Text(text) | Piece::Name(text) => spelt += text,
                Piece::Column(column) => {
                    let value = self.column_name(&format!("converted {}", self.catalog.column(*column).name));
                    items.push(format!(
                        "{} AS {value}",
                        self.column(&mut scope, &[], *column, &measure.expression.constants)?
                    ));
                    spelt += &value;
                    values.push(value);
                }
            }
        }
        let conditions = self.house_conditions(&mut scope)?;
        let step =
            self.add_step("conversions", "", Select { items, from: scope.from, conditions, grouped: 0 }.to_string());
        Ok(LaterRows { step, values, measure: spelt })
    }

    pub fn conversion_query(
        &mut self,
        part: &Part,
        asked: &Asked,
        measure: &Measure,
        conversion: &Conversion,
    ) -> Step<Select> {
        let (leaf, column) = &part.measures[0];
        if matches!(part.timing, Timing::Frames(_) | Timing::Days(..)) {
            return Err(sentence!(
                "`{}` is a conversion, so it cannot be moved or accumulated period by period",
                leaf.name
            )
            .into());
        }
        let mut rows = self.rows_of(part, asked)?;
        let time = self.time_of(&rows.scope)?;
        // Two times are compared only as finely as both are known.
        let grain = time.grain.max(conversion.time.grain).unwrap_or(Grain::Day);
        let LaterRows { step, values, measure } = self.later_rows(&leaf.name, measure, conversion, grain)?;
        let mut items = self.key_items(&mut rows, asked)?;
        let day = self.period_of(&mut rows.scope, &time, grain)?;
        let mut matches = Vec::new();
        for (number, (earlier, _)) in (1..).zip(&conversion.pairs) {
            matches.push(format!("{step}.match_{number} = {}", self.field(&mut rows.scope, earlier)?));
        }
        matches.push(format!("{day} <= {step}.conversion_day"));
        if let Some(within) = conversion.within {
            let too_early =
                self.dates.later(&format!("{step}.conversion_day"), Length { count: -within.count, ..within });
            matches.push(format!("{day} > {too_early}"));
        }
        // Earlier rows of one day are told apart by their keys, so that the result does not depend on their order.
        let mut order = vec![format!("{day} DESC")];
        for key in &asked.keys {
            let located = self.locate(&rows.scope, &key.field)?;
            order.push(self.field(&mut rows.scope, &located)?);
        }
        rows.scope.from.push(format!("JOIN {step} ON {}", matches.join("\n  AND ")));
        let place = self.column_name("place");
        items.extend(values.iter().map(|value| format!("{step}.{value}")));
        items.push(format!(
            "ROW_NUMBER() OVER (PARTITION BY {step}.conversion_number ORDER BY {}) AS {place}",
            order.join(", ")
        ));
        let matched = Select { items, from: rows.scope.from, conditions: rows.conditions, grouped: 0 };
        let from = vec![self.add_step("matches", "", matched.to_string())];
        let mut items = asked.key_columns();
        let grouped = items.len();
        // With no conversion at all there is no value, as for a group that has none.
        let value = if leaf.follows_dbt && grouped == 0 {
            format!("CASE WHEN COUNT(*) > 0 THEN {measure} END")
        } else {
            measure
        };
        items.push(format!("{value} AS {column}"));
        Ok(Select { items, from, conditions: vec![format!("{place} = 1")], grouped })
    }
}
