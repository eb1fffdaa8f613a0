mod holders;
mod spellings;

use sqlmend_catalog::{ColumnId, ErrorClass, Type, Value};
use sqlmend_sql::Trust;
use sqlmend_sql::links::key_position;
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::spelling::{contrasts, is_short_for, is_typo, is_unspaced, squeezed, words};
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Edit, Remedy, Violation, dates, sentence};

use super::Rule;
use crate::inspect::filters::Filter;
use crate::inspect::{Inspection, Observed};

pub(super) const RULE: Rule = rule! {
    /// A filter compares a column with a value that no row holds.
    ///
    /// The stored value is put in where it plainly means the same: other case or spacing, `华北` for `华北地区`, a code that the
    /// column's comment explains. A label is looked up in the table that the column refers to, or in the column that holds
    /// it. Values that are merely similar are only suggested, and a value with another meaning never is: `unpaid` is not
    /// `paid`. With no sign of a mistake there is no warning, because the true answer may be "none".
    ///
    /// Only a word that differs in case alone is proved. Any other stored value may be another thing, so it is probable, and a
    /// person's name is a choice.
    name: "unmatched-literal", when: Parsed, permits: FilterValue, check: check
};

/// A filter whose value was looked for and not found.
struct Absent<'a> {
    filter: &'a Filter<'a>,
    column: ColumnId,
    /// Without LIKE's outer wildcards.
    wanted: String,
    /// The table is too large to search, so only its first rows are known not to hold it.
    is_only_sampled: bool,
}

/// The column under `LOWER`, `UPPER` or `TRIM`, with the expression for a probe of its table.
fn tested_column(inspection: &Inspection, subject: &Node) -> Option<(ColumnId, String)> {
    match (subject.call(), subject.arguments()) {
        (Some(call), [inner]) if subject.calls(&["lower", "upper"]) => {
            tested_column(inspection, inner).map(|(column, sql)| (column, format!("{}({sql})", call.name)))
        }
        _ => inspection.tree.base(subject).map(|column| (column, inspection.data().column_sql(column).into_owned())),
    }
}

fn is_key(inspection: &Inspection, column: ColumnId) -> bool {
    key_position(inspection.catalog.table(column.table)) == Some(column.position)
        || inspection.guard.links().parents(column).next().is_some()
}

fn absent<'a>(inspection: &Inspection, filter: &'a Filter<'a>) -> Option<Absent<'a>> {
    let (column, subject) = tested_column(inspection, filter.subject)?;
    if filter.is_ordering() {
        return None;
    }
    let stored = inspection.catalog.column(column);
    let wanted = filter.literal.text().unwrap_or(inspection.text(filter.literal));
    let is_proven =
        !filter.is_negated() && filter.node.children.len() == 2 && inspection.result_proves(filter.select, filter.node);
    let is_plain_number = wanted.parse::<f64>().is_ok() && stored.ty != Type::Text && !is_key(inspection, column);
    let has_own_rule = dates::read(wanted).is_some()
        || (stored.ty.is_dated() && wanted.starts_with(|c: char| c.is_ascii_digit()) && filter.is_like());
    if is_proven
        || is_plain_number
        || has_own_rule
        || (filter.column.is_some() && !filter.is_like() && inspection.data().is_common_value(column, wanted))
        || wanted.trim().is_empty()
        || matches!(stored.ty, Type::Json | Type::Binary)
    {
        return None;
    }
    // Compared as text where the engine would reject the word, or read it as 0.
    let as_text = filter.literal.text().is_some()
        && filter.column.is_some()
        && (stored.ty.is_number() && wanted.parse::<f64>().is_err() || !stored.enum_values.is_empty());
    let subject = if as_text { inspection.data().text_sql(column) } else { subject };
    let literal = filter.literal.text().map_or(wanted.to_owned(), |text| inspection.dialect.string(text));
    let operator = match filter.node.op {
        Op::Like { .. } if filter.node.children.len() > 2 => return None,
        Op::Like { ignores_case: true, .. } => "ILIKE",
        Op::Like { .. } => "LIKE",
        _ => "=",
    };
    let wanted = if filter.is_like() { wanted.trim_matches('%') } else { wanted }.to_owned();
    let condition = format!("{subject} {operator} {literal}");
    let is_absent = inspection.data().any_row(column, &condition).is_false();
    let is_only_sampled = inspection.data().is_missing_from_sample(column, &condition);
    (is_absent || is_only_sampled).then_some(Absent { filter, column, wanted, is_only_sampled })
}

