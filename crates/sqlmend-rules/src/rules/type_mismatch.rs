use sqlmend_catalog::{ErrorClass, Type};
use sqlmend_sql::Sentence;
use sqlmend_sql::comparisons::Test;
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::typing::{comparisons, typed_date};
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// PostgreSQL or Trino has no operator or function for values of these types.
    ///
    /// A cast is added where its meaning is plain: `ROUND` of a float, `SUM` of a condition or of text, a date used as
    /// text or the reverse, a boolean compared with 0 or 1, and text compared with a number. On Trino, a date or
    /// a number that is written as text gets its type.
    name: "type-mismatch", when: Failed, check: check
};

fn recast(inspection: &Inspection, node: &Node, why: Sentence, target: &str) -> Violation {
    let target = match target {
        "TEXT" => inspection.dialect.facts().text_type,
        "NUMERIC" => inspection.dialect.facts().number_type,
        _ => target,
    };
    let fix = Remedy::likely(
        sentence!("read {} as {}", inspection.quote(node.span), target.to_lowercase()),
        [Edit::replace(node.span, format!("CAST({} AS {target})", inspection.text(node)))],
    );
    inspection.error(node.span, sentence!("{} {}", inspection.quote(node.span), why)).with_remedy(fix)
}

fn is_quoted_number(node: &Node) -> bool {
    node.text()
        .is_some_and(|text| text.parse::<f64>().is_ok() && text.bytes().all(|byte| b"0123456789.".contains(&byte)))
}

fn in_comparison(inspection: &Inspection, subject: &Node, test: Test, other: &Node) -> Option<Violation> {
    let respelt = |text: String| {
        let fix = Remedy::certain(
            sentence!("write {} for {}", text, inspection.text(other)),
            [Edit::replace(other.span, text)],
        );
        Some(
            inspection
                .error(
                    other.span,
                    sentence!("{} is of another type than {}", inspection.quote(subject.span), inspection.text(other)),
                )
                .with_remedy(fix),
        )
    };
    if let Some(edit) = typed_date(subject, test, other)
        && inspection.dialect.facts().needs_typed_literals
    {
        return respelt(edit.text);
    }
    match (subject.ty, test, other.number()) {
        (ty, Test::Like { .. }, _) if ty.is_number() || ty.is_dated() => {
            Some(recast(inspection, subject, sentence!("is not text, so LIKE cannot read it"), "TEXT"))
        }
        (Type::Boolean, _, Some(number)) if number == 0.0 || number == 1.0 => {
            respelt(if number == 1.0 { "TRUE" } else { "FALSE" }.into())
        }
        (Type::Text, Test::Compare(_), None) if matches!(other.op, Op::Boolean(_)) => {
            respelt(inspection.dialect.string(&inspection.text(other).to_lowercase()))
        }
        (Type::Text, Test::Compare(comparison), Some(_)) if !comparison.is_ordering() => {
            respelt(inspection.dialect.string(inspection.text(other)))
        }
        (Type::Text, Test::Compare(_), _) if other.ty.is_number() && subject.text().is_none() => {
            Some(recast(inspection, subject, sentence!("is text, and is compared with a number"), "NUMERIC"))
        }
        (Type::Text, Test::Compare(_), _) if other.ty.is_dated() && subject.text().is_none() => {
            Some(recast(inspection, subject, sentence!("is text, and is compared with a date"), "TIMESTAMP"))
        }
        (ty, Test::Compare(_), _)
            if ty.is_number() && inspection.dialect.facts().needs_typed_literals && is_quoted_number(other) =>
        {
            respelt(other.text()?.into())
        }
        (ty, Test::Compare(_), None) if ty.is_number() && other.ty == Type::Text && other.text().is_none() => {
            Some(recast(inspection, other, sentence!("is text, and is compared with a number"), "NUMERIC"))
        }
        _ => None,
    }
}

fn in_node(inspection: &Inspection, node: &Node) -> Option<Violation> {
    let first = node.children.first().filter(|first| first.text().is_none())?;
    let is_float = || first.walk().any(|part| part.ty == Type::Float && !part.calls(&["avg"]));
    let takes_text = node.calls(&["substr", "left", "right", "length", "lower", "upper", "string_agg", "split_part"])
        || inspection.text(node).to_lowercase().starts_with("substr");
    let takes_date = matches!(node.op, Op::Extract(_)) || node.calls(&["to_char"]);
    match first.ty {
        _ if inspection.dialect.facts().rounds_only_decimals_to_places
            && node.calls(&["round"])
            && node.arguments().len() == 2
            && first.ty != Type::Decimal
            && is_float() =>
        {
            Some(recast(inspection, first, sentence!("is a float, which ROUND cannot cut to digits"), "NUMERIC"))
        }
        Type::Boolean if node.calls(&["sum", "avg"]) => {
            Some(recast(inspection, first, sentence!("is a condition, not a number"), "INTEGER"))
        }
        Type::Text if node.calls(&["sum", "avg"]) => {
            Some(recast(inspection, first, sentence!("is text, not a number"), "NUMERIC"))
        }
        Type::Text if takes_date => Some(recast(inspection, first, sentence!("is text, not a date"), "TIMESTAMP")),
        ty if takes_text && (ty.is_dated() || ty.is_number()) => {
            Some(recast(inspection, first, sentence!("is not text"), "TEXT"))
        }
        _ => None,
    }
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    if inspection.dialect.facts().coerces_text
        || !(inspection.failed_with(ErrorClass::Type) || inspection.failed_with(ErrorClass::Function))
    {
        return Vec::new();
    }
    let findings = inspection.nodes.iter().flat_map(|(_, _, node)| {
        let mismatches = comparisons(node)
            .into_iter()
            .filter_map(|(subject, test, other)| in_comparison(inspection, subject, test, other));
        mismatches.chain(in_node(inspection, node))
    });
    findings.collect()
}
