//! Puts a request together from the phrases' roles. A phrase that stands where it has no part is unread.

use std::sync::Arc;

use jiff::ToSpan;
use serde_json::Value;
use sqlmend_sql::stems;

use super::doubts::check_one_meaning;
use super::keywords::Keyword;
use super::roles::{Caster, Role};
use super::{Read, Unread};
use crate::{Comparison, Condition, Dated, Dimension, Grain, Metric, MetricRequest, Operator};

/// A sum of these is a number of things, so "how many" can ask for it.
const COUNTED_WORDS: &str =
    "unit item piece quantity seat license hour minute day night mile click view impression 量 数";

type Placed<T = ()> = Result<T, Unread>;

#[derive(Default)]
struct Ranking {
    is_downward: bool,
    count: Option<u32>,
}

struct Assembler<'a> {
    caster: &'a Caster<'a>,
    roles: &'a [Role],
    /// The next role to place.
    at: usize,
    request: MetricRequest,
    period: Option<Dated>,
    condition_words: Vec<String>,
    ranking: Option<Ranking>,
    /// The places of keywords that are checked once all else is known.
    pending: Vec<(usize, Keyword)>,
    /// The places of fields and grains that stand alone, as in "the region with the most".
    lone_groups: Vec<usize>,
    has_threshold: bool,
}

fn counts_things(metric: &Metric, words: &str) -> bool {
    let is_counted = |word: &String| {
        COUNTED_WORDS.split(' ').any(|known| word == known || (!known.is_ascii() && word.ends_with(known)))
    };
    let is_count = |leaf: &&Metric| leaf.measure().is_some_and(|measure| measure.is_count);
    let is_ratio = metric.is_arithmetic() && !metric.is_sum_of_parts();
    (metric.leaves().iter().all(is_count) && !is_ratio) || stems(words).iter().any(is_counted)
}