/// Stored values that hold the wanted text or are held by it.
fn resembling<'a>(inspection: &Inspection<'a>, absent: &Absent) -> Observed<Vec<&'a Value>> {
    let name = inspection.data().column_sql(absent.column);
    let text = inspection.data().text_sql(absent.column);
    let stem = spellings::stem(&absent.wanted.trim().to_lowercase()).to_owned();
    let pattern: String = stem
        .chars()
        .map(|c| if c.is_alphanumeric() && (c.is_ascii() || !c.is_lowercase()) { c } else { '%' })
        .collect();
    let rest =
        format!("WHERE LOWER({text}) LIKE {} ORDER BY 2 LIMIT 12", inspection.dialect.string(&format!("%{pattern}%")));
    inspection
        .data()
        .search_column(absent.column, &format!("DISTINCT {name}, LENGTH({text})"), &rest)
        .map(|rows| rows.column(0).collect())
}

/// The stored names that the wanted one may be short for.
fn short_name(inspection: &Inspection, absent: &Absent) -> Option<Remedy> {
    if !is_unspaced(&absent.wanted)
        || !absent.wanted.chars().all(char::is_alphabetic)
        || absent.wanted.chars().count() < 2
    {
        return None;
    }
    let pattern: String = absent.wanted.chars().flat_map(|character| [character, '%']).collect();
    let text = inspection.data().text_sql(absent.column);
    let rest = format!("WHERE {text} LIKE {} LIMIT 6", inspection.dialect.string(&pattern));
    let rows = inspection.data().search_column(absent.column, &format!("DISTINCT {text}"), &rest).known()?;
    let full: Vec<&Value> = rows.column(0).filter(|value| is_short_for(&absent.wanted, &value.to_string())).collect();
    match full.len() {
        0 => None,
        1 => Some(substitute(inspection, absent, &full).only_offered()),
        _ => Some(Remedy::hint(sentence!("use {} only if it means the same", inspection.data().examples(&full, 5)))),
    }
}

fn substitute(inspection: &Inspection, absent: &Absent, stored: &[&Value]) -> Remedy {
    let filter = absent.filter;
    let literals =
        stored.iter().map(|value| value.as_text().map_or(value.to_string(), |text| inspection.dialect.string(text)));
    let list = literals.collect::<Vec<_>>().join(", ");
    let edit = match (&filter.node.op, stored) {
        (Op::Like { .. }, [Value::Text(text), ..]) => Edit::replace(
            filter.literal.span,
            inspection.dialect.string(&filter.literal.text().unwrap_or_default().replacen(&absent.wanted, text, 1)),
        ),
        (Op::Compare(_), [_, _, ..]) => Edit::replace(
            filter.node.span,
            format!("{} {}IN ({list})", inspection.text(filter.subject), if filter.is_negated() { "NOT " } else { "" }),
        ),
        (Op::Case { .. }, [_, _, ..]) => return Remedy::hint(sentence!("it is stored as {}", list)),
        _ => Edit::replace(filter.literal.span, &list),
    };
    Remedy::likely(sentence!("use the stored {} for {}", list, inspection.text(filter.literal)), [edit])
}

