//! A step's bars for the HTML report. The page's `drawing.js` draws the same bars on the same axis, and a test compares them.

use serde::Serialize;

use crate::Answer;

#[derive(Serialize)]
pub(super) struct Chart {
    bars: Vec<Bar>,
    /// Each with its place, in hundredths of the axis.
    ticks: Vec<(String, f64)>,
}

#[derive(Serialize)]
struct Bar {
    label: String,
    value: String,
    start: f64,
    length: f64,
    is_falling: bool,
}

impl Chart {
    pub fn of(answer: &Answer, [labels, figures]: [usize; 2]) -> Option<Self> {
        let values: Vec<f64> = answer
            .rows
            .iter()
            .map(|row| row[figures].as_f64().filter(|value| value.is_finite()).unwrap_or(0.0))
            .collect();
        let low = values.iter().copied().fold(0.0, f64::min);
        let high = values.iter().copied().fold(0.0, f64::max);
        let extent = if high > low { high - low } else { 1.0 };
        let magnitude = 10f64.powf((extent / 4.0).log10().floor());
        let step =
            magnitude * [1.0, 2.0, 2.5, 5.0, 10.0].into_iter().find(|factor| 4.0 * factor * magnitude >= extent)?;
        let first = (low / step).floor() as i32;
        let last = ((high / step).ceil() as i32).max(first + 1);
        let place = |value: f64| 100.0 * (value / step - f64::from(first)) / f64::from(last - first);
        let bar = |(row, value): (&Vec<crate::Value>, f64)| Bar {
            label: row[labels].to_string(),
            value: answer.columns[figures].shown(&row[figures]).to_string(),
            start: place(value.min(0.0)),
            length: place(value.max(0.0)) - place(value.min(0.0)),
            is_falling: value < 0.0,
        };
        let tick = |count: i32| {
            let value = f64::from(count) * step;
            (format!("{value:.6e}").parse().unwrap_or(value).to_string(), place(value))
        };
        Some(Self {
            bars: answer.rows.iter().zip(values).map(bar).collect(),
            ticks: (first..=last).map(tick).collect(),
        })
    }
}
