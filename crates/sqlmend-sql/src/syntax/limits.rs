//! Bounds on a query's size and shape, checked on tokens before anything recurses.

use super::{Tokens, Unreadable};
use crate::Sentence;
use crate::sentence;

pub const MAX_BYTES: usize = 1 << 20;
pub(super) const MAX_NESTING: usize = 64;
/// Tokens in one expression, not counting what commas or WHEN separate. This bounds the parse tree's depth.
const MAX_CHAIN: usize = 8_000;
/// UNION, INTERSECT, EXCEPT and JOIN together.
const MAX_COMBINATIONS: usize = 1_000;

const BASE_STACK: usize = 768 << 10;
const STACK_PER_LEVEL: usize = 96 << 10;
const STACK_PER_LINK: usize = 16 << 10;

/// The stack that parsing and resolving these tokens can need.
fn stack_needed(tokens: &Tokens) -> Result<usize, Unreadable> {
    let too_large = |what: Sentence| Err(Unreadable::TooLarge(what));
    // For each open parenthesis or CASE: the links in its current expression, and the longest chain beneath it.
    let mut levels = vec![(0, 0)];
    let mut deepest = 0;
    let mut longest = 0;
    let mut combinations = 0;
    for index in 0..tokens.len() {
        if tokens.is_any(index, "( [ { case") {
            levels.push((0, 0));
        } else if levels.len() > 1 && tokens.is_any(index, ") ] } end") {
            let (links, beneath) = levels.pop().unwrap_or_default();
            if let Some(parent) = levels.last_mut() {
                parent.1 = parent.1.max(links + beneath);
            }
        }
        combinations += usize::from(tokens.is_any(index, "union intersect except join"));
        deepest = deepest.max(levels.len() - 1);
        if let Some((links, beneath)) = levels.last_mut() {
            if tokens.is_any(index, ", when") {
                *beneath = (*beneath).max(std::mem::take(links));
            } else {
                *links += 1;
            }
            longest = longest.max(*links + *beneath);
        }
        if deepest > MAX_NESTING {
            return too_large(sentence!("the query nests more than {} levels deep; flatten it with WITH", MAX_NESTING));
        }
        if longest > 2 * MAX_CHAIN || levels.last().is_some_and(|level| level.0 > MAX_CHAIN) {
            return too_large(sentence!(
                "one expression chains more than {} tokens; use IN (...) or a join",
                MAX_CHAIN
            ));
        }
        if combinations > MAX_COMBINATIONS {
            return too_large(sentence!(
                "the query has more than {} joins and set operations; split it",
                MAX_COMBINATIONS
            ));
        }
    }
    Ok(BASE_STACK + deepest * STACK_PER_LEVEL + (longest + combinations) * STACK_PER_LINK)
}

/// Runs work on the tokens' parse tree with enough stack for it, or refuses tokens that are past the limits.
pub fn with_room_for<T>(tokens: &Tokens, work: impl FnOnce() -> Result<T, Unreadable>) -> Result<T, Unreadable> {
    let needed = stack_needed(tokens)?;
    stacker::maybe_grow(needed, needed, work)
}
