use sqlmend_sql::Sentence;
use sqlmend_sql::sentence;
use std::collections::HashSet;

use sqlmend_catalog::{Rows, Value};
use sqlmend_sql::node::{Arithmetic, Op};
use sqlmend_sql::spelling::stems;
use sqlmend_sql::{Span, Violation};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// The result has another shape than the question asks for.
    ///
    /// "How many" is answered with no count, "for each" with one overall figure, "the most" with an unsorted list, "different"
    /// with repeated rows, a percentage with a fraction. Wording alone never changes a query, so there is no fix by rule.
    ///
    /// At most this is probable, since it rests on a few words.
    name: "question-shape", when: Answered, permits: Everything, check: check
};

const LONGEST_QUESTION: usize = 250;

type Test = fn(&Inspection, &Rows) -> Option<Sentence>;

fn any_call(inspection: &Inspection, names: &[&str]) -> bool {
    inspection.nodes.iter().any(|(_, _, node)| node.calls(names))
}

fn reads_column_named(inspection: &Inspection, words: &str) -> bool {
    let mut names = inspection.nodes.iter().filter_map(|(_, _, node)| node.reference());
    names.any(|found| stems(&found.name.text).iter().any(|word| words.split(' ').any(|wanted| wanted == word)))
}

fn has_star(inspection: &Inspection) -> bool {
    inspection.tree.main().is_some() && inspection.shown_items().next().is_none()
}

fn count(inspection: &Inspection, rows: &Rows) -> Option<Sentence> {
    let asks = inspection.question.says("how many|what is the number of|count the|多少个|多少位|多少笔|几个");
    let is_listing = has_star(inspection)
        || rows.rows.first().is_some_and(|row| {
            row.iter().all(|value| value.as_text().is_some_and(|text| text.parse::<f64>().is_err()))
        });
    (asks
        && is_listing
        && !any_call(inspection, &["count", "sum"])
        && !inspection.question.says("list|name|names|which|what are"))
    .then_some(sentence!("the question asks how many, but the query lists rows"))
}

fn one_count(inspection: &Inspection, rows: &Rows) -> Option<Sentence> {
    let select = inspection.tree.select(inspection.tree.main()?);
    let only_counts =
        select.items.iter().all(|item| item.node.has_aggregate()) && !select.group_by.is_empty() && rows.rows.len() > 1;
    (only_counts && select.having.is_none()).then_some(sentence!(
        "the query gives one figure for each group, but does not show which group each belongs to"
    ))
}

fn average(inspection: &Inspection, _: &Rows) -> Option<Sentence> {
    let divides = inspection.nodes.iter().any(|(_, _, node)| node.op == Op::Arithmetic(Arithmetic::Divide));
    let is_a_label = inspection
        .nodes
        .iter()
        .any(|(_, _, node)| node.text().is_some_and(|text| text.eq_ignore_ascii_case("average")));
    (inspection.question.says("average|平均")
        && !is_a_label
        && !divides
        && !any_call(inspection, &["avg"])
        && !reads_column_named(inspection, "avg average mean"))
    .then_some(sentence!("the question asks about an average, but the query computes none"))
}

fn per_group(inspection: &Inspection, _: &Rows) -> Option<Sentence> {
    let main = inspection.tree.main()?;
    let is_overall =
        inspection.tree.is_aggregated(main) && inspection.tree.selects.iter().all(|select| select.group_by.is_empty());
    (is_overall
        && inspection.question.says("each|每个|各个")
        && inspection.question.stems().last().is_none_or(|last| last != "each")
        && !inspection.question.or_background_says("average|平均"))
    .then_some(sentence!("the question asks for a figure for each group, but the query gives one for all"))
}

fn extreme(inspection: &Inspection, rows: &Rows) -> Option<Sentence> {
    let asks = inspection.question.says("the most|the fewest|highest|lowest|largest|smallest|greatest|maximum|minimum|youngest|oldest|cheapest|最高|最低|最多|最少");
    let ranks = inspection.tree.selects.iter().any(|select| !select.order_by.is_empty())
        || inspection.tree.root().compound
        || any_call(inspection, &["min", "max", "rank", "dense_rank", "row_number"]);
    let compares = inspection.nodes.iter().any(|(_, _, node)| node.subquery().is_some());
    (asks
        && !inspection.question.says("for each")
        && !ranks
        && !compares
        && rows.rows.len() > 1
        && !reads_column_named(inspection, "max min maximum minimum highest lowest"))
    .then_some(sentence!("the question asks for an extreme, but the query neither sorts nor takes one"))
}

fn different(inspection: &Inspection, rows: &Rows) -> Option<Sentence> {
    let repeats = || rows.rows.iter().map(|row| format!("{row:?}")).collect::<HashSet<_>>().len() < rows.rows.len();
    (inspection.question.says("distinct|different|unique|不同的")
        && !inspection.tree.is_aggregated(inspection.tree.main()?)
        && repeats())
    .then_some(sentence!("the question asks for different values, but rows repeat"))
}

fn percentage(inspection: &Inspection, rows: &Rows) -> Option<Sentence> {
    let is_fraction = |value: &Value| value.as_f64().is_some_and(|number| number > 0.0 && number < 1.0);
    let scales = inspection
        .nodes
        .iter()
        .any(|(_, _, node)| node.number().is_some_and(|number| number == 100.0 || number == 0.01));
    let divides = inspection.nodes.iter().any(|(_, _, node)| node.op == Op::Arithmetic(Arithmetic::Divide));
    (inspection.question.says("percent|percentage|百分比")
        && divides
        && !scales
        && matches!(&rows.rows[..], [row] if row.iter().any(is_fraction)))
    .then_some(sentence!("the question asks for a percentage, but this is a fraction of 1"))
}

fn direction(inspection: &Inspection, rows: &Rows) -> Option<Sentence> {
    let select = inspection.tree.select(inspection.tree.main()?);
    let down = inspection.question.says("descending|high to low|highest to lowest|降序|从高到低");
    let up = inspection.question.says("ascending|low to high|lowest to highest|升序|从低到高");
    (down != up && rows.rows.len() > 1 && select.order_by.iter().all(|ordering| ordering.descending != down))
        .then_some(sentence!("the rows are not in the order that the question asks for"))
}

fn negation(inspection: &Inspection, _: &Rows) -> Option<Sentence> {
    let sql = sqlmend_sql::spelling::words(inspection.sql);
    let negates =
        sql.iter().any(|word| ["not", "except", "null", "0", "false", "no", "n", "f"].contains(&word.as_str()))
            || ["!=", "<", ">"].iter().any(|sign| inspection.sql.contains(sign));
    (inspection
        .question
        .says("do not have|does not have|don't have|have no|has no|without any|never|did not|have not|没有")
        && !negates
        && inspection.filters().is_empty()
        && !inspection.tree.root().limited)
        .then_some(sentence!("the question asks for what is absent, but the query excludes nothing"))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let tests: [Test; 9] = [count, one_count, average, per_group, extreme, different, percentage, direction, negation];
    // In a long text, one word says little about the whole.
    let rows =
        if (1..=LONGEST_QUESTION).contains(&inspection.question.text.chars().count()) { inspection.rows } else { None };
    tests
        .into_iter()
        .filter_map(|test| test(inspection, rows?))
        .map(|message| inspection.warning(Span::default(), message))
        .collect()
}
