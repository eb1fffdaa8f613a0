mod scale;

use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Admitted, Definition, Departure, Edit, Remedy, Sentence, Severity, Span, Violation, sentence};

use self::scale::scale;
use super::Rule;
use crate::inspect::{Inspection, Observed};

pub(super) const RULE: Rule = rule! {
    /// The question names a metric or a term of the semantic file, and the query departs from its definition.
    ///
    /// It measures another column, lacks a required filter, or is in another unit. Where the query reads the metric's table
    /// and measures nothing else, the definition is written in. A missing filter that changes nothing is not reported.
    ///
    /// A question that adds other words to the name, such as "including tax", is not that metric. Its query is left as it
    /// is, the finding is a note, and the defined query is an alternative.
    name: "metric-definition", when: Prepared, permits: Everything, check: check
};

const OTHER_STATISTIC: &str = "average|avg|mean|median|highest|lowest|largest|smallest|biggest|max|maximum|min|minimum|most|least|single|per|\
    哪|均|平均|最高|最低|最大|最小|每";
const COUNTS: &str = "how many|number of|count|几|多少个|多少位|多少笔|多少客户|多少订单|数量";
const NEGATES: &str = "not|non|other|except|excluding|exclude|without|apart|besides|不|非|除|以外";
const OTHER_UNIT: &str = "cents|thousands|millions|billions|percent|percentage|share|%|分为单位|万|亿|千|百分|占比";

/// One way to compute a definition, beside the query.
struct Form<'s, 'a> {
    inspection: &'s Inspection<'a>,
    name: &'a str,
    defined: &'a Admitted,
    measure: &'a Node,
    /// It is one of the metrics that the named one is computed from.
    is_part: bool,
}

/// A place where the query computes a measure.
type Carrier<'a> = (SelectId, Clause, &'a Node);