impl Assembler<'_> {
    fn unread(&self, place: usize) -> Unread {
        Unread::at(&self.caster.phrases[place.min(self.roles.len() - 1)].text)
    }

    fn keyword_at(&self, place: usize) -> Option<Keyword> {
        if let Role::Keyword(keyword) = self.roles.get(place)? { Some(*keyword) } else { None }
    }

    fn eat(&mut self, wanted: Keyword) -> bool {
        let is_there = self.keyword_at(self.at) == Some(wanted);
        self.at += usize::from(is_there);
        is_there
    }

    fn is_group_at(&self, place: usize) -> bool {
        matches!(
            self.roles.get(place),
            Some(Role::Field(_) | Role::Table(_, Some(_)) | Role::Keyword(Keyword::Grain(_)))
        )
    }

    fn set_grain(&mut self, grain: Grain, place: usize) -> Placed {
        if self.request.grain.replace(grain).is_some_and(|other| other != grain) {
            Err(self.unread(place))
        } else {
            Ok(())
        }
    }

    fn add_group(&mut self, place: usize) -> Placed {
        match &self.roles[place] {
            Role::Field(field) | Role::Table(_, Some(field)) if !self.request.by.contains(&field.name) => {
                self.request.by.push(field.name.clone())
            }
            Role::Keyword(Keyword::Grain(grain)) => self.set_grain(*grain, place)?,
            _ => {}
        }
        Ok(())
    }

    /// After "by": fields and grains, or the time to use, or what a ranking is by.
    fn groups(&mut self) -> Placed {
        while self.eat(Keyword::By) {}
        match self.roles.get(self.at) {
            Some(Role::Time(column))
                if self.period.is_some() || self.roles.iter().any(|role| matches!(role, Role::Period(_))) =>
            {
                self.request.time = Some(Dimension::of_column(self.caster.guard.catalog(), *column).name.clone());
                self.at += 1;
                return Ok(());
            }
            Some(Role::Metric(_)) if self.ranking.is_some() => return Ok(()),
            _ if !self.is_group_at(self.at) => return Err(self.unread(self.at)),
            _ => {}
        }
        loop {
            self.add_group(self.at)?;
            self.at += 1;
            let names_values =
                matches!(self.roles.get(self.at + 2), Some(Role::Value(..) | Role::Keyword(Keyword::Compare(_))));
            if self.keyword_at(self.at) != Some(Keyword::And) || !self.is_group_at(self.at + 1) || names_values {
                return Ok(());
            }
            self.at += 1;
        }
    }

    /// One field's values, perhaps with the field or its table named beside them.
    fn values(&mut self, mut is_negated: bool) -> Placed {
        let mut named_field = None;
        if let Some(Role::Field(field) | Role::Table(_, Some(field))) = self.roles.get(self.at) {
            named_field = Some(field);
            self.at += 1;
            is_negated = is_negated || self.eat(Keyword::Not);
        }
        let first = self.at;
        let Some(Role::Value(field, _)) = self.roles.get(first) else { return Err(self.unread(first)) };
        let mut stored = Vec::new();
        let mut joiners = Vec::new();
        while let Some(Role::Value(_, values)) = self.roles.get(self.at) {
            stored.extend(values.iter().cloned().map(Value::from));
            self.condition_words.push(self.caster.phrases[self.at].text.clone());
            self.at += 1;
            let joiner = self
                .keyword_at(self.at)
                .filter(|keyword| matches!(keyword, Keyword::And | Keyword::Or | Keyword::Versus));
            match (joiner, self.roles.get(self.at + 1)) {
                (Some(joiner), Some(Role::Value(other, _))) if other == field => {
                    joiners.push(joiner);
                    self.at += 1;
                }
                // "EMEA and enterprise" may be two answers, or one.
                (Some(_), Some(Role::Value(..))) => return Err(self.unread(self.at + 1)),
                _ => break,
            }
        }
        match self.roles.get(self.at) {
            Some(Role::Field(other) | Role::Table(_, Some(other))) if other == field => self.at += 1,
            Some(Role::Table(table, _)) if self.names_rows_with(*table, field) => self.at += 1,
            _ => {}
        }
        self.eat(Keyword::Outside);
        let is_repeated = self.request.conditions.iter().any(|condition| condition.field.as_ref() == Some(&field.name));
        // "Excluding web enterprise" leaves out one kind of row, which no two conditions say.
        let is_half_negated = is_negated && matches!(self.roles.get(self.at), Some(Role::Value(..) | Role::Term(_)));
        if is_repeated || is_half_negated || named_field.is_some_and(|named| named != field) {
            return Err(self.unread(first));
        }
        // "In EMEA and APAC" may ask for their sum or for each, unless the question groups by them anyway.
        if joiners.contains(&Keyword::Versus) && !self.request.by.contains(&field.name) {
            self.request.by.push(field.name.clone());
        } else if joiners.contains(&Keyword::And) && !joiners.contains(&Keyword::Or) && !is_negated {
            self.pending.push((first, Keyword::And));
        }
        self.request.conditions.push(match (stored.len(), is_negated) {
            (1, false) => Condition::new(&field.name, Operator::Equal, stored.remove(0)),
            (1, true) => Condition::new(&field.name, Operator::NotEqual, stored.remove(0)),
            (_, false) => Condition::new(&field.name, Operator::In, stored),
            (_, true) => Condition::new(&field.name, Operator::NotIn, stored),
        });
        Ok(())
    }

    /// Whether "urgent tickets" or "Japan customers" says no more than the value does.
    fn names_rows_with(&self, table: sqlmend_catalog::TableId, field: &Dimension) -> bool {
        let semantics = &self.caster.glossary.semantics;
        semantics.tables_above(self.caster.guard.catalog(), table).contains(&field.table)
    }

    fn house_rules(&mut self, is_lifted: bool) -> Placed {
        loop {
            let Some(Role::HouseRule(name)) = self.roles.get(self.at) else { return Err(self.unread(self.at)) };
            let Caster { glossary, guard, metrics, .. } = self.caster;
            let applies = |metric: &Arc<Metric>| glossary.house_rules_of(guard, metric).contains(name);
            if !is_lifted
                && (!metrics.iter().all(applies)
                    || self.caster.question.earlier.is_some_and(|earlier| earlier.include.contains(name)))
            {
                return Err(self.unread(self.at));
            }
            if is_lifted {
                self.request.include.push(name.clone());
            }
            self.at += 1;
            if self.keyword_at(self.at) != Some(Keyword::And)
                || !matches!(self.roles.get(self.at + 1), Some(Role::HouseRule(_)))
            {
                return Ok(());
            }
            self.at += 1;
        }
    }

    /// "Above 500", after what it tests.
    fn threshold(&mut self, field: &str) -> Placed<bool> {
        let Some(Keyword::Compare(op)) = self.keyword_at(self.at) else { return Ok(false) };
        let Some(Role::Number(number)) = self.roles.get(self.at + 1) else { return Err(self.unread(self.at)) };
        let number: Value = number.parse().map_err(|_| self.unread(self.at + 1))?;
        self.request.conditions.push(Condition::new(field, op, number));
        self.at += 2;
        Ok(true)
    }

    fn metric_threshold(&mut self, metric: &Metric) -> Placed {
        let place = self.at;
        if self.threshold(&metric.name)? {
            // "Above 5" may be 5% or 500%.
            if metric.unit.as_deref() == Some("percent") {
                return Err(self.unread(place));
            }
            self.has_threshold = true;
        }
        Ok(())
    }

    fn rank(&mut self, is_downward: bool, place: usize) -> Placed {
        let ranking = self.ranking.get_or_insert(Ranking { is_downward, count: None });
        if ranking.is_downward != is_downward {
            return Err(self.unread(place));
        }
        if let Some(Role::Number(number)) = self.roles.get(self.at) {
            ranking.count = Some(number.parse().ok().filter(|count| *count > 0).ok_or_else(|| Unread::at(number))?);
            self.at += 1;
        }
        Ok(())
    }

    fn compare(&mut self, comparison: Comparison, place: usize) -> Placed {
        if self.request.compare.replace(comparison).is_some_and(|other| other != comparison) {
            Err(self.unread(place))
        } else {
            Ok(())
        }
    }

    /// "Versus last year" is a comparison beside a shorter period, and "versus last month" beside this month.
    fn versus_period(&mut self, other: &Dated, place: usize) -> Placed {
        let Some(own) = self.period.as_ref().map(|dated| &dated.period) else { return Err(self.unread(place)) };
        let before = self.caster.glossary.semantics.business_calendar.before(own);
        let days = (other.period.start, other.period.end);
        if days == (before.start, before.end) && own.start.day() == 1 && own.end.day() == 1 {
            return self.compare(Comparison::Previous, place);
        }
        if days == (own.start.saturating_sub(1.year()), own.end.saturating_sub(1.year())) {
            return self.compare(Comparison::Year, place);
        }
        Err(self.unread(place))
    }

    fn keyword(&mut self, keyword: Keyword, place: usize) -> Placed {
        let next = self.roles.get(self.at);
        match keyword {
            Keyword::By => self.groups()?,
            Keyword::Each(grain) => self.set_grain(grain, place)?,
            Keyword::Grain(_) => self.lone_groups.push(place),
            Keyword::Top(is_downward) => self.rank(is_downward, place)?,
            Keyword::Which if self.is_group_at(self.at) => {}
            Keyword::Including => self.house_rules(true)?,
            Keyword::Not if matches!(next, Some(Role::HouseRule(_))) => self.house_rules(false)?,
            Keyword::Not => self.values(true)?,
            Keyword::With
                if matches!(next, Some(Role::Field(_) | Role::Value(..) | Role::Keyword(Keyword::Top(_)))) => {}
            Keyword::With
                if matches!(next, Some(Role::Metric(_)))
                    && matches!(self.keyword_at(self.at + 1), Some(Keyword::Compare(_))) => {}
            Keyword::It
                if self.caster.metrics.len() == 1 && matches!(next, Some(Role::Keyword(Keyword::Compare(_)))) =>
            {
                self.metric_threshold(&self.caster.metrics[0])?;
            }
            Keyword::Versus => match next {
                Some(Role::Period(other)) => {
                    self.at += 1;
                    self.versus_period(other, self.at - 1)?;
                }
                Some(Role::Metric(_) | Role::Keyword(Keyword::Previous(_) | Keyword::YearEarlier)) => {}
                _ => return Err(self.unread(place)),
            },
            Keyword::Previous(_) => {
                // Alone, "the month before" is a period of its own.
                let is_compared =
                    place.checked_sub(1).and_then(|before| self.keyword_at(before)) == Some(Keyword::Versus);
                let text = self.caster.phrases[place].text.to_lowercase();
                if !is_compared && ["before", "period", "上期"].iter().any(|ending| text.ends_with(ending)) {
                    return Err(self.unread(place));
                }
                self.compare(Comparison::Previous, place)?;
                self.pending.push((place, keyword));
            }
            Keyword::YearEarlier => self.compare(Comparison::Year, place)?,
            Keyword::And => {}
            Keyword::Also | Keyword::FollowingUp if self.caster.question.earlier.is_some() => {}
            Keyword::HowMany | Keyword::AtEnd | Keyword::Now | Keyword::AllTime | Keyword::Change => {
                self.pending.push((place, keyword))
            }
            _ => return Err(self.unread(place)),
        }
        Ok(())
    }

    fn place_next(&mut self) -> Placed {
        let place = self.at;
        let roles = self.roles;
        let names_values = |from: usize| matches!(roles.get(from), Some(Role::Value(..)));
        let is_negated_value = self.keyword_at(place + 1) == Some(Keyword::Not) && names_values(place + 2);
        match &roles[place] {
            Role::Value(..) => return self.values(false),
            Role::Field(_) | Role::Table(_, Some(_)) if names_values(place + 1) || is_negated_value => {
                return self.values(false);
            }
            _ => self.at += 1,
        }
        match &roles[place] {
            Role::Keyword(keyword) => self.keyword(*keyword, place)?,
            Role::Metric(metric) => self.metric_threshold(metric)?,
            Role::Term(term) => {
                self.request.conditions.push(Condition::term(&term.name));
                self.condition_words.push(self.caster.phrases[place].text.clone());
            }
            Role::Field(field) if field.expression.ty.is_number() && self.threshold(&field.name)? => {}
            Role::Field(_) | Role::Table(_, Some(_)) => self.lone_groups.push(place),
            Role::Period(_) if !self.caster.question.change_words.is_empty() => {}
            Role::Period(dated) if self.period.is_none() => self.period = Some(dated.clone()),
            _ => return Err(self.unread(place)),
        }
        Ok(())
    }

    /// Several metrics must stand together. Otherwise a period or a value may belong to only one of them.
    fn check_metrics_stand_together(&self) -> Placed {
        let places: Vec<usize> =
            (0..self.roles.len()).filter(|&place| matches!(self.roles[place], Role::Metric(_))).collect();
        for pair in places.windows(2) {
            let is_joined = |place: usize| {
                matches!(self.keyword_at(place), Some(Keyword::And | Keyword::Versus | Keyword::HowMany))
            };
            let has_joiner = (pair[0] + 1..pair[1]).any(|place| self.keyword_at(place) != Some(Keyword::HowMany));
            let is_tested = matches!(self.keyword_at(pair[1] + 1), Some(Keyword::Compare(_)));
            let is_condition = self.keyword_at(pair[1] - 1) == Some(Keyword::With);
            if !((is_condition && is_tested) || (has_joiner && (pair[0] + 1..pair[1]).all(is_joined))) {
                return Err(self.unread(pair[1]));
            }
        }
        Ok(())
    }

    fn is_one(&self, grain: Grain) -> bool {
        let calendar = self.caster.glossary.semantics.business_calendar;
        match (self.request.grain, self.request.from.zip(self.request.to)) {
            (Some(own), _) => own == grain,
            (None, Some(days)) => {
                calendar.whole(grain, days.0, 0) == days
                    && (grain > Grain::Week || days.0.day() != 1 || days.1.day() != 1)
            }
            (None, None) => false,
        }
    }

    fn check_pending(&self, place: usize, keyword: Keyword) -> Placed {
        let metrics = &self.caster.metrics;
        let are_levels = metrics.iter().all(|metric| metric.is_level());
        let holds = match keyword {
            Keyword::HowMany => self.roles.iter().zip(self.caster.phrases).all(|(role, phrase)| match role {
                Role::Metric(metric) => {
                    counts_things(metric, &phrase.text) && !self.has_threshold && self.lone_groups.is_empty()
                }
                _ => true,
            }),
            Keyword::AtEnd => are_levels && (self.period.is_some() || self.request.grain.is_some()),
            Keyword::Now => {
                // A count of events, such as active users, has no present value.
                let is_state = |leaf: &Metric| {
                    leaf.measure().is_some_and(|measure| {
                        measure.is_count
                            && !measure.expression.spelt(|_| String::new()).to_lowercase().contains("distinct")
                    })
                };
                self.period.is_none() && (are_levels || metrics.iter().all(|metric| is_state(metric)))
            }
            Keyword::AllTime => self.period.is_none() && !self.caster.leaves().any(|leaf| leaf.is_level()),
            Keyword::Change => self.request.compare.is_some(),
            Keyword::Previous(grain) => grain.is_none_or(|grain| self.is_one(grain)),
            _ => matches!(&self.roles[place], Role::Value(field, _) if self.request.by.contains(&field.name)),
        };
        if holds { Ok(()) } else { Err(self.unread(place)) }
    }

    fn settle_ranking(&mut self) -> Placed {
        let Some(ranking) = &self.ranking else { return Ok(()) };
        let top = self.roles.iter().position(|role| matches!(role, Role::Keyword(Keyword::Top(_)))).unwrap_or_default();
        let group_count = self.request.by.len() + usize::from(self.request.grain.is_some());
        // With no number, only "which region" asks for one. "Top regions" and "the highest by region" do not say.
        let is_singular = |&place: &usize| {
            let text = &self.caster.phrases[place].text;
            sqlmend_sql::spelling::singular(&text.to_lowercase()) == text.to_lowercase()
                && !self.caster.question.text.contains("哪些")
        };
        let asks_for_one = self.lone_groups.iter().any(is_singular);
        // "The top 3 regions by month" ranks within each month.
        let is_about_its_groups = !self.lone_groups.is_empty() || self.caster.question.earlier.is_some();
        // 前三个月 is the first three months, unless another word asks for the best of them.
        let mut tops = (0..self.roles.len()).filter(|&place| matches!(self.keyword_at(place), Some(Keyword::Top(_))));
        let counts_periods = self.request.grain.is_some() && tops.all(|place| self.caster.phrases[place].text == "前");
        let [metric] = &self.caster.metrics[..] else { return Err(self.unread(top)) };
        if group_count != 1
            || counts_periods
            || !is_about_its_groups
            || self.request.compare.is_some()
            || (ranking.count.is_none() && !asks_for_one)
        {
            return Err(self.unread(top));
        }
        self.request.order = vec![format!("{}{}", if ranking.is_downward { "-" } else { "" }, metric.name)];
        self.request.limit = ranking.count.or(Some(1));
        Ok(())
    }

    /// Keeps what a follow-up leaves unsaid.
    fn inherit(&mut self, earlier: &MetricRequest) {
        let says = |wanted: Keyword| (0..self.roles.len()).any(|place| self.keyword_at(place) == Some(wanted));
        let regroups = !self.request.by.is_empty() || self.request.grain.is_some();
        let clears_period = says(Keyword::AllTime) || says(Keyword::Now);
        let adds = says(Keyword::Also);
        let request = &mut self.request;
        if request.by.is_empty() || adds {
            let added = std::mem::replace(&mut request.by, earlier.by.clone());
            request.by.extend(added.into_iter().filter(|field| !earlier.by.contains(field)));
        }
        request.grain = request.grain.or(earlier.grain);
        let keeps_metrics = earlier.metrics.iter().all(|metric| request.metrics.contains(metric));
        let mut kept = earlier.conditions.clone();
        kept.retain(|old| {
            let tests_metric = old.field.as_ref().is_some_and(|field| earlier.metrics.contains(field));
            let is_replaced = request.conditions.iter().any(|new| new.field == old.field && new.term == old.term);
            // "By region" after "in EMEA" asks for every region.
            let is_regrouped = regroups
                && old.field.as_ref().is_some_and(|field| request.by.contains(field) && !earlier.by.contains(field));
            !is_replaced && !is_regrouped && (!tests_metric || (keeps_metrics && !regroups))
        });
        request.conditions.splice(0..0, kept);
        if self.period.is_none() && !clears_period {
            request.from = earlier.from;
            request.to = earlier.to;
        }
        if keeps_metrics {
            request.time = request.time.take().or(earlier.time.clone());
        }
        request.include.extend(earlier.include.iter().cloned());
        request.include.dedup();
        request.compare = request.compare.or(earlier.compare);
        if !regroups {
            let renamed =
                |key: &String| match earlier.metrics.iter().find(|metric| key.trim_start_matches('-') == *metric) {
                    Some(old) if !keeps_metrics => key.replace(old, &request.metrics[0]),
                    _ => key.clone(),
                };
            request.order = earlier.order.iter().map(renamed).collect();
            request.limit = earlier.limit;
        }
    }

    fn settle_period(&mut self) {
        if let Some(dated) = &mut self.period {
            let tomorrow = self.caster.question.today.saturating_add(1.day());
            // A period that is still running is compared with as much of the earlier year's.
            if self.request.compare == Some(Comparison::Year) && dated.period.start < tomorrow {
                dated.period.end = dated.period.end.min(tomorrow);
            }
            self.request.from = Some(dated.period.start);
            self.request.to = Some(dated.period.end);
            let calendar = self.caster.glossary.semantics.business_calendar;
            self.request.compare_like_with_like(calendar.unit_so_far(&dated.period, self.caster.question.today));
        }
        let is_dated = self.period.is_some() || self.request.grain.is_some();
        let inherits_time = self.caster.question.earlier.is_some_and(|earlier| earlier.time.is_some());
        for leaf in self.caster.leaves().filter(|leaf| leaf.times.len() > 1) {
            let chosen = self.caster.question.chosen_times.iter().find(|time| leaf.times.contains(time));
            if is_dated && self.request.time.is_none() && !inherits_time {
                self.request.time =
                    chosen.map(|&time| Dimension::of_column(self.caster.guard.catalog(), time).name.clone());
            }
        }
    }
}

