//! Which of a reply's statements is its answer. Its own words say so; where they do not, the first one is.

use sqlmend_sql::{Span, Statement, StatementKind, fingerprint};

use super::ReplyContext;

const OFFERING: [&str; 21] = [
    "corrected",
    "correct query",
    "correct version",
    "correct sql",
    "correct one",
    "fixed",
    "the fix",
    "final",
    "revised",
    "updated query",
    "should be",
    "use this",
    "actually",
    "better",
    "修正",
    "修改后",
    "正确",
    "最终",
    "应改为",
    "改成",
    "更正",
];
const SETTING_ASIDE: [&str; 29] = [
    "original",
    "wrong",
    "incorrect",
    "failed",
    "fails",
    "previous",
    "your query",
    "alternativ",
    "if you",
    "do not",
    "don't",
    "never",
    "avoid",
    "first attempt",
    "draft",
    "naive",
    "not run",
    "won't",
    "can't",
    "cannot",
    "原来",
    "原始",
    "原查询",
    "错误",
    "不正确",
    "或者",
    "如果",
    "不要",
    "也可以",
];
const CHANGES_DATA: [&str; 10] =
    ["insert", "update", "delete", "drop", "truncate", "alter", "replace", "merge", "with", "grant"];

pub(super) enum Choice {
    Span(Span),
    CutOff,
    None,
}

/// 1 if the words before a statement offer it, -1 if they set it aside. The last cue counts.
fn standing(lead: &str) -> i8 {
    if lead.is_empty() {
        return 0;
    }
    let lead = lead.to_lowercase();
    let last = |cues: &[&str]| cues.iter().filter_map(|cue| Some(lead.rfind(cue)? + cue.len())).max();
    match (last(&OFFERING), last(&SETTING_ASIDE)) {
        (None, None) => 0,
        (offered, set_aside) if offered > set_aside => 1,
        _ => -1,
    }
}

fn defined_table(definition: &str) -> &str {
    let name = definition.split('(').next().unwrap_or_default().split_whitespace().last().unwrap_or_default();
    name.rsplit('.').next().unwrap_or_default().trim_matches(['"', '`', '[', ']'])
}

pub(super) fn answer_among(text: &str, statements: &[Statement], context: &ReplyContext) -> Choice {
    let earlier: Vec<String> = context.earlier.iter().map(|sql| fingerprint(sql, context.dialect)).collect();
    let gap = |index: usize| {
        &text[index.checked_sub(1).map_or(0, |before| statements[before].span.end)..statements[index].span.start]
    };
    let repeats_schema = |statement: &Statement| {
        statement.kind == StatementKind::TableDefinition
            && (context.table_exists)(defined_table(statement.span.of(text)))
    };
    let is_command = |index: usize| {
        matches!(statements[index].kind, StatementKind::Command | StatementKind::TableDefinition)
            && !repeats_schema(&statements[index])
    };
    let candidates = || (0..statements.len()).filter(|&index| !repeats_schema(&statements[index]));
    let rank = |&index: &usize| {
        let statement = &statements[index];
        let standing = standing(gap(index));
        let is_new = earlier.is_empty() || !earlier.contains(&fingerprint(statement.span.of(text), context.dialect));
        // Of two corrections the later stands; of two plain statements, the earlier.
        let place = if standing > 0 { index } else { statements.len() - index };
        (
            !statement.inline,
            is_new,
            standing,
            statement.fenced,
            !is_command(index),
            statements.len() > 1 && statement.is_sound_query(text, context.dialect),
            place,
        )
    };
    let Some(best) = candidates().max_by_key(rank) else { return Choice::None };
    if is_command(best) && statements[best].inline && standing(gap(best)) < 0 {
        return Choice::None;
    }
    // A write beside the query is what the reply is after: the query only previews or checks it.
    let same_block = |index: usize| {
        !(index.min(best) + 1..=index.max(best))
            .any(|between| gap(between).contains("```") || !gap(between).contains(';'))
    };
    let changes_data = |index: usize| {
        let first_word = statements[index].span.of(text).split_whitespace().next().unwrap_or_default();
        CHANGES_DATA.iter().any(|verb| verb.eq_ignore_ascii_case(first_word)) && standing(gap(index)) >= 0
    };
    let write = candidates()
        .find(|&index| is_command(index) && !statements[index].inline && (same_block(index) || changes_data(index)));
    match statements[write.unwrap_or(best)] {
        Statement { kind: StatementKind::Unfinished, .. } => Choice::CutOff,
        statement => Choice::Span(statement.span),
    }
}
