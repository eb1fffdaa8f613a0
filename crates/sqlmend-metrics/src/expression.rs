//! SQL from the semantic file, with its columns and its `{names}` looked up, so that it can be spelt anew in any query.

use sqlmend_catalog::{Catalog, ColumnId, Type};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Piece {
    Text(String),
    Column(ColumnId),
    /// What stood in braces: a metric in arithmetic, and a field elsewhere.
    Name(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Expression {
    pub pieces: Vec<Piece>,
    pub ty: Type,
    /// It is never true, and has no value of its own, where its columns are NULL.
    pub is_strict: bool,
    /// It can stand beside any operator without parentheses.
    pub is_closed: bool,
    /// It can stand beside AND without parentheses.
    pub is_conjunct: bool,
    /// Its constants, without their quotes.
    pub constants: Vec<String>,
}

impl Expression {
    pub fn of_column(catalog: &Catalog, column: ColumnId) -> Self {
        Self {
            pieces: vec![Piece::Column(column)],
            ty: catalog.column(column).ty,
            is_strict: true,
            is_closed: true,
            is_conjunct: true,
            constants: Vec::new(),
        }
    }

    pub fn as_column(&self) -> Option<ColumnId> {
        match self.pieces[..] {
            [Piece::Column(column)] => Some(column),
            _ => None,
        }
    }

    pub fn columns(&self) -> impl Iterator<Item = ColumnId> {
        self.pieces.iter().filter_map(|piece| if let Piece::Column(column) = piece { Some(*column) } else { None })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| if let Piece::Name(name) = piece { Some(name.as_str()) } else { None })
    }

    /// For an expression that has no names to look up.
    pub fn spelt(&self, spell: impl Fn(ColumnId) -> String) -> String {
        let mut sql = String::new();
        for piece in &self.pieces {
            match piece {
                Piece::Text(text) | Piece::Name(text) => sql += text,
                Piece::Column(column) => sql += &spell(*column),
            }
        }
        sql
    }

    /// Its SQL, safe beside any operator.
    pub fn as_operand(&self, sql: String) -> String {
        if self.is_closed { sql } else { format!("({sql})") }
    }

    /// Its SQL, safe beside AND.
    pub fn as_conjunct(&self, sql: String) -> String {
        if self.is_conjunct { sql } else { format!("({sql})") }
    }
}