impl<'a> Form<'_, 'a> {
    fn stated(&self) -> String {
        format!("{} is defined as {}", self.name, self.defined.sql())
    }

    fn carriers(&self, wanted: &Node) -> Vec<Carrier<'a>> {
        let inspection = self.inspection;
        let tree = self.inspection.tree;
        let columns = self.defined.tree.lineage(wanted);
        let own_table = self.defined.tables().next().map(|(table, _)| table);
        let any_function = self.is_part || inspection.question.says(OTHER_STATISTIC);
        let computes = |&(select, _, node): &Carrier| match (wanted.call(), node.call()) {
            (Some(wanted), Some(found)) if wanted.name == "count" && !wanted.distinct => {
                let counts = ["count", "sum"].contains(&found.name.as_str())
                    && (found.name == "count" || tree.lineage(node).is_empty());
                found.aggregate
                    && (counts || (self.is_part && found.name == "avg"))
                    && tree.sources.iter().any(|source| source.table() == own_table)
            }
            (Some(wanted), Some(found)) if wanted.name == "count" => {
                let related = |&column: &_| columns.iter().any(|&own| inspection.guard.links().relates(own, column));
                // Counting the rows of a subquery, or of the table that the key refers to, may be the same count.
                let counts_other_rows = tree.tables_read_by(select).all(|table| Some(table) != own_table);
                found.name == "count"
                    && (counts_other_rows || (found.distinct && tree.lineage(node).iter().any(related)))
            }
            (Some(wanted), Some(found)) => {
                let is_average_by_hand = wanted.name == "avg"
                    && found.name == "sum"
                    && inspection.nodes.iter().any(|(_, _, other)| other.calls(&["count"]));
                (found.aggregate || found.windowed)
                    && (found.name == wanted.name || is_average_by_hand || (any_function && found.name != "count"))
                    && tree.lineage(node) == columns
            }
            // The metric of single rows needs no aggregate.
            (Some(wanted), None) => {
                wanted.name != "count"
                    && node.slot().is_some()
                    && !tree.is_aggregated(select)
                    && columns.len() == 1
                    && tree.lineage(node) == columns
            }
            _ => false,
        };
        inspection.nodes.iter().copied().filter(computes).collect()
    }

    /// The outermost SELECT's only measure, which may be replaced whole.
    fn lone_item(&self) -> Option<(SelectId, &'a Node)> {
        let tree = self.inspection.tree;
        let main = self.inspection.tree.main()?;
        let mut items = tree.select(main).items.iter().map(|item| &item.node).filter(|node| node.has_aggregate());
        let is_plain = |node: &&Node| {
            node.walk().filter(|part| part.is_aggregate()).count() == 1
                && node.walk().all(|part| !matches!(part.op, Op::Case { .. }))
        };
        let only = items.next().filter(|node| items.next().is_none() && is_plain(node))?;
        (self.inspection.intent.definitions.iter().filter(|named| named.measures()).count() == 1 && !self.is_part)
            .then_some((main, only))
    }

    /// Whether the question has a number beside its periods and its "top 5", which the query may compute with.
    fn has_own_number(&self) -> bool {
        let rest = self
            .inspection
            .intent
            .periods
            .iter()
            .fold(self.inspection.question.text.clone(), |text, (period, _)| text.replace(&period.phrase, ""));
        let limit = self.inspection.tree.root().limit.map(|limit| limit.to_string());
        rest.split(|c: char| !c.is_ascii_digit()).any(|digits| !digits.is_empty() && Some(digits) != limit.as_deref())
    }

    fn rewrite(&self) -> Remedy {
        let inspection = self.inspection;
        let description = sentence!("compute {} as defined", self.name);
        let written = self
            .lone_item()
            .filter(|_| {
                !inspection.question.says(OTHER_STATISTIC) || self.measure.walk().any(|part| part.calls(&["avg"]))
            })
            .and_then(|(main, item)| {
                let own_table = self.defined.tables().next()?.0;
                inspection.defined().only_source(main, own_table)?;
                // Another function, a number in the question, or a join to the rows below may all be meant.
                let function = |node: &Node| {
                    node.walk().find_map(|part| part.call().filter(|call| call.aggregate)).map(|call| call.name.clone())
                };
                let is_below = |table| {
                    inspection
                        .guard
                        .links()
                        .touching(own_table)
                        .any(|link| link.parent() == own_table && link.child() == table && table != own_table)
                };
                let keeps_columns = inspection.tree.lineage(item) == self.defined.tree.lineage(self.measure);
                if function(item) != function(self.measure)
                    || self.has_own_number()
                    || (!keeps_columns && inspection.tree.tables_read_by(main).any(is_below))
                {
                    return None;
                }
                let text = inspection.defined().borrowed(main, self.defined, self.measure)?;
                let uses = inspection.tree.nodes_of(main).filter(|(clause, node)| {
                    node.span == item.span
                        || (*clause == Clause::OrderBy
                            && node.op != Op::Parentheses
                            && node.same_as(item, inspection.sql))
                });
                Some(uses.map(|(_, node)| Edit::replace(node.span, &text)).collect::<Vec<_>>())
            });
        written.map_or_else(|| Remedy::hint(description.clone()), |edits| Remedy::likely(description.clone(), edits))
    }

    fn wrong_scale(&self, wanted: &Node, carriers: &[Carrier]) -> Option<Violation> {
        let inspection = self.inspection;
        let defined = scale(self.measure, wanted)?;
        if inspection.question.says(OTHER_UNIT) {
            return None;
        }
        let shown = carriers
            .iter()
            .filter(|(select, clause, _)| Some(*select) == inspection.tree.main() && *clause == Clause::Items);
        let &(main, _, node) = shown.into_iter().next()?;
        let item = &inspection.tree.select(main).items.iter().find(|item| item.node.span.contains(node.span))?.node;
        // A subquery may have converted the unit already.
        let reads_stored = node.slots().all(|slot| inspection.tree.field(slot).base.is_some());
        if !reads_stored {
            return None;
        }
        let ratio = scale(item, node)? / defined;
        // A mistake of unit is a missing conversion, or a power of ten. Any other factor is the question's own.
        let is_unconverted = (ratio.abs() * defined.abs() - 1.0).abs() < 1e-9;
        let tens = ratio.abs().log10();
        let is_off =
            tens.abs() > 1e-9 && (is_unconverted || ((tens - tens.round()).abs() < 1e-9 && !self.has_own_number()));
        if !is_off {
            let is_scaled = (ratio - 1.0).abs() > 1e-9 && inspection.defined().wording().is_read_whole();
            let message =
                sentence!("{} is a multiple of {}: {}", inspection.quote(item.span), self.name, self.stated());
            return is_scaled.then(|| inspection.note(item.span, message));
        }
        let size = if ratio.abs() > 1.0 {
            format!("{} times too large", ratio.abs().round())
        } else {
            format!("{} times too small", ratio.abs().recip().round())
        };
        let message = sentence!("{} is {}: {}", inspection.quote(item.span), size, self.stated());
        Some(inspection.warning(item.span, message).with_remedy(self.rewrite()))
    }

    /// Offers the definition's filter for the query's own, where that is one condition of the same SELECT.
    fn in_place_of(&self, rivals: &[&Node], filter: &Node, select: Option<SelectId>, description: &Sentence) -> Remedy {
        let Some(select) = select else { return Remedy::hint(description.clone()) };
        let [rival] = rivals else { return Remedy::hint(description.clone()) };
        let is_own_condition =
            self.inspection.tree.conditions(select).any(|(_, condition)| condition.span == rival.span);
        match self.inspection.defined().borrowed(select, self.defined, filter) {
            Some(defined) if is_own_condition => {
                Remedy::likely(description.clone(), [Edit::replace(rival.span, defined)]).only_offered()
            }
            _ => Remedy::hint(description.clone()),
        }
    }

    fn missing_filter(&self, filter: &Node, select: Option<SelectId>) -> Option<Violation> {
        let inspection = self.inspection;
        let rivals = inspection.defined().rival_conditions(self.defined, filter);
        // A term may be negated or refined: "orders that are not large".
        let is_term = !self.measure.has_aggregate();
        if inspection.defined().has_condition(self.defined, filter)
            || (is_term && !rivals.is_empty() && inspection.question.says(NEGATES))
        {
            return None;
        }
        let edits = select.and_then(|select| {
            Some(
                inspection
                    .editor()
                    .add_condition(select, &inspection.defined().borrowed(select, self.defined, filter)?),
            )
        });
        if edits.as_ref().is_some_and(|edits| {
            matches!(inspection.data().would_change(edits), Observed::Known(false) | Observed::Pending)
        }) {
            return None;
        }
        let condition = filter.bare().span.of(self.defined.sql());
        let measures = |select| {
            inspection
                .tree
                .nodes_of(select)
                .filter(|(clause, node)| *clause == Clause::Items && node.is_aggregate())
                .count()
        };
        let is_safe = rivals.is_empty()
            && select.is_some_and(|select| measures(select) <= 1 && !inspection.tree.has_outer_join(select))
            && !(is_term
                && (inspection.question.says(NEGATES) || inspection.question.says("share|percent|percentage|占")));
        let description = if is_term {
            sentence!("use {} for {}", condition, self.name)
        } else {
            sentence!("apply {} to {}", condition, self.name)
        };
        let evidence = if rivals.is_empty() {
            edits.as_ref().and_then(|edits| inspection.data().changed_result(edits))
        } else {
            None
        };
        if !is_term && inspection.defined().groups_by_any(&self.defined.tree.lineage(filter)) {
            let message = sentence!("this shows every group, but {} counts only rows where {}", self.name, condition);
            let fix = edits.map(|edits| Remedy::likely(description.clone(), edits).only_offered());
            return Some(Violation { remedy: fix, ..inspection.note(Span::default(), message) });
        }
        let fix = match edits {
            Some(edits) if is_safe => Remedy::likely(description.clone(), edits),
            _ => self.in_place_of(&rivals, filter, select, &description),
        };
        let message =
            sentence!("{} counts only rows where {}, and this query does not keep to them", self.name, condition);
        let span = rivals.first().map_or(Span::default(), |rival| rival.span);
        Some(Violation { evidence, ..inspection.warning(span, message).with_remedy(fix) })
    }

    /// The findings, and whether the query at least measures the right columns.
    fn departures(&self) -> (bool, Vec<Violation>) {
        let inspection = self.inspection;
        let mut findings = Vec::new();
        let own_table = self.defined.tables().next().map(|(table, _)| table);
        let reads_own = |id: &SelectId| inspection.tree.tables_read_by(*id).any(|table| Some(table) == own_table);
        let mut home = inspection.tree.all_selects().map(|(id, _)| id).find(reads_own);
        let first_word = sqlmend_sql::words(self.name).into_iter().next().unwrap_or_default();
        for wanted in self.measure.walk().filter(|node| node.is_aggregate()) {
            let carriers = self.carriers(wanted);
            // "How many customers generated revenue" counts the metric's rows, and needs only its filters.
            if carriers.is_empty()
                && inspection.question.says(COUNTS)
                && inspection.nodes.iter().any(|(_, _, node)| node.calls(&["count"]))
                && !wanted.calls(&["count"])
                && !inspection.question.says(&format!("how many {first_word}|number of {first_word}"))
            {
                continue;
            }
            if carriers.is_empty() {
                let span = self.lone_item().map_or(Span::default(), |(_, item)| item.span);
                let message = sentence!("the query does not compute {}: {}", self.name, self.stated());
                return (false, vec![inspection.warning(span, message).with_remedy(self.rewrite())]);
            }
            home = carriers.iter().map(|&(id, ..)| id).find(reads_own).or(home);
            findings.extend(self.wrong_scale(wanted, &carriers));
        }
        findings
            .extend(self.defined.tree.own_filters().into_iter().filter_map(|filter| self.missing_filter(filter, home)));
        (true, findings)
    }
}

