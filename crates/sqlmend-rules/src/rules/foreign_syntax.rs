use sqlmend_catalog::{Dialect, IntervalForm, LimitForm, Type};
use sqlmend_sql::Sentence;
use sqlmend_sql::node::{Arithmetic, Node, Op};
use sqlmend_sql::syntax::Kind;
use sqlmend_sql::{Edit, Remedy, Span, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;
use crate::translation::{Shift, date_part, shifted};

pub(super) const RULE: Rule = rule! {
    /// The query uses another engine's syntax.
    ///
    /// `TOP`, `FETCH FIRST`, `LIMIT a, b`, `ILIKE`, `::`, `EXTRACT`, `FILTER`, `NULLS LAST`, typed literals and intervals are
    /// translated. Some forms run and give a wrong result: on MySQL and MariaDB `||`, which means OR, and date minus date; and a cast to
    /// DATE on SQLite, which keeps only the year.
    ///
    /// These are proved: the form has one meaning where it comes from, and here it fails or computes something that
    /// nobody asks for.
    name: "foreign-syntax", when: Always, check: check
};

fn translated(inspection: &Inspection, span: Span, edits: impl IntoIterator<Item = Edit>) -> Violation {
    let what = inspection.quote(span);
    let engine = inspection.dialect.name();
    inspection
        .fault(span, sentence!("{} is not {} syntax", what, engine))
        .with_remedy(Remedy::certain(sentence!("write {} as {} does", what, engine), edits))
}

fn in_tokens(inspection: &Inspection, at: usize) -> Option<Violation> {
    let tokens = inspection.tokens();
    let dialect = inspection.dialect;
    let is_number = |at: usize| tokens.kind(at) == Some(Kind::Number);
    let replaced = |last: usize, text: String| {
        Some(translated(
            inspection,
            tokens.span_between(at, last),
            [Edit::replace(tokens.span_between(at, last), text)],
        ))
    };
    match tokens.text(at).to_ascii_lowercase().as_str() {
        "top" if tokens.follows(at, "select distinct") && (is_number(at + 1) || is_number(at + 2)) => {
            let last = tokens.group_end(at + 1);
            let mut rest = tokens.level(at);
            if tokens.is_any(last + 1, "percent with")
                || rest.any(|next| tokens.is_any(next, "union intersect except limit"))
            {
                return None;
            }
            let count = tokens.text(at + 1 + usize::from(last > at + 1));
            let end = tokens.group_end(tokens.level(at).last()?);
            let edits = [
                Edit::delete(Span::new(tokens.span(at).start, tokens.span(last + 1).start)),
                Edit::insert(tokens.span(end).end, format!(" LIMIT {count}")),
            ];
            Some(translated(inspection, tokens.span_between(at, last), edits))
        }
        "fetch"
            if !dialect.facts().has_fetch_first
                && is_number(at + 2)
                && tokens.is(at + 4, "only")
                && !tokens.follows(at, "rows row") =>
        {
            replaced(at + 4, format!("LIMIT {}", tokens.text(at + 2)))
        }
        "limit"
            if dialect.facts().limit_offset_form == LimitForm::OffsetLast
                && tokens.is(at + 2, ",")
                && is_number(at + 3) =>
        {
            replaced(at + 3, format!("LIMIT {} OFFSET {}", tokens.text(at + 3), tokens.text(at + 1)))
        }
        "limit"
            if dialect.facts().limit_offset_form == LimitForm::OffsetFirst
                && tokens.is_any(at + 2, ", offset")
                && is_number(at + 3) =>
        {
            let (count, skipped) = if tokens.is(at + 2, ",") { (at + 3, at + 1) } else { (at + 1, at + 3) };
            replaced(at + 3, format!("OFFSET {} LIMIT {}", tokens.text(skipped), tokens.text(count)))
        }
        // LIKE ignores case on these engines.
        "table" if at == 0 && tokens.is_name(1) => replaced(at, "SELECT * FROM".into()),
        "ilike" if dialect.facts().reads_like_without_case => replaced(at, "LIKE".into()),
        "filter" if !dialect.facts().has_aggregate_filter && tokens.follows(at, ")") && tokens.is(at + 2, "where") => {
            let open = tokens.partner(at - 1);
            let last = tokens.group_end(at + 1);
            let first = open + 1 + usize::from(tokens.is(open + 1, "distinct"));
            let argument = tokens.span_between(first, at.checked_sub(2)?);
            let condition = tokens.span_between(at + 3, last - 1);
            let value = if tokens.is(first, "*") { "1" } else { argument.of(inspection.sql) };
            let edits = [
                Edit::replace(argument, format!("CASE WHEN {} THEN {value} END", condition.of(inspection.sql))),
                Edit::delete(Span::new(tokens.span(at - 1).end, tokens.span(last).end)),
            ];
            Some(translated(inspection, tokens.span(at), edits))
        }
        "minus" if tokens.is(at + 1, "select") => replaced(at, "EXCEPT".into()),
        "separator"
            if !dialect.facts().has_separator_keyword
                && tokens.kind(at + 1) == Some(Kind::Text)
                && tokens.is(at + 2, ")") =>
        {
            replaced(at, ",".into())
        }
        "separator" if tokens.text(at + 1).starts_with('"') && tokens.is(at + 2, ")") => {
            replaced(at + 1, format!("SEPARATOR {}", dialect.string(&tokens.value(at + 1))))
        }
        "==" if !dialect.facts().has_double_equals => replaced(at, "=".into()),
        // The form that the MySQL family has, which our parser and PostgreSQL's both need in quotes.
        "interval"
            if dialect.facts().interval_form == IntervalForm::OneString
                && is_number(at + 1)
                && tokens.is_name(at + 2) =>
        {
            replaced(at + 2, format!("INTERVAL '{} {}'", tokens.text(at + 1), tokens.text(at + 2).to_lowercase()))
        }
        "interval" if dialect.facts().interval_form == IntervalForm::StringAndUnit => {
            let (last, shift) = match Shift::from_text(&tokens.value(at + 1)) {
                Some(shift) => (at + 1, shift),
                None => (at + 2, Shift::new(&tokens.value(at + 1), tokens.text(at + 2))?),
            };
            let own = format!("INTERVAL '{}' {}", shift.amount, shift.unit.to_uppercase());
            if !tokens.span_between(at, last).of(inspection.sql).eq_ignore_ascii_case(&own) {
                replaced(last, own.clone())
            } else {
                None
            }
        }
        "interval"
            if dialect.facts().interval_form == IntervalForm::NumberAndUnit
                && tokens.kind(at + 1) == Some(Kind::Text) =>
        {
            let shift = Shift::from_text(&tokens.value(at + 1))?;
            replaced(at + 1, format!("INTERVAL {} {}", shift.amount, shift.unit.to_uppercase()))
        }
        _ => None,
    }
}

fn cast(inspection: &Inspection, value: &str, target: &str) -> Option<String> {
    let ty = Type::from_declared(target);
    let own = match inspection.dialect {
        Dialect::Sqlite => match ty {
            Type::Date => return Some(format!("DATE({value})")),
            Type::Timestamp => return Some(format!("DATETIME({value})")),
            Type::Decimal => "REAL",
            _ => target,
        },
        Dialect::Postgres | Dialect::DuckDb => match ty {
            Type::Integer => "BIGINT",
            Type::Float => "DOUBLE PRECISION",
            Type::Timestamp => "TIMESTAMP",
            _ => return None,
        },
        Dialect::Trino if ty == Type::Integer => "BIGINT",
        Dialect::Trino | Dialect::MySql(_) | Dialect::MariaDb(_) => match ty {
            Type::Integer => "SIGNED",
            Type::Float => "DOUBLE",
            Type::Decimal if !target.contains('(') => "DECIMAL(38, 10)",
            Type::Decimal => &target.replace("numeric", "decimal"),
            Type::Text => inspection.dialect.facts().text_type,
            Type::Timestamp => inspection.dialect.facts().timestamp_type,
            Type::Date => "DATE",
            _ => return None,
        },
    };
    Some(format!("CAST({value} AS {})", own.to_uppercase()))
}

fn concatenated<'a>(inspection: &Inspection<'a>, node: &Node) -> Vec<&'a str> {
    if node.op == Op::Pipes {
        node.children.iter().flat_map(|side| concatenated(inspection, side)).collect()
    } else {
        vec![inspection.text(node)]
    }
}