/// Why the value looks like a mistake although nothing stored resembles it.
fn is_out_of_place(
    inspection: &Inspection,
    absent: &Absent,
    values: &[&Value],
    complete: bool,
    is_listed: bool,
) -> bool {
    let texts: Vec<String> = values.iter().map(ToString::to_string).collect();
    let is_word = absent.wanted.chars().filter(|c| c.is_alphabetic()).count() >= 2;
    let holds_codes =
        complete && texts.iter().all(|text| text.is_ascii() && text.trim().len() <= 3) && (absent.wanted.len() > 3);
    let holds_numbers = texts.iter().all(|text| !text.contains(char::is_alphabetic));
    let holds_other_script = !absent.wanted.is_ascii()
        && texts.iter().all(|text| text.is_ascii())
        && complete
        && texts.len() <= 20
        && absent.wanted.chars().any(|c| c > '\u{2e80}');
    // A list of months or days may name some that no row has.
    let is_invented = !is_listed && inspection.question.is_english() && !inspection.question.suggests(&absent.wanted);
    (is_word && (holds_codes || holds_numbers)) || holds_other_script || is_invented
}

/// A sample cannot show that a value is absent. It can show another spelling, and the query's own rows whether it matters.
fn other_spelling(inspection: &Inspection, absent: &Absent) -> Option<Violation> {
    absent.filter.column?;
    let sample = inspection.data().values(absent.column).known()?;
    let same = spellings::same_meaning(inspection, absent, &sample.list, false);
    if same.is_empty() {
        return None;
    }
    let fix = substitute(inspection, absent, &same);
    if inspection.data().would_change(&fix.edits).is_false() {
        return None;
    }
    let literal = inspection.text(absent.filter.literal);
    let message = sentence!("the first rows of {} do not have {}", inspection.catalog.label(absent.column), literal);
    let doubt = sentence!("rows that were not read may have {}", literal);
    let finding = inspection.fault(absent.filter.literal.span, message);
    Some(
        finding
            .with_evidence(sentence!("they hold {}", inspection.data().examples(&same, 12)))
            .with_remedy(fix.doubted(doubt)),
    )
}