pub(super) fn assemble(caster: &Caster, roles: &[Role]) -> Result<Read, Unread> {
    if roles.is_empty() || caster.metrics.is_empty() {
        return Err(Unread::default());
    }
    let mut assembler = Assembler {
        caster,
        roles,
        at: 0,
        request: MetricRequest::new(caster.metrics.iter().map(|metric| &metric.name)),
        period: None,
        condition_words: Vec::new(),
        ranking: None,
        pending: Vec::new(),
        lone_groups: Vec::new(),
        has_threshold: false,
    };
    while assembler.at < roles.len() {
        assembler.place_next()?;
    }
    assembler.check_metrics_stand_together()?;
    for place in assembler.lone_groups.clone() {
        if assembler.ranking.is_none() && !assembler.has_threshold {
            return Err(assembler.unread(place));
        }
        assembler.add_group(place)?;
    }
    assembler.settle_period();
    if let Some(earlier) = caster.question.earlier {
        assembler.inherit(earlier);
    }
    assembler.settle_ranking()?;
    // With no groups, "above 100" is about single rows.
    if assembler.has_threshold && assembler.request.by.is_empty() && assembler.request.grain.is_none() {
        let place = roles.iter().position(|role| matches!(role, Role::Keyword(Keyword::Compare(_))));
        return Err(assembler.unread(place.unwrap_or_default()));
    }
    for &(place, keyword) in &assembler.pending {
        assembler.check_pending(place, keyword)?;
    }
    check_one_meaning(caster, roles, &assembler.request)?;
    Ok(Read { request: assembler.request, period: assembler.period, condition_words: assembler.condition_words })
}