/// In `a = 1 || b = 2`, OR is meant, though the parser binds `1 || b` first.
fn joins_conditions(inspection: &Inspection, node: &Node) -> bool {
    let tokens = inspection.tokens();
    let tests = "= <> != < > <= >= <=> like regexp";
    let before = tokens.at(node.span.start);
    let after = tokens.at(node.span.end);
    (tokens.follows(before, tests) || tokens.follows(before, "and"))
        && (tokens.is_any(after, tests) || tokens.is_any(after, "is in not between"))
        && node.children[0].reference().is_none()
}

/// In `SUM(is_late || is_lost)`, OR is meant. A key is no flag, so it is being joined as text.
fn may_join_flags(inspection: &Inspection, node: &Node) -> bool {
    let is_flag = |side: &Node| {
        side.ty.is_number()
            && !inspection.tree.base(side).is_some_and(|column| {
                inspection.catalog.table(column.table).keys().any(|key| key.contains(&column.position))
            })
    };
    node.children.iter().all(is_flag)
}

fn in_tree(inspection: &Inspection, node: &Node) -> Option<Violation> {
    let dialect = inspection.dialect;
    let failed = inspection.error.is_some_and(|error| error.class.is_fault_of_sql());
    let replaced = |text: String| Some(translated(inspection, node.span, [Edit::replace(node.span, text)]));
    let misread = |message: Sentence, text: String| {
        let fix = Remedy::certain(sentence!("write {}", text), [Edit::replace(node.span, text)]);
        Some(inspection.warning(node.span, message).with_remedy(fix))
    };
    match (&node.op, &node.children[..]) {
        (Op::Pipes, sides)
            if dialect.pipes_mean_or()
                && sides.iter().all(|side| side.ty != Type::Boolean)
                && !joins_conditions(inspection, node)
                && !may_join_flags(inspection, node) =>
        {
            misread(
                sentence!("|| means OR here, so this gives 0 or 1 instead of joined text"),
                format!("CONCAT({})", concatenated(inspection, node).join(", ")),
            )
        }
        (Op::Cast { postfix: false, target }, [value])
            if dialect.facts().stores_dates_as_text && node.ty.is_dated() && value.span.end < node.span.end =>
        {
            misread(
                sentence!("SQLite has no date type, so this cast keeps only the year"),
                cast(inspection, inspection.text(value), target)?,
            )
        }
        (Op::Arithmetic(Arithmetic::Subtract), [later, earlier])
            if dialect.facts().subtracts_dates_as_numbers && later.ty.is_dated() && earlier.ty.is_dated() =>
        {
            let finding = inspection.warning(
                node.span,
                sentence!("subtracting dates here subtracts their digits, and gives no length of time"),
            );
            Some(finding.with_hint(sentence!("use DATEDIFF for days, or TIMESTAMPDIFF with a unit")))
        }
        _ if !failed => None,
        (Op::Cast { postfix, target }, [value]) => {
            let is_typed_literal = !postfix && value.span.end == node.span.end;
            let lacking = match dialect {
                Dialect::Sqlite if is_typed_literal => return replaced(inspection.text(value).to_owned()),
                Dialect::Sqlite => "",
                Dialect::Postgres => "signed unsigned double datetime",
                Dialect::DuckDb => "unsigned",
                Dialect::MySql(_) => "int integer bigint numeric text varchar timestamp",
                Dialect::MariaDb(_) => "bigint numeric text real timestamp",
                Dialect::Trino => "signed unsigned text datetime numeric float",
            };
            let word = target.split('(').next()?;
            let is_foreign = (*postfix && !dialect.facts().has_postfix_casts)
                || (!is_typed_literal && lacking.split(' ').any(|name| name == word));
            if !is_foreign {
                return None;
            }
            replaced(cast(inspection, inspection.text(value), target)?)
        }
        (Op::Like { negated, ignores_case: true }, [value, pattern])
            if !dialect.facts().has_ilike && !dialect.facts().reads_like_without_case =>
        {
            replaced(format!(
                "LOWER({}) {}LIKE LOWER({})",
                inspection.text(value),
                if *negated { "NOT " } else { "" },
                inspection.text(pattern)
            ))
        }
        (Op::Extract(unit), [value]) if dialect.facts().stores_dates_as_text => {
            replaced(date_part(dialect, unit, inspection.text(value))?)
        }
        (Op::Arithmetic(sign @ (Arithmetic::Add | Arithmetic::Subtract)), [date, interval])
            if dialect.facts().interval_form == IntervalForm::None =>
        {
            let shift = Shift::from_interval(interval)?.times(if *sign == Arithmetic::Add { 1 } else { -1 });
            replaced(shifted(dialect, inspection.text(date), date.ty, &shift))
        }
        _ => None,
    }
}