fn departures<'a>(inspection: &Inspection<'a>, definition: &'a Definition, is_part: bool) -> Vec<Violation> {
    let forms = definition.forms.iter().filter_map(|defined| {
        let measure = &defined.tree.select(defined.tree.main()?).items.first()?.node;
        Some(Form { inspection, name: &definition.name, defined, measure, is_part }.departures())
    });
    let nearest = forms.min_by_key(|(measures_it, findings)| (!measures_it, findings.len()));
    let of_parts = || definition.parts.iter().flat_map(|part| departures(inspection, part, true)).collect();
    match nearest {
        Some((measures_it, findings)) if measures_it || definition.parts.is_empty() => findings,
        _ => of_parts(),
    }
}

/// The finding for a question that says more than the definition's name.
fn as_remark(finding: Violation, added: &[String]) -> Violation {
    let cause = match added {
        [] => "the question builds on something that changes its meaning".to_owned(),
        _ => format!("the question adds \"{}\"", added.join("\", \"")),
    };
    let message = sentence!("{}, so the query is left as it is, although {}", cause, finding.message);
    Violation { severity: Severity::Note, message, remedy: finding.remedy.map(Remedy::only_offered), ..finding }
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut findings = Vec::new();
    for definition in &inspection.intent.definitions {
        findings.extend(departures(inspection, definition, false));
    }
    if findings.is_empty() {
        return findings;
    }
    let wording = inspection.defined().wording();
    if !wording.is_read_whole() {
        let added = wording.unread();
        findings = findings.into_iter().map(|finding| as_remark(finding, &added)).collect();
    }
    findings.into_iter().map(|finding| finding.departing_from(Departure::Definition)).collect()
}