fn finding(inspection: &Inspection, absent: &Absent) -> Option<Violation> {
    if absent.is_only_sampled {
        return other_spelling(inspection, absent);
    }
    let filter = absent.filter;
    let label = inspection.catalog.label(absent.column);
    let message = sentence!("no row has {} in {}", inspection.text(filter.literal), label);
    let is_number = inspection.catalog.column(absent.column).ty.is_number() && absent.wanted.parse::<f64>().is_ok();
    if is_number && inspection.data().is_large(absent.column.table) {
        // A number has no other spelling to look for.
        return (!filter.is_negated()).then(|| inspection.note(filter.literal.span, message));
    }
    let sample = inspection.data().values(absent.column);
    let near = resembling(inspection, absent);
    let (sample, near) = match (sample, near) {
        (Observed::Pending, _) | (_, Observed::Pending) => return None,
        (sample, near) => (sample.known().filter(|sample| !sample.list.is_empty())?, near.known().unwrap_or_default()),
    };
    let mut values = near;
    values.extend(sample.list.iter().filter(|value| !values.contains(value)).collect::<Vec<_>>());
    let holds = |values: &[&Value]| sentence!("it holds {}", inspection.data().examples(values, 12));
    let same = spellings::same_meaning(inspection, absent, &values, sample.complete);
    if !same.is_empty() {
        let folded = |value: &&Value| {
            Value::Text(if filter.subject.calls(&["upper"]) {
                value.to_string().to_uppercase()
            } else {
                value.to_string().to_lowercase()
            })
        };
        let folded: Vec<Value> = same.iter().map(folded).collect();
        let stored = if filter.column.is_some() { same.clone() } else { folded.iter().collect() };
        let mut remedy = substitute(inspection, absent, &stored);
        // A code such as `a` may be another than `A`. A word is the same word.
        let is_same_word =
            matches!(&same[..], [Value::Text(text)] if text.len() > 3 && text.eq_ignore_ascii_case(&absent.wanted));
        // In a token such as `aB3x`, case is a part of the value.
        let is_token = !absent.wanted.chars().all(|letter| letter.is_alphabetic() || letter == ' ');
        if is_same_word && !is_token && !filter.is_like() {
            remedy.trust = Trust::Certain;
        }
        return Some(inspection.fault(filter.literal.span, message).with_evidence(holds(&same)).with_remedy(remedy));
    }
    // A CASE that maps a scale of codes may list some that no row has yet.
    let is_code = absent.wanted.len() <= 4 && !absent.wanted.contains(char::is_lowercase) && absent.wanted.is_ascii();
    let is_one_of_several = inspection
        .filters()
        .iter()
        .any(|other| other.column == filter.column && other.literal.span != filter.literal.span);
    if is_code && is_one_of_several && filter.clause == Clause::Items {
        return None;
    }
    if let Some((evidence, may_be_chance, fix)) = holders::find(inspection, absent, &values) {
        return Some(
            inspection
                .fault(filter.node.span, message)
                .with_evidence(evidence)
                .with_remedy(fix)
                .into_choice_if(may_be_chance),
        );
    }
    if let Some(remedy) = short_name(inspection, absent) {
        let finding = inspection
            .fault(filter.literal.span, message)
            .with_evidence(sentence!("it may be short for a stored name"));
        return Some(finding.with_remedy(remedy));
    }
    let wanted_words = words(&absent.wanted);
    let is_near = |value: &&Value| {
        let text = value.to_string();
        let own_words = words(&value.to_string());
        let within = |part: &[String], whole: &[String]| {
            !part.is_empty() && part.concat().len() > 2 && whole.windows(part.len()).any(|window| window == part)
        };
        let shares_characters = !text.is_ascii()
            && text.chars().count() > 1
            && (text.contains(&absent.wanted) || absent.wanted.contains(&text));
        !contrasts(&text, &absent.wanted)
            && !squeezed(&text).is_empty()
            && (is_typo(&text, &absent.wanted)
                || within(&wanted_words, &own_words)
                || within(&own_words, &wanted_words)
                || shares_characters)
    };
    let similar: Vec<&Value> = values.iter().copied().filter(is_near).collect();
    if similar.iter().any(|value| !filter.is_negated() || is_typo(&value.to_string(), &absent.wanted)) {
        let hint = sentence!("use {} only if it means the same", inspection.data().examples(&similar, 5));
        let finding = inspection.fault(filter.literal.span, message).with_evidence(holds(&similar));
        let is_name_as_asked = spellings::holds_names(inspection.catalog.column(absent.column))
            && inspection.question.text.to_lowercase().contains(&absent.wanted.to_lowercase());
        if is_name_as_asked {
            return Some(finding.with_remedy(substitute(inspection, absent, &similar[..1])).into_choice_if(true));
        }
        return Some(finding.with_hint(hint));
    }
    let finding = match is_out_of_place(inspection, absent, &sample.list, sample.complete, is_one_of_several) {
        true if !filter.is_negated()
            || absent.wanted.contains(char::is_alphabetic) && !inspection.question.is_english()
            || inspection.question.suggests(&absent.wanted) =>
        {
            inspection.fault(filter.node.span, message)
        }
        _ if filter.is_negated() => return None,
        _ => inspection.note(filter.literal.span, message),
    };
    Some(finding.with_evidence(holds(&sample.list)))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    // PostgreSQL rejects a word that an enum or a number cannot hold. Any other error comes first.
    if inspection.error.is_some_and(|error| {
        error.class.is_fault_of_sql() && !matches!(error.class, ErrorClass::Data | ErrorClass::Type)
    }) {
        return Vec::new();
    }
    inspection.filters().iter().filter_map(|filter| finding(inspection, &absent(inspection, filter)?)).collect()
}
