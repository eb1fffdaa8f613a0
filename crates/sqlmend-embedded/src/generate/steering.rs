//! Writes one statement that names only what exists, and that has not been tried before.
//!
//! The model writes freely. Where a name turns out to be stray, it is taken back and written again from those allowed.

use sqlmend_model::Steering;
use sqlmend_sql::{Stray, fingerprint};

use crate::Outcome;
use crate::generate::writing::{Choice, Writer};

pub(crate) const FENCE: &str = "```";
const MAX_TURNS: usize = 12;
/// The tokens that are considered for each part of a name. The rest are too unlikely to rank meaningfully.
const CANDIDATES: usize = 3_000;

pub(crate) struct Statement {
    pub sql: String,
    pub is_finished: bool,
    /// Each name that the model wanted, and the one that it was steered to.
    pub steered: Vec<(String, String)>,
    pub likelihood: f32,
}

/// Where the statement ends: at a fence, at a semicolon, or where a model goes on to its reason with neither.
fn statement_end(text: &str) -> Option<usize> {
    let is_outside_quotes = |&at: &usize| text[..at].matches('\'').count().is_multiple_of(2);
    let first = |mark: &str| text.match_indices(mark).map(|(at, _)| at).find(is_outside_quotes);
    [text.find(FENCE), first(";"), first("\nReason:")].into_iter().flatten().min()
}

/// Whether text that begins where a name must is on its way to one, and if it has gone past the end of one, which.
fn progress<'a>(written: &str, allowed: &'a [String]) -> Option<Option<&'a String>> {
    let starts = |long: &str, short: &str| long.get(..short.len()).is_some_and(|head| head.eq_ignore_ascii_case(short));
    let is_over = |name: &&String| {
        starts(written, name)
            && written[name.len()..].starts_with(|c: char| !c.is_alphanumeric() && !"_.(`".contains(c))
    };
    allowed.iter().find(is_over).map(Some).or_else(|| allowed.iter().any(|name| starts(name, written)).then_some(None))
}

impl Writer<'_> {
    /// Writes the likeliest allowed name in place of a stray one.
    fn rename(&mut self, stray: &Stray) -> Outcome<String> {
        let before = self.text[..stray.start].to_owned();
        while self.text.len() > before.len() {
            self.keep(self.choices.len() - 1)?;
        }
        loop {
            let mut ranked: Vec<(u32, f32)> = (0..).zip(self.scores()?).collect();
            ranked.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
            let fits = |&(token, _): &(u32, f32)| {
                let piece = self.generator.vocabulary.decode(&[token]).ok().filter(|piece| !piece.is_empty())?;
                let text = format!("{}{piece}", self.text);
                let name = text.strip_prefix(&before).filter(|name| !name.is_empty());
                Some((token, progress(name?, &stray.allowed)?))
            };
            match ranked.iter().take(CANDIDATES).find_map(fits) {
                Some((token, Some(name))) => return self.push(token, None).map(|()| name.clone()),
                Some((token, None)) => self.push(token, None)?,
                None => break,
            }
        }
        // No likely token leads on, as when a name's characters take several tokens each.
        let begun = self.text.get(before.len()..).unwrap_or_default().to_ascii_lowercase();
        let name = stray
            .allowed
            .iter()
            .find(|name| name.to_ascii_lowercase().starts_with(&begun))
            .ok_or("no name can stand here")?;
        let rest = format!("{before}{name} ")[self.text.len()..].to_owned();
        self.generator.vocabulary.encode(&rest)?.into_iter().try_for_each(|token| self.push(token, None))?;
        Ok(name.clone())
    }

    /// Takes the other turn where the model was least sure of something that matters. False if there is none.
    fn fork(&mut self, length: usize) -> Outcome<bool> {
        let vocabulary = &self.generator.vocabulary;
        let bare = |token: u32| vocabulary.decode(&[token]).unwrap_or_default().trim().to_lowercase();
        let is_real = |&(index, choice): &(usize, Choice)| {
            let taken = bare(self.tokens[self.start + index]);
            let other = bare(choice.rival);
            let is_layout = [&taken, &other].iter().any(|piece| ["", "as", "inner", "`"].contains(&piece.as_str()));
            let is_ending = other.contains([';', '`'])
                && vocabulary
                    .decode(&self.tokens[self.start..self.start + index])
                    .is_ok_and(|text| text.len() >= length);
            taken != other && !is_layout && !is_ending
        };
        let free = self.choices.iter().enumerate().skip(1).filter_map(|(index, choice)| Some((index, (*choice)?)));
        let lead = |choice: &Choice| choice.chance / choice.rival_chance;
        let closest = free.filter(is_real).min_by(|a, b| lead(&a.1).total_cmp(&lead(&b.1)));
        let Some((index, Choice { rival: token, .. })) = closest else { return Ok(false) };
        self.keep(index)?;
        self.push(token, None).map(|()| true)
    }

    pub fn statement(&mut self, limit: usize, steering: Option<&Steering>, is_request: bool) -> Outcome<Statement> {
        let mut steered = Vec::<(usize, String, String)>::new();
        let mut checked = 0;
        for turn in 0.. {
            let steering = if turn < MAX_TURNS { steering } else { None };
            let stray = |text: &str, is_whole| {
                let found = match &steering?.request {
                    Some(names) if is_request => names.stray(text, checked),
                    _ => steering?.names.stray(text, checked, is_whole),
                };
                found.filter(|stray| !stray.allowed.is_empty())
            };
            let is_done = |text: &str| statement_end(text).is_some() || stray(text, false).is_some();
            let is_finished = is_done(&self.text) || self.write(limit, is_done)?;
            let end = statement_end(&self.text);
            let sql = self.text[..end.unwrap_or(self.text.len())].to_owned();
            let is_tried = steering.is_some_and(|steering| {
                let form = |sql: &str| fingerprint(sql, steering.names.dialect());
                steering.avoid.iter().any(|tried| form(tried) == form(&sql))
            });
            if self.choices.len() + 16 > self.generator.last_reply.len() || end.is_some() {
                self.remember();
            }
            if let Some(stray) = stray(&sql, true)
                && is_finished
            {
                let name = self.rename(&stray)?;
                checked = stray.start + 1;
                steered.push((stray.start, stray.wanted, name));
            } else if is_tried && self.fork(sql.trim_end().len())? {
                steered.retain(|(at, _, name)| at + name.len() < self.text.len());
                checked = steered.last().map_or(0, |(at, ..)| at + 1);
            } else {
                return Ok(Statement {
                    sql,
                    is_finished,
                    likelihood: self.choices.iter().flatten().map(|choice| choice.chance.ln()).sum(),
                    steered: steered
                        .into_iter()
                        .map(|(_, wanted, name)| (wanted, if is_request { name.replace('"', "") } else { name }))
                        .collect(),
                });
            }
        }
        unreachable!("without steering, the first statement is taken")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_ends_before_its_reason() {
        assert_eq!(statement_end("SELECT 1\nReason: it is one; surely"), Some(8));
        assert_eq!(statement_end("SELECT\nreason, '\nReason: ;' FROM refunds"), None);
    }

    #[test]
    fn a_name_is_over_only_once_something_else_follows_it() {
        let allowed = ["name".to_owned(), "name_id".to_owned()];
        assert_eq!(
            ["NA", "name", "name_", "name ", "names", "name."].map(|text| progress(text, &allowed)),
            [Some(None), Some(None), Some(None), Some(Some(&allowed[0])), None, None]
        );
    }
}
