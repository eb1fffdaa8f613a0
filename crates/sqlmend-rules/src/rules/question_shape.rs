use std::collections::HashSet;

use sqlmend_catalog::{Rows, Value};
use sqlmend_sql::node::{Arithmetic, Op};
use sqlmend_sql::spelling::stems;
use sqlmend_sql::{Span, Violation};

use super::Rule;
use crate::inspect::Scene;

pub(super) const RULE: Rule = rule! {
    /// The result has another shape than the question asks for.
    ///
    /// "How many" is answered with no count, "for each" with one overall figure, "the most" with an unsorted list, "different"
    /// with repeated rows, a percentage with a fraction. Wording alone never changes a query, so there is no fix by rule.
    name: "question-shape", when: Answered, permits: Everything, check: check
};

type Test = fn(&Scene, &Rows) -> Option<&'static str>;

fn any_call(scene: &Scene, names: &[&str]) -> bool {
    scene.nodes.iter().any(|(_, _, node)| node.calls(names))
}

fn reads_column_named(scene: &Scene, words: &str) -> bool {
    let mut names = scene.nodes.iter().filter_map(|(_, _, node)| node.reference());
    names.any(|found| stems(&found.name.text).iter().any(|word| words.split(' ').any(|wanted| wanted == word)))
}

fn has_star(scene: &Scene) -> bool {
    scene.tree.main().is_some() && scene.shown_items().next().is_none()
}

fn count(scene: &Scene, rows: &Rows) -> Option<&'static str> {
    let asks = scene.question.says("how many|what is the number of|count the|多少个|多少位|多少笔|几个");
    let is_listing = has_star(scene)
        || rows.rows.first().is_some_and(|row| {
            row.iter().all(|value| value.as_text().is_some_and(|text| text.parse::<f64>().is_err()))
        });
    (asks
        && is_listing
        && !any_call(scene, &["count", "sum"])
        && !scene.question.says("list|name|names|which|what are"))
    .then_some("the question asks how many, but the query lists rows")
}

fn one_count(scene: &Scene, rows: &Rows) -> Option<&'static str> {
    let select = scene.tree.select(scene.tree.main()?);
    let only_counts =
        select.items.iter().all(|item| item.node.has_aggregate()) && !select.group_by.is_empty() && rows.rows.len() > 1;
    (only_counts && select.having.is_none())
        .then_some("the query gives one figure for each group, but does not show which group each belongs to")
}

fn average(scene: &Scene, _: &Rows) -> Option<&'static str> {
    let divides = scene.nodes.iter().any(|(_, _, node)| node.op == Op::Arithmetic(Arithmetic::Divide));
    (scene.question.says("average|平均")
        && !divides
        && !any_call(scene, &["avg"])
        && !reads_column_named(scene, "avg average mean"))
    .then_some("the question asks about an average, but the query computes none")
}

fn per_group(scene: &Scene, _: &Rows) -> Option<&'static str> {
    let main = scene.tree.main()?;
    let is_overall =
        scene.tree.is_aggregated(main) && scene.tree.selects.iter().all(|select| select.group_by.is_empty());
    (is_overall && scene.question.says("each|每个|各个") && !scene.question.or_background_says("average number|divide"))
        .then_some("the question asks for a figure for each group, but the query gives one for all")
}

fn extreme(scene: &Scene, rows: &Rows) -> Option<&'static str> {
    let asks = scene.question.says("the most|the fewest|highest|lowest|largest|smallest|greatest|maximum|minimum|youngest|oldest|cheapest|最高|最低|最多|最少");
    let ranks = scene.tree.selects.iter().any(|select| !select.order_by.is_empty())
        || scene.tree.root().compound
        || any_call(scene, &["min", "max", "rank", "dense_rank", "row_number"]);
    let compares = scene.nodes.iter().any(|(_, _, node)| node.subquery().is_some());
    (asks
        && !ranks
        && !compares
        && rows.rows.len() > 1
        && !reads_column_named(scene, "max min maximum minimum highest lowest"))
    .then_some("the question asks for an extreme, but the query neither sorts nor takes one")
}

fn one_winner(scene: &Scene, rows: &Rows) -> Option<&'static str> {
    let select = scene.tree.select(scene.tree.main()?);
    let asks = scene.question.says("has the most|has the highest|has the largest|has the lowest|has the fewest|has the least|has the smallest|has the maximum|has the minimum|is the maximum|is the minimum|is the highest|is the lowest|is the largest|has most|the top|most common");
    let allows_several = scene.question.says("each|per|every|different|by|for all|list|all")
        || scene.question.text.contains("top ") && scene.question.text.contains(|c: char| c.is_ascii_digit());
    let ties = scene
        .nodes
        .iter()
        .any(|(_, _, node)| node.subquery().is_some() || node.call().is_some_and(|call| call.windowed));
    (asks && !allows_several && !ties && !select.limited && rows.rows.len() > 1)
        .then_some("the question asks for the one at the top, but the query gives them all")
}

