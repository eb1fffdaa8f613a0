use sqlmend_catalog::Type;
use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::{Arithmetic, Comparison, Node, Op};
use sqlmend_sql::sentence;
use sqlmend_sql::spelling::stems;
use sqlmend_sql::tree::Clause;
use sqlmend_sql::typing::{keeping_fraction, loses_places};
use sqlmend_sql::{Remedy, Violation};

use super::Rule;
use crate::inspect::{Inspection, MAX_FINDINGS_A_RULE, Observed};

pub(crate) const RULE: Rule = rule! {
    /// Two integers are divided, and the fraction is dropped: `5 / 2` is 2 on SQLite, PostgreSQL and Trino.
    ///
    /// A ratio, or a change of unit by 100 or 1,000, is probably meant exactly, and is made so. A division by another number
    /// may count whole boxes or hours, so it is a choice. One that is plainly meant to round down, such as
    /// `year / 10 * 10` or a key of GROUP BY, is left alone. Trino also rounds a quotient of decimals to their own places, so
    /// that `725 / 100.0` is 7.3. It is given six, unless it is a percentage, or a stored amount divided by an integer.
    name: "integer-division", when: Prepared, check: check
};

/// Dividing such a column picks out some of its digits.
const CODES: [&str; 7] = ["id", "key", "code", "date", "year", "zip", "sk"];

fn may_be_integer(inspection: &Inspection, node: &Node) -> bool {
    // SQLite keeps a whole number in a DECIMAL column as an integer.
    let is_loose = inspection.dialect.facts().stores_whole_decimals_as_integers
        && matches!(node.ty, Type::Decimal | Type::Unknown)
        && !node.walk().any(|part| {
            part.ty == Type::Float
                || part.calls(&["round"])
                || matches!(part.op, Op::Number(_)) && part.ty == Type::Decimal
        });
    node.ty == Type::Integer || is_loose
}

fn rounds_on_purpose(inspection: &Inspection, select: SelectId, division: &Node, divisor: &Node) -> bool {
    let is_key = inspection
        .tree
        .select(select)
        .group_by
        .iter()
        .any(|key| inspection.tree.unaliased(key).walk().any(|part| part.same_as(division, inspection.sql)));
    let is_calendar =
        division.walk().any(|part| part.calls(&["strftime", "month", "year"]) || matches!(part.op, Op::Extract(_)))
            && divisor.number().is_some();
    let mut around = inspection
        .tree
        .nodes_of(select)
        .map(|(_, node)| node)
        .filter(|node| node.children.iter().any(|child| child.bare().span == division.span));
    let is_rounded = around.any(|outer| match outer.op {
        Op::Arithmetic(Arithmetic::Multiply) => {
            divisor.number().is_some() && outer.children.iter().any(|factor| factor.number() == divisor.number())
        }
        Op::Arithmetic(Arithmetic::Remainder)
        | Op::InList { .. }
        | Op::Compare(Comparison::Equal | Comparison::NotEqual) => true,
        Op::Cast { .. } => outer.ty == Type::Integer,
        _ => outer.calls(&["floor", "trunc"]) || inspection.text(outer).to_lowercase().starts_with("floor"),
    });
    let dividend = division.children[0].bare();
    let keeps_remainder = inspection.tree.nodes_of(select).any(|(_, other)| {
        other.op == Op::Arithmetic(Arithmetic::Remainder) && other.children[1].same_as(divisor, inspection.sql)
    });
    // `(n + 9) / 10` rounds up, and `(n + 5) / 10` to the nearest.
    let rounds_up = dividend.op == Op::Arithmetic(Arithmetic::Add)
        && dividend.children[1]
            .number()
            .is_some_and(|added| [Some(added + 1.0), Some(added * 2.0)].contains(&divisor.number()));
    let cuts_code = dividend
        .reference()
        .is_some_and(|column| stems(&column.name.text).last().is_some_and(|word| CODES.contains(&word.as_str())));
    is_key || is_calendar || is_rounded || keeps_remainder || rounds_up || cuts_code
}

fn finding(inspection: &Inspection, select: SelectId, clause: Clause, node: &Node) -> Option<Violation> {
    let Op::Arithmetic(Arithmetic::Divide) = &node.op else { return None };
    let [dividend, divisor] = &node.children[..] else { return None };
    let is_whole = may_be_integer(inspection, dividend) && may_be_integer(inspection, divisor);
    if clause == Clause::GroupBy
        || !(is_whole || loses_places(inspection.dialect, node))
        || rounds_on_purpose(inspection, select, node, divisor)
    {
        return None;
    }
    let edits = [keeping_fraction(inspection.dialect, dividend, divisor)];
    match inspection.data().would_change(&edits) {
        Observed::Known(true) => {}
        Observed::Unknown if node.ty == Type::Integer || !is_whole => {}
        _ => return None,
    }
    let message = if is_whole {
        sentence!("both sides are integers, so the division drops the fraction")
    } else {
        sentence!("the quotient is rounded to as few decimal places as its two sides have")
    };
    let is_whole_units = is_whole && divisor.number().is_some_and(|size| size < 100.0 || size.log10().fract() != 0.0);
    let finding = inspection.warning(node.span, message);
    Some(
        Violation {
            evidence: inspection.data().changed_result(&edits),
            ..finding.with_remedy(Remedy::likely(sentence!("keep the fraction"), edits))
        }
        .into_choice_if(is_whole_units || inspection.question.says("whole|rounded down|round down|取整")),
    )
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    if inspection.dialect.facts().divides_integers_exactly {
        return Vec::new();
    }
    let nodes = inspection.nodes.iter();
    nodes
        .filter_map(|&(select, clause, node)| finding(inspection, select, clause, node))
        .take(MAX_FINDINGS_A_RULE)
        .collect()
}