/// The MySQL family sorts NULLs low, and has no words to say otherwise.
fn null_orderings(inspection: &Inspection) -> Vec<Violation> {
    let orderings = inspection
        .tree
        .selects
        .iter()
        .flat_map(|select| &select.order_by)
        .filter(|_| !inspection.dialect.facts().has_nulls_last);
    let finding = |ordering: &sqlmend_sql::tree::Ordering| {
        let tokens = inspection.tokens();
        let first = ordering.nulls_first?;
        let after = tokens.at(ordering.node.span.end);
        let nulls = (after..after + 2).find(|&at| tokens.is(at, "nulls"))?;
        let mut edits = vec![Edit::delete(Span::new(tokens.span(nulls - 1).end, tokens.span(nulls + 1).end))];
        if first == ordering.descending {
            let key = inspection.editor().operand(inspection.tree.unaliased(&ordering.node));
            edits.push(Edit::insert(
                ordering.node.span.start,
                format!("{key} IS {}NULL, ", if first { "NOT " } else { "" }),
            ));
        }
        Some(translated(inspection, tokens.span_between(nulls, nulls + 1), edits))
    };
    orderings.filter_map(finding).collect()
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut findings = Vec::new();
    if inspection.error.is_some_and(|error| error.class.is_fault_of_sql()) {
        findings.extend((0..inspection.tokens().len()).filter_map(|at| in_tokens(inspection, at)));
        findings.extend(null_orderings(inspection));
    }
    for (_, _, node) in &inspection.nodes {
        let is_inner_pipes = node.op == Op::Pipes
            && findings.last().and_then(|last: &Violation| last.span).is_some_and(|span| span.contains(node.span));
        findings.extend(if !is_inner_pipes { in_tree(inspection, node) } else { None });
    }
    findings
}