fn key_for_name(scene: &Scene, _: &Rows) -> Option<&'static str> {
    let columns: Vec<_> = scene
        .shown_items()
        .filter(|(_, item)| !item.node.has_aggregate())
        .map(|(_, item)| scene.tree.base(&item.node))
        .collect::<Option<_>>()?;
    let is_reference =
        |column| scene.guard.links().parents(column).any(|(parent, _)| scene.catalog.column(parent).ty.is_number());
    let shows_name = columns.iter().any(|&column| scene.catalog.column(column).name.to_lowercase().contains("name"));
    (scene.question.says("name|names")
        && !scene.question.says("id|ids")
        && !shows_name
        && columns.into_iter().any(is_reference))
    .then_some("the question asks for names, but the query shows a key that refers to them")
}

fn uncounted(scene: &Scene, rows: &Rows) -> Option<&'static str> {
    let counts = any_call(scene, &["count", "sum"])
        || reads_column_named(scene, "number count quantity total")
        || has_star(scene);
    let has_numbers = rows.rows.first()?.iter().any(|value| value.as_f64().is_some());
    (scene.question.says("and the number of|and how many|and number of") && !counts && !has_numbers)
        .then_some("the question asks for a count as well, but the query computes none")
}

fn different(scene: &Scene, rows: &Rows) -> Option<&'static str> {
    let repeats = || rows.rows.iter().map(|row| format!("{row:?}")).collect::<HashSet<_>>().len() < rows.rows.len();
    (scene.question.says("distinct|different|unique|不同的")
        && !scene.tree.is_aggregated(scene.tree.main()?)
        && repeats())
    .then_some("the question asks for different values, but rows repeat")
}

fn percentage(scene: &Scene, rows: &Rows) -> Option<&'static str> {
    let is_fraction = |value: &Value| value.as_f64().is_some_and(|number| number > 0.0 && number < 1.0);
    let scales =
        scene.nodes.iter().any(|(_, _, node)| node.number().is_some_and(|number| number == 100.0 || number == 0.01));
    let divides = scene.nodes.iter().any(|(_, _, node)| node.op == Op::Arithmetic(Arithmetic::Divide));
    (scene.question.says("percent|percentage|百分比")
        && divides
        && !scales
        && matches!(&rows.rows[..], [row] if row.iter().any(is_fraction)))
    .then_some("the question asks for a percentage, but this is a fraction of 1")
}

fn direction(scene: &Scene, rows: &Rows) -> Option<&'static str> {
    let select = scene.tree.select(scene.tree.main()?);
    let down = scene.question.says("descending|high to low|highest to lowest|降序|从高到低");
    let up = scene.question.says("ascending|low to high|lowest to highest|升序|从低到高");
    (down != up && rows.rows.len() > 1 && select.order_by.iter().all(|ordering| ordering.descending != down))
        .then_some("the rows are not in the order that the question asks for")
}

fn every_column(scene: &Scene, rows: &Rows) -> Option<&'static str> {
    let names_a_column = rows
        .columns
        .iter()
        .any(|column| stems(&column.name).last().is_some_and(|word| scene.question.stems().contains(word)));
    (has_star(scene)
        && names_a_column
        && scene.question.says("what is the|what are the|which|who")
        && !scene.question.says("information|info|details|everything|all|records|rows|data"))
    .then_some("the question asks for particular columns, but the query gives them all")
}

fn negation(scene: &Scene, _: &Rows) -> Option<&'static str> {
    let sql = sqlmend_sql::spelling::words(scene.sql);
    let negates =
        sql.iter().any(|word| ["not", "except", "null", "0", "false", "no", "n", "f"].contains(&word.as_str()))
            || ["!=", "<", ">"].iter().any(|sign| scene.sql.contains(sign));
    (scene.question.says("do not have|does not have|don't have|have no|has no|without any|never|did not|have not|没有")
        && !negates
        && scene.filters().is_empty()
        && !scene.tree.root().limited)
        .then_some("the question asks for what is absent, but the query excludes nothing")
}

fn only_ids(scene: &Scene, rows: &Rows) -> Option<&'static str> {
    let all_numbers = rows.rows.first().is_some_and(|row| row.iter().all(|value| value.as_f64().is_some()));
    (all_numbers
        && scene.question.says("the name of|the names of|名称|名字")
        && !scene.question.says("how many|number of|count|average|total|id|ids"))
    .then_some("the question asks for names, but the query gives only numbers")
}

fn check(scene: &Scene) -> Vec<Violation> {
    let tests: [Test; 14] = [
        one_winner,
        key_for_name,
        uncounted,
        count,
        one_count,
        average,
        per_group,
        extreme,
        different,
        percentage,
        direction,
        every_column,
        negation,
        only_ids,
    ];
    let rows = if !scene.question.text.is_empty() { scene.rows } else { None };
    tests
        .into_iter()
        .filter_map(|test| test(scene, rows?))
        .map(|message| scene.warning(Span::default(), message))
        .collect()
}
