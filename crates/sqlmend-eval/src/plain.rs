//! The loop that other tools run, to measure ours against: paste the error or "0 rows" back, three tries.
//!
//! It has our first prompt, so the two differ only in what follows. Its queries pass the guard too, but nothing heeds
//! or shows a finding.

use sqlmend_catalog::Dialect;
use sqlmend_core::{Answer, Attempt, Ending, Engine, ErrorClass, Model, Origin, Prompt, Purpose, Request, Status};
use sqlmend_model::{Reading, ReplyContext, read_reply};

const TRIES: usize = 3;

pub(crate) async fn answer(engine: &Engine, model: &dyn Model, request: Request, dialect: Dialect) -> Answer {
    let failure = |cause: String| {
        let mut answer = Answer::invalid(None, cause);
        answer
            .error
            .iter_mut()
            .for_each(|error| (error.class, error.code) = (ErrorClass::Model, Some("model_unavailable".into())));
        answer
    };
    let first = match engine.context(request, drop).await.map(|context| context.parts) {
        Ok(Some(first)) => first,
        other => return failure(other.err().map(|cause| cause.to_string()).unwrap_or_default()),
    };
    let mut prompt = Prompt::new(Purpose::Generation, first.system, first.user);
    let mut answer = Answer::default();
    for _ in 0..TRIES {
        let reply = match async { model.ready().await.and(model.complete(&prompt).await) }.await {
            Ok(reply) => reply,
            Err(cause) => return failure(cause.to_string()),
        };
        let mut usage = answer.usage;
        let mut attempts = answer.attempts;
        usage.model_calls += 1;
        usage.input_tokens += reply.input_tokens;
        usage.output_tokens += reply.output_tokens;
        let reading = read_reply(&reply.text, &ReplyContext { dialect, earlier: &[], table_exists: &|_| true });
        let is_unanswerable = matches!(reading, Reading::Unanswerable(_));
        answer = match reading {
            Reading::Sql { sql, .. } if reply.ending == Ending::Complete => {
                engine.adjusted(|settings| settings.probe_budget = Default::default()).answer(Request::run(sql)).await
            }
            _ => Answer::invalid(None, "the reply holds no whole query"),
        };
        let mut attempt: Attempt = answer.attempts.pop().unwrap_or_default();
        attempt.origin = Origin::Model;
        attempt.findings = Vec::new();
        answer.findings = Vec::new();
        let complaint =
            answer.error.as_ref().map_or("it returned 0 rows".into(), |error| format!("it failed: {}", error.message));
        prompt.user +=
            &format!("\n\nYou wrote:\n```sql\n{}\n```\nBut {complaint}. Write a corrected query.", attempt.sql);
        attempts.push(attempt);
        answer.usage = usage;
        answer.attempts = attempts;
        if is_unanswerable {
            answer.status = Status::Unanswerable;
        }
        if !answer.rows.is_empty() || answer.status == Status::Unanswerable {
            break;
        }
    }
    answer
}
