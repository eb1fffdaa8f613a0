//! `x -> x + 1`. The parser takes every arrow after a name for one, even where it reads a JSON column.

use sqlmend_catalog::Type;
use sqlparser::ast::{LambdaFunction, LambdaSyntax};

use super::{Resolved, Resolver};
use crate::node::{Node, Op};
use crate::sentence;

pub(super) fn takes_lambda(function: &str) -> bool {
    let action = function.trim_start_matches("list_").trim_start_matches("array_");
    ["transform", "apply", "filter", "reduce", "columns"].contains(&action)
}

impl Resolver<'_> {
    pub(super) fn lambda(&mut self, lambda: &LambdaFunction) -> Resolved<Node> {
        let outer = self.parameters.len();
        self.parameters.extend(lambda.params.iter().map(|parameter| parameter.name.value.clone()));
        let body = self.expression(&lambda.body)?;
        self.parameters.truncate(outer);
        let mut first = lambda.params.first().and_then(|first| self.index_at(first.name.span)).unwrap_or_default();
        if lambda.syntax != LambdaSyntax::Arrow || lambda.params.len() > 1 {
            first = first.saturating_sub(1);
        }
        Ok(Node { op: Op::Other, span: self.tokens.span(first).to(body.span), children: vec![body], ty: Type::Unknown })
    }

    /// The column and the path of `column -> 'path'`.
    pub(super) fn json_operands(&mut self, arrow: &LambdaFunction) -> Resolved<Vec<Node>> {
        let [column] = &arrow.params[..] else { return Err(self.unsupported(sentence!("this call"))) };
        Ok(vec![self.column(vec![self.name(&column.name)])?, self.expression(&arrow.body)?])
    }
}
