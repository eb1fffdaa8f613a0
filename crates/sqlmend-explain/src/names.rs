//! Tables, columns and stored codes, in the business's words where it has any.

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_metrics::profile::codes_in_comment;
use sqlmend_sql::ids::{Slot, SourceId};
use sqlmend_sql::spelling::singular;
use sqlmend_sql::tree::{JoinKind, Origin};
use sqlmend_sql::{Language, Sentence, sentence, words};

use crate::explainer::Explainer;

const LONGEST_TITLE: usize = 12;

pub(crate) fn plain(name: &str) -> String {
    let spaced = words(name).join(" ");
    if name.is_ascii() && !spaced.is_empty() { spaced } else { name.to_owned() }
}

impl Explainer<'_> {
    /// Whether a name of the business's is in the reader's script.
    pub fn suits_reader(&self, name: &str) -> bool {
        name.is_ascii() != (self.subject.language == Language::CHINESE)
    }

    pub fn best_name(&self, name: &str, synonyms: &[String], comment: Option<&String>) -> String {
        let comment = comment.filter(|comment| !comment.split_whitespace().take(2).any(|word| word == "="));
        let title = comment.and_then(|comment| comment.split(|character: char| !character.is_alphabetic()).next());
        let title = title.filter(|title| !title.is_ascii() && title.chars().count() <= LONGEST_TITLE);
        let mut names = [name].into_iter().chain(synonyms.iter().map(String::as_str)).chain(title);
        names.find(|name| self.suits_reader(name)).unwrap_or(name).to_owned()
    }

    pub fn table_name(&self, id: TableId) -> String {
        let table = self.catalog.table(id);
        plain(&self.best_name(&table.name, &table.synonyms, table.comment.as_ref()))
    }

    pub fn column_name(&self, id: ColumnId) -> Sentence {
        let column = self.catalog.column(id);
        let name = plain(&self.best_name(&column.name, &column.synonyms, column.comment.as_ref()));
        let unit = column.comment.as_deref().and_then(|comment| comment.strip_prefix("in ")?.split(';').next());
        match unit.filter(|unit| column.ty.is_number() && !unit.contains(' ') && !name.contains(*unit)) {
            Some(unit) => sentence!("{} (in {})", name, unit),
            None => Sentence::verbatim(name),
        }
    }

    pub fn label(&self, column: ColumnId, code: &str) -> Option<String> {
        let mut labels = self.subject.semantics.labels_of(column, code);
        let listed = codes_in_comment(self.catalog.column(column).comment.as_deref().unwrap_or_default());
        labels.extend(listed.into_iter().filter(|(known, _)| *known == code).map(|(_, label)| label));
        let is_word = code.chars().count() > 2 && code.parse::<f64>().is_err();
        if is_word && self.suits_reader(code) {
            return None;
        }
        labels.iter().find(|label| self.suits_reader(label)).or(labels.first()).map(|label| (*label).to_owned())
    }

    /// All of a source's rows: "orders".
    pub fn source_name(&self, id: SourceId) -> Sentence {
        let source = self.tree.source(id);
        match source.origin {
            Origin::Table(table) => self.told_apart(id, self.table_name(table)),
            Origin::Cte(index) => self.told_apart(id, format!("“{}”", plain(&self.tree.ctes[index].name.text))),
            _ => match source.handle() {
                Some(handle) => Sentence::verbatim(format!("“{}”", plain(&handle.text))),
                None => sentence!("the rows above"),
            },
        }
    }

    /// One of its rows: "order".
    pub fn row_name(&self, id: SourceId) -> Sentence {
        let Some(table) = self.tree.source(id).table() else { return self.source_name(id) };
        let name = self.table_name(table);
        let (front, last) = name.rsplit_once(' ').unwrap_or(("", &name));
        let is_plural = last.ends_with('s') && !last.ends_with("ss") && !last.ends_with("us");
        self.told_apart(id, if is_plural { format!("{front} {}", singular(last)).trim().to_owned() } else { name })
    }

    /// Where one SELECT can see two uses of a table, each gets its number.
    fn told_apart(&self, id: SourceId, name: String) -> Sentence {
        let own = self.tree.source(id);
        let select = self.tree.select(own.select);
        let outer = select.parent.filter(|_| select.correlated).map(|parent| &self.tree.select(parent).sources[..]);
        let mut uses = [outer.unwrap_or_default(), &select.sources].concat();
        uses.retain(|&other| self.tree.source(other).origin == own.origin);
        match uses.iter().position(|&other| other == id) {
            Some(index) if index > 0 => sentence!("{} no. {}", name, index + 1),
            _ => Sentence::verbatim(name),
        }
    }

    pub fn slot_name(&self, slot: Slot) -> Sentence {
        let field = self.tree.field(slot);
        let own_name = field.name.as_deref().unwrap_or_default();
        let is_renamed = |column: &ColumnId| !self.catalog.column(*column).name.eq_ignore_ascii_case(own_name);
        let name = match field.base.filter(|column| !is_renamed(column)) {
            Some(column) => self.column_name(column),
            None => Sentence::verbatim(plain(own_name)),
        };
        let is_measured = self.current.get().is_some_and(|select| {
            let kinds = self.tree.select(select).sources.iter().map(|&source| self.tree.source(source).join.kind);
            let may_be_absent = { kinds }.any(|kind| matches!(kind, JoinKind::Right | JoinKind::Full));
            !may_be_absent && self.measured_source(select) == Some(slot.source)
        });
        if is_measured { name } else { sentence!("the {}'s {}", self.row_name(slot.source), name) }
    }
}
