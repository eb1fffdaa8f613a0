//! `--fix` and `--diff`: the fixes that are proved, made to a script's own text.

use similar::TextDiff;
use sqlmend_core::Status;
use sqlmend_sql::script::ScriptQuery;
use sqlmend_sql::{Edit, Span, text};

use super::Checker;
use super::script::{Script, is_template};
use crate::exit::{Failure, Outcome};
use crate::output::print;
use crate::output::text::{GOOD, tell};
use crate::setup::Setup;

/// One fix may bring the next fault to light.
const MOST_ROUNDS: usize = 6;

/// An edit of the query as one of the script's SQL and one of its file, unless it touches a parameter or a template.
fn placed(script: &Script, query: &ScriptQuery, edit: &Edit) -> Option<(Edit, Edit)> {
    let in_sql = query.place_of(edit.span);
    let in_file = script.origin_of(in_sql);
    let written = edit.span.of(&query.sql);
    // An insertion has no text of its own to compare, so the letter before it stands in.
    let before = |span: Span, text: &str| Span::new(0, span.start).of(text).chars().next_back();
    let is_same = in_sql.of(script.sql()) == written && in_file.of(&script.text) == written;
    let is_anchored = !written.is_empty() || before(in_file, &script.text) == before(edit.span, &query.sql);
    let drops_comment = ["--", "/*"].iter().any(|mark| written.contains(mark) && !edit.text.contains(mark));
    // A list that has the stored spelling already has the others on purpose.
    let is_there_already = edit.text.starts_with('\'') && query.sql.contains(&edit.text);
    // Of two branches of a template that read the same, either may be the one that was compiled.
    let line = script.region(in_sql).lines.trim();
    let is_unmistakable = script.compiled.is_none() || script.text.matches(line).count() == 1;
    (is_same && is_anchored && is_unmistakable && !drops_comment && !is_there_already)
        .then(|| (Edit::replace(in_sql, &edit.text), Edit::replace(in_file, &edit.text)))
}

/// The script with one round of fixes, if there are any, and how many of its statements run.
async fn one_round(checker: &Checker<'_>, script: &Script) -> Outcome<(Option<Script>, usize)> {
    let mut sql_edits = Vec::new();
    let mut file_edits = Vec::new();
    let mut running = 0;
    for query in checker.queries(script).await? {
        let answer = checker.engine.answer(checker.request(script, &query).unrecorded()).await;
        running += usize::from(answer.status == Status::Answered);
        // A fix may rest on a parameter's value, or copy it, and the file is for every value.
        let has_values = !query.bound.is_empty() && answer.status == Status::Answered;
        if has_values || query.created_table.is_some() || answer.sql.as_ref() != Some(&query.sql) {
            continue;
        }
        for edits in &answer.proved_edits {
            let pairs: Option<Vec<_>> = edits.iter().map(|edit| placed(script, &query, edit)).collect();
            for (in_sql, in_file) in pairs.unwrap_or_default() {
                sql_edits.push(in_sql);
                file_edits.push(in_file);
            }
        }
    }
    let compiled = script.compiled.as_ref().map(|compiled| text::apply(compiled, &sql_edits));
    let mended = Script::new(script.path.clone(), script.is_named, text::apply(&script.text, &file_edits), compiled);
    Ok(((mended.text != script.text).then_some(mended), running))
}

/// What the file has before its text. `None` if its bytes are not that text's.
fn byte_order_mark(path: &str, text: &str) -> Option<Vec<u8>> {
    let stored = std::fs::read(path).ok()?;
    stored.strip_suffix(text.as_bytes()).filter(|mark| mark.len() <= 3).map(<[u8]>::to_vec)
}

fn write(path: &str, before: &str, after: &str) -> Outcome<()> {
    let mark = byte_order_mark(path, before)
        .ok_or_else(|| Failure::usage(format!("{path} has just changed, and was not fixed")))?;
    std::fs::write(path, [&mark, after.as_bytes()].concat())
        .map_err(|cause| Failure::usage(format!("cannot write {path}: {cause}")))
}

/// If it `writes`, the script becomes the mended one.
pub async fn mend(setup: &Setup, checker: &Checker<'_>, script: &mut Script, writes: bool, shows: bool) -> Outcome<()> {
    let is_bare_template = script.compiled.is_none() && is_template(&script.text);
    let path = script.path.clone().unwrap_or_default();
    if is_bare_template || byte_order_mark(&path, &script.text).is_none() {
        setup
            .live
            .notice(&format!("{path} is not fixed, because it is a template or is not UTF-8 with ordinary line ends"));
        return Ok(());
    }
    let mut mended: Option<Script> = None;
    let (mut proposed, mut running) = one_round(checker, script).await?;
    for _ in 0..MOST_ROUNDS {
        let Some(candidate) = proposed else { break };
        let (next, running_now) = one_round(checker, &candidate).await?;
        if running_now < running {
            break;
        }
        mended = Some(candidate);
        proposed = next;
        running = running_now;
    }
    let Some(mended) = mended else { return Ok(()) };
    setup.live.clear();
    if shows {
        let diff = TextDiff::from_lines(&script.text, &mended.text);
        print(&diff.unified_diff().header(&format!("a/{path}"), &format!("b/{path}")).to_string())?;
    }
    if writes {
        write(&path, &script.text, &mended.text)?;
        tell(GOOD, "fixed", &path);
        *script = mended;
    }
    Ok(())
}
