//! Questions in which every word has a place, and which a person may still mean in two ways.

use sqlmend_sql::stems;

use super::Unread;
use super::keywords::Keyword;
use super::roles::{Caster, Role};
use crate::{Dimension, Metric, MetricRequest};

const BEGINNING_WORDS: &str =
    "created creation signup signed joined registered onboarded onboarding opened since added";
const NAME_WORDS: [&str; 4] = ["name", "nm", "名称", "姓名"];

/// Whether the field would be read from the version that a thing had when it began: "Gold customers".
fn takes_first_version(caster: &Caster, leaf: &Metric, field: &Dimension) -> bool {
    let catalog = caster.guard.catalog();
    let Some(home) = leaf.table() else { return false };
    let Ok(located) = caster.glossary.semantics.locate(catalog, home, &field.name, &[]) else { return false };
    let [hop] = &located.path[..] else { return false };
    !leaf.times.is_empty() && catalog.table(home).is_unique_on(&[hop.pairs[0].0.position])
}

/// Whether it counts things that last, such as customers, and is dated by when each began.
fn counts_arrivals(caster: &Caster, leaf: &Metric) -> bool {
    let catalog = caster.guard.catalog();
    let (Some(table), Some(measure), Some(&time)) = (leaf.table(), leaf.measure(), leaf.times.first()) else {
        return false;
    };
    let is_name = |name: &str| stems(name).last().is_some_and(|word| NAME_WORDS.contains(&word.as_str()));
    let has_names = catalog.table(table).columns.iter().any(|column| is_name(&column.name));
    let time_words = stems(&catalog.column(time).name);
    let is_beginning = BEGINNING_WORDS.split(' ').any(|word| time_words.iter().any(|own| own.starts_with(word)));
    let says_so = leaf.description.is_some() || stems(&leaf.name).len() > 1;
    measure.is_count && has_names && is_beginning && !says_so
}

pub(super) fn check_one_meaning(caster: &Caster, roles: &[Role], request: &MetricRequest) -> Result<(), Unread> {
    let says_now = roles.iter().any(|role| matches!(role, Role::Keyword(Keyword::Now)));
    let is_dated = request.from.is_some() || request.grain.is_some();
    for (role, phrase) in roles.iter().zip(caster.phrases) {
        let is_doubtful = match role {
            Role::Field(field) | Role::Value(field, _) => {
                let has_versions = caster.glossary.semantics.validity_of(field.table).is_some();
                has_versions && (says_now || caster.leaves().any(|leaf| takes_first_version(caster, leaf, field)))
            }
            Role::Metric(metric) => is_dated && counts_arrivals(caster, metric),
            _ => false,
        };
        if is_doubtful {
            return Err(Unread::at(&phrase.text));
        }
    }
    Ok(())
}
