//! Whether the numbers in a model's prose come from the rows that it was shown.

use crate::{Answer, Value};

/// Among more rows than this, some difference or ratio would match almost any number by chance.
const FEW_ROWS: usize = 12;

/// Each number in a text, with its count of decimals and whether it is a percentage.
fn numbers(text: &str) -> impl Iterator<Item = (f64, i32, bool)> {
    text.split_inclusive(|c: char| !(c.is_ascii_digit() || c == '.' || c == ',')).flat_map(|run| {
        let digits = run.trim_end_matches(|c: char| !c.is_ascii_digit()).trim_start_matches(['.', ',']);
        let is_grouped = digits.split('.').next().unwrap_or_default().split(',').skip(1).all(|group| group.len() == 3);
        let whole = if is_grouped { digits.replace(',', "") } else { digits.to_owned() };
        // What is not one number, such as 1,2 or 1.2.3, is several.
        let parts: Vec<String> = if whole.parse::<f64>().is_ok() {
            vec![whole]
        } else {
            whole.split(['.', ',']).map(str::to_owned).collect()
        };
        let is_percentage = run.ends_with(['%', '％']);
        parts.into_iter().filter_map(move |part| {
            Some((
                part.parse().ok()?,
                part.split_once('.').map_or(0, |(_, decimals)| decimals.len() as i32),
                is_percentage,
            ))
        })
    })
}

/// The numbers that some answers hold, and those that one step of arithmetic gives.
#[derive(Default)]
pub(crate) struct Grounds {
    amounts: Vec<f64>,
    percentages: Vec<f64>,
}

impl Grounds {
    fn compare(&mut self, a: f64, b: f64) {
        self.amounts.push(a - b);
        self.percentages.extend([a / b, b / a, a / b - 1.0, b / a - 1.0].map(|share| 100.0 * share));
    }

    /// `given` is text whose numbers may be repeated, such as the question.
    pub fn of(answers: &[&Answer], given: &str) -> Self {
        let mut grounds = Self::default();
        let texts = answers.iter().flat_map(|answer| {
            answer
                .rows
                .iter()
                .flatten()
                .filter_map(Value::as_text)
                .chain(answer.sql.iter().flat_map(|sql| sql.split('\'').skip(1).step_by(2)))
        });
        grounds.amounts.extend(texts.chain([given]).flat_map(numbers).map(|(number, ..)| number));
        let mut lone = Vec::new();
        for answer in answers {
            grounds.amounts.push(answer.rows.len() as f64);
            for column in 0..answer.columns.len() {
                let values: Vec<f64> = answer.rows.iter().filter_map(|row| row[column].as_f64()).collect();
                let total: f64 = values.iter().sum();
                grounds.amounts.extend(values.iter().copied().chain((!answer.truncated).then_some(total)));
                grounds.percentages.extend(values.iter().flat_map(|value| [*value, 100.0 * value]));
                if values.len() <= FEW_ROWS {
                    grounds.percentages.extend(values.iter().map(|value| 100.0 * value / total));
                    values.windows(2).for_each(|pair| grounds.compare(pair[0], pair[1]));
                }
            }
            if answer.rows.len() <= FEW_ROWS {
                for row in answer.rows.iter() {
                    let values: Vec<f64> = row.iter().filter_map(Value::as_f64).collect();
                    values.windows(2).for_each(|pair| grounds.compare(pair[0], pair[1]));
                    if answer.rows.len() == 1 {
                        lone.extend(values);
                    }
                }
            }
        }
        (0..lone.len().min(FEW_ROWS))
            .for_each(|later| (0..later).for_each(|earlier| grounds.compare(lone[earlier], lone[later])));
        grounds
    }

    /// A number may be rounded, and its sign may be left to the words.
    pub fn support(&self, prose: &str) -> bool {
        numbers(prose).all(|(number, decimals, is_percentage)| {
            let known = if is_percentage { &self.percentages } else { &self.amounts };
            known.iter().any(|exact| (exact.abs() - number).abs() <= 0.500_001 * 10_f64.powi(-decimals))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ResultColumn, Type};

    #[test]
    fn a_number_may_be_rounded_or_derived_but_not_invented() {
        let rows = vec![
            vec![Value::Text("2026-02".into()), Value::Float(1234.56)],
            vec![Value::Text("2026-03".into()), Value::Integer(1000)],
        ];
        let answer = Answer { rows, columns: vec![ResultColumn::new("", Type::Unknown); 2], ..Answer::default() };
        let grounds = Grounds::of(&[&answer], "");
        assert!(grounds.support("It was 1,234.6 in 2026-02, then fell by 234.56, or 19%. In all, 2234.56."));
        assert!(
            ["It was 1,243.56.", "It fell 25%.", "It fell by 19.", "下降了300元", "See 7.7.7"]
                .iter()
                .all(|prose| !grounds.support(prose))
        );
    }
}
