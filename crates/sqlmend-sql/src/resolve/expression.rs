//! Expressions, from the parser's many shapes to our one.

use crate::sentence;
use std::ops::ControlFlow;

use sqlmend_catalog::Type;
use sqlparser::ast::{
    self, BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, InTarget, Visit, Visitor,
};
use sqlparser::tokenizer;

use super::lambdas::takes_lambda;
use super::spans::call_end;
use super::{Resolved, Resolver, types};
use crate::Span;
use crate::node::{Arithmetic, Binding, Call, Comparison, Node, Op, Reference};
use crate::syntax::Unreadable;

/// AND and OR chains are flat, so only arithmetic of this many terms gets here.
const MAX_DEPTH: usize = 500;

/// Functions whose first argument is a word such as `DAY`, not a column.
const TAKE_A_UNIT: [&str; 6] = ["timestampdiff", "timestampadd", "get_format", "dateadd", "datepart", "datename"];
/// Functions that need no parentheses, which the parser takes for columns in some dialects.
const BARE_FUNCTIONS: [&str; 3] = ["utc_date", "utc_time", "utc_timestamp"];

/// Collects the outermost expressions and subqueries of any part of a parse tree.
struct Children<'r, 'a> {
    resolver: &'r mut Resolver<'a>,
    /// The depth at which children stand: 1 inside an expression, 0 elsewhere.
    wanted_depth: usize,
    depth: usize,
    nodes: Vec<Node>,
}

impl Children<'_, '_> {
    fn enter(&mut self, resolve: impl FnOnce(&mut Resolver) -> Resolved<Node>) -> ControlFlow<Unreadable> {
        self.depth += 1;
        if self.depth == self.wanted_depth + 1 {
            match resolve(self.resolver) {
                Ok(node) => self.nodes.push(node),
                Err(why) => return ControlFlow::Break(why),
            }
        }
        ControlFlow::Continue(())
    }

    fn leave(&mut self) -> ControlFlow<Unreadable> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}

impl Visitor for Children<'_, '_> {
    type Break = Unreadable;

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Unreadable> {
        self.enter(|resolver| resolver.expression(expr))
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<Unreadable> {
        self.leave()
    }

    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<Unreadable> {
        self.enter(|resolver| resolver.subquery(query))
    }

    fn post_visit_query(&mut self, _: &ast::Query) -> ControlFlow<Unreadable> {
        self.leave()
    }
}

fn binary(operator: &BinaryOperator) -> Op {
    match operator {
        BinaryOperator::And => Op::And,
        BinaryOperator::Or => Op::Or,
        BinaryOperator::Eq => Op::Compare(Comparison::Equal),
        BinaryOperator::NotEq => Op::Compare(Comparison::NotEqual),
        BinaryOperator::Lt => Op::Compare(Comparison::Less),
        BinaryOperator::LtEq => Op::Compare(Comparison::LessOrEqual),
        BinaryOperator::Gt => Op::Compare(Comparison::Greater),
        BinaryOperator::GtEq => Op::Compare(Comparison::GreaterOrEqual),
        BinaryOperator::Plus => Op::Arithmetic(Arithmetic::Add),
        BinaryOperator::Minus => Op::Arithmetic(Arithmetic::Subtract),
        BinaryOperator::Multiply => Op::Arithmetic(Arithmetic::Multiply),
        BinaryOperator::Divide => Op::Arithmetic(Arithmetic::Divide),
        BinaryOperator::Modulo => Op::Arithmetic(Arithmetic::Remainder),
        BinaryOperator::StringConcat => Op::Pipes,
        _ => Op::Other,
    }
}

fn leaf(op: Op, span: Span) -> Node {
    Node { ty: types::of(&op, &[]), op, children: Vec::new(), span }
}

impl Resolver<'_> {
    fn collect(&mut self, part: &impl Visit, wanted_depth: usize) -> Resolved<Vec<Node>> {
        let mut children = Children { resolver: self, wanted_depth, depth: 0, nodes: Vec::new() };
        match part.visit(&mut children) {
            ControlFlow::Break(why) => Err(why),
            ControlFlow::Continue(()) => Ok(children.nodes),
        }
    }

    /// The expressions that a clause or list holds.
    pub(super) fn children(&mut self, part: &impl Visit) -> Resolved<Vec<Node>> {
        self.collect(part, 0)
    }

    fn each<'e>(&mut self, parts: impl IntoIterator<Item = &'e Expr>) -> Resolved<Vec<Node>> {
        parts.into_iter().map(|part| self.expression(part)).collect()
    }

    fn subquery(&mut self, query: &ast::Query) -> Resolved<Node> {
        let id = self.query(query)?;
        let ty = self.tree.queries[id.0].outputs.first().map_or(Type::Unknown, |output| output.ty);
        Ok(Node { ty, ..leaf(Op::Subquery(id), self.parentheses_around(query).unwrap_or_default()) })
    }

    pub(super) fn expression(&mut self, expr: &Expr) -> Resolved<Node> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Unreadable::TooLarge(sentence!(
                "an expression has more than {} nested terms; split it",
                MAX_DEPTH
            )));
        }
        let node = match expr {
            Expr::Identifier(ident) => self.identifier(std::slice::from_ref(ident)),
            Expr::CompoundIdentifier(idents) => self.identifier(idents),
            Expr::Value(value) => Ok(self.literal(value)),
            Expr::Function(function) => self.call(function),
            Expr::Subquery(query) => self.subquery(query),
            Expr::Wildcard(token) => self.star(None, token.0.span),
            Expr::QualifiedWildcard(name, token) => self.star(Some(name), token.0.span),
            _ => self.compound(expr),
        };
        self.depth -= 1;
        node
    }

    fn identifier(&mut self, idents: &[ast::Ident]) -> Resolved<Node> {
        self.seen.names_and_calls += 1;
        let node = self.column(self.path(&ast::ObjectName::from(idents.to_vec()))?)?;
        match (node.reference(), idents) {
            (Some(Reference { binding: Binding::Missing, name, .. }), [_])
                if name.quote.is_none() && BARE_FUNCTIONS.contains(&name.text.to_ascii_lowercase().as_str()) =>
            {
                Ok(leaf(Op::Other, node.span))
            }
            _ => Ok(node),
        }
    }

    fn literal(&self, value: &ast::ValueWithSpan) -> Node {
        let op = match &value.value {
            ast::Value::Number(digits, _) => Op::Number(digits.clone()),
            ast::Value::SingleQuotedString(text) => Op::Text(text.clone()),
            ast::Value::Boolean(truth) => Op::Boolean(*truth),
            ast::Value::Null => Op::Null,
            _ => Op::Other,
        };
        leaf(op, self.span_at(value.span).unwrap_or_default())
    }

    /// The operands of `a AND b AND c`, gathered without recursion.
    fn chain(&mut self, expr: &Expr, operator: &BinaryOperator) -> Resolved<Vec<Node>> {
        let mut operands = Vec::new();
        let mut rest = expr;
        while let Expr::BinaryOp { left, op, right } = rest
            && op == operator
        {
            operands.push(&**right);
            rest = left;
        }
        self.each([rest].into_iter().chain(operands.into_iter().rev()))
    }

    /// The operation, its operands, and the span of any part that is not an operand.
    fn parts(&mut self, expr: &Expr) -> Resolved<(Op, Vec<Node>, Option<Span>)> {
        let (op, children) = match expr {
            Expr::BinaryOp { op: BinaryOperator::PGCustomBinaryOperator(_), .. } => {
                return Err(self.unsupported(crate::Sentence::verbatim("OPERATOR()")));
            }
            Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
                (binary(op), self.chain(expr, op)?)
            }
            Expr::BinaryOp { left, op, right } => (binary(op), self.each([&**left, right])?),
            Expr::Nested(inner) => (Op::Parentheses, self.each([&**inner])?),
            Expr::UnaryOp { op: ast::UnaryOperator::Not, expr } => (Op::Not, self.each([&**expr])?),
            Expr::UnaryOp { op: ast::UnaryOperator::Minus, expr } => (Op::Negate, self.each([&**expr])?),
            Expr::IsNull(inner) => (Op::IsNull { negated: false }, self.each([&**inner])?),
            Expr::IsNotNull(inner) => (Op::IsNull { negated: true }, self.each([&**inner])?),
            Expr::Between { expr, negated, low, high } => {
                (Op::Between { negated: *negated }, self.each([&**expr, low, high])?)
            }
            Expr::In { expr, target: InTarget::List(list), negated, .. } => {
                (Op::InList { negated: *negated }, self.each([&**expr].into_iter().chain(list))?)
            }
            Expr::In { expr, target: InTarget::Subquery(subquery), negated, .. } => {
                let children = self.each([&**expr])?;
                let query = self.query(subquery)?;
                return Ok((Op::InQuery { negated: *negated, query }, children, self.parentheses_around(subquery)));
            }
            Expr::In { expr, target: InTarget::Table { name, args: None }, negated, .. } => {
                let children = self.each([&**expr])?;
                let query = self.table_as_query(name)?;
                return Ok((
                    Op::InQuery { negated: *negated, query },
                    children,
                    self.path(name)?.last().map(|name| name.span),
                ));
            }
            Expr::Lambda(arrow) => (Op::Other, self.json_operands(arrow)?),
            Expr::In { .. } => return Err(self.unsupported(sentence!("this form of IN"))),
            Expr::Exists { subquery, .. } => {
                return Ok((Op::Exists(self.query(subquery)?), Vec::new(), self.parentheses_around(subquery)));
            }
            Expr::Like { negated, .. } | Expr::ILike { negated, .. } => {
                let children = self.collect(expr, 1)?;
                let after = children.first().map_or(0, |value| self.tokens.at(value.span.end)) + usize::from(*negated);
                let like = Op::Like { negated: *negated, ignores_case: matches!(expr, Expr::ILike { .. }) };
                (if self.tokens.is_any(after, "like ilike") { like } else { Op::Other }, children)
            }
            Expr::Cast { kind, expr, data_type, .. } => {
                let postfix = *kind == ast::CastKind::DoubleColon;
                (Op::Cast { postfix, target: data_type.to_string().to_ascii_lowercase() }, self.each([&**expr])?)
            }
            Expr::TypedString(typed) => {
                let target = typed.data_type.to_string().to_ascii_lowercase();
                (Op::Cast { postfix: false, target }, vec![self.literal(&typed.value)])
            }
            Expr::Case { case_token, end_token, operand, conditions, else_result } => {
                let branches = conditions.iter().flat_map(|when| [&when.condition, &when.result]);
                let children =
                    self.each(operand.as_deref().into_iter().chain(branches).chain(else_result.as_deref()))?;
                let ends = self.span_at(case_token.0.span).zip(self.span_at(end_token.0.span));
                return Ok((Op::Case { operand: operand.is_some() }, children, ends.map(|(case, end)| case.to(end))));
            }
            Expr::Interval(interval) => {
                let unit = interval.leading_field.as_ref().map(|unit| unit.to_string().to_ascii_lowercase());
                (Op::Interval(unit), self.each([&*interval.value])?)
            }
            Expr::Extract { field, expr, .. } => {
                (Op::Extract(field.to_string().to_ascii_lowercase()), self.each([&**expr])?)
            }
            Expr::MatchAgainst { columns, match_value, .. } => {
                let columns = columns.iter().map(|name| self.column(self.path(name)?)).collect::<Resolved<_>>()?;
                return Ok((Op::Other, columns, self.span_at(match_value.span)));
            }
            Expr::CompoundFieldAccess { root, access_chain } => return self.field_access(root, access_chain),
            _ => (Op::Other, self.collect(expr, 1)?),
        };
        Ok((op, children, None))
    }

    fn field_access(&mut self, root: &Expr, chain: &[ast::AccessExpr]) -> Resolved<(Op, Vec<Node>, Option<Span>)> {
        let mut path = if let Expr::Identifier(first) = root { vec![first.clone()] } else { Vec::new() };
        let mut fields = Vec::new();
        let mut subscripts = Vec::new();
        for access in chain {
            match access {
                ast::AccessExpr::Dot(Expr::Identifier(ident)) => {
                    self.seen.names_and_calls += 1;
                    // In `t.tags[1]` the parser takes only `t` for the root.
                    if !path.is_empty() && subscripts.is_empty() {
                        path.push(ident.clone())
                    } else {
                        fields.push(self.name(ident))
                    }
                }
                ast::AccessExpr::Subscript(subscript) => subscripts.extend(self.children(subscript)?),
                ast::AccessExpr::Dot(call @ Expr::Function(_)) if self.catalog.dialect.facts().has_dotted_values => {
                    subscripts.push(self.expression(call)?);
                }
                ast::AccessExpr::Dot(_) => return Err(self.unsupported(sentence!("this use of a dot"))),
            }
        }
        subscripts.insert(0, if path.is_empty() { self.expression(root)? } else { self.identifier(&path)? });
        let last = fields.last().map(|field| field.span);
        Ok((Op::Fields(fields), subscripts, last))
    }

    fn compound(&mut self, expr: &Expr) -> Resolved<Node> {
        let (op, mut children, own) = self.parts(expr)?;
        self.read_double_quoted_strings(&op, &mut children);
        let parts = children.iter().map(|child| child.span).chain(own).filter(|span| span.end > 0).reduce(Span::to);
        let span = parts.map(|parts| self.extent(expr, parts)).unwrap_or_default();
        let mut ty = types::of(&op, &children);
        if op == Op::Arithmetic(Arithmetic::Divide)
            && ty == Type::Integer
            && self.catalog.dialect.facts().divides_integers_exactly
        {
            ty = Type::Decimal;
        }
        Ok(Node { op, children, span, ty })
    }

    /// In `city = "Paris"`, a double-quoted token that names no column is meant as a string.
    fn read_double_quoted_strings(&self, op: &Op, operands: &mut [Node]) {
        let compares = matches!(op, Op::Compare(_) | Op::Between { .. } | Op::InList { .. } | Op::Like { .. });
        if !(compares && self.catalog.dialect.facts().tolerates_double_quoted_strings) {
            return;
        }
        let as_string = |node: &Node| match node.reference()? {
            Reference { qualifier, name, binding: Binding::Missing }
                if qualifier.is_empty() && name.quote == Some('"') =>
            {
                Some(name.text.clone())
            }
            _ => None,
        };
        let is_column =
            |node: &Node| (node.reference().is_some() || node.subquery().is_some()) && as_string(node).is_none();
        if operands.iter().any(|operand| operand.walk().any(is_column)) {
            for operand in operands {
                if let Some(text) = as_string(operand) {
                    *operand = leaf(Op::Text(text), operand.span);
                }
            }
        }
    }

    fn argument(&mut self, argument: &FunctionArg, is_unit: bool) -> Resolved<Option<Node>> {
        let (FunctionArg::Named { arg, .. } | FunctionArg::ExprNamed { arg, .. } | FunctionArg::Unnamed(arg)) =
            argument;
        if let FunctionArg::ExprNamed { name: Expr::Identifier(_), operator, .. } = argument {
            if !matches!(operator, ast::FunctionArgOperator::RightArrow | ast::FunctionArgOperator::Assignment) {
                return Err(self.unsupported(sentence!("this named argument")));
            }
            self.seen.names_and_calls += 1;
        }
        match arg {
            FunctionArgExpr::Expr(Expr::Identifier(unit)) if is_unit => {
                self.seen.names_and_calls += 1;
                Ok(Some(leaf(Op::Other, self.name(unit).span)))
            }
            FunctionArgExpr::Expr(expr) => self.expression(expr).map(Some),
            FunctionArgExpr::QualifiedWildcard(name) => self.star(Some(name), tokenizer::Span::empty()).map(Some),
            FunctionArgExpr::Wildcard | FunctionArgExpr::WildcardWithOptions(_) => Ok(None),
        }
    }

    fn call(&mut self, function: &ast::Function) -> Resolved<Node> {
        self.seen.names_and_calls += 1;
        let path = self.path(&function.name)?;
        let Some(first) = path.first() else { return Err(self.unsupported(sentence!("this call"))) };
        let Some(last) = path.last() else { return Err(self.unsupported(sentence!("this call"))) };
        let name = last.text.to_lowercase();
        let receiver = self.dotted_value(&path[..path.len() - 1])?;
        let schema = (path.len() > 1 && receiver.is_none()).then(|| self.fold(&path[path.len() - 2]));
        // An arrow before that reads the list from a JSON column.
        let place_of_lambda = if receiver.is_some() || name == "columns" { 1 } else { 2 };
        let mut children = Vec::from_iter(receiver);
        let mut distinct = false;
        let arguments = if let FunctionArguments::List(list) = &function.args {
            let counts_in_units = TAKE_A_UNIT.contains(&name.as_str()) || (name == "datediff" && list.args.len() == 3);
            for (index, argument) in list.args.iter().enumerate() {
                match argument {
                    FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Lambda(lambda)))
                        if takes_lambda(&name) && index + 1 >= place_of_lambda =>
                    {
                        children.push(self.lambda(lambda)?);
                    }
                    _ => children.extend(self.argument(argument, index == 0 && counts_in_units)?),
                }
            }
            let arguments = children.len();
            children.extend(self.children(&list.clauses)?);
            distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
            arguments
        } else {
            children = self.children(&function.args)?;
            children.len()
        };
        children.extend(self.children(&function.within_group)?);
        children.extend(self.children(&function.filter)?);
        let window = match &function.over {
            Some(ast::WindowType::WindowSpec(spec)) if spec.window_name.is_none() => {
                let first = children.len() + spec.partition_by.len();
                Some(crate::node::Window {
                    order: first..first + spec.order_by.len(),
                    has_frame: spec.window_frame.is_some(),
                })
            }
            _ => None,
        };
        children.extend(self.children(&function.over)?);

        let span = first.span.to(self.tokens.span(call_end(self.tokens, self.tokens.at(last.span.start))));
        let closing = self.tokens.group_end(self.tokens.at(last.span.end));
        let windowed = function.over.is_some();
        let filtered = function.filter.is_some();
        let aggregate =
            !windowed && (filtered || crate::functions::is_aggregate(self.catalog.dialect, &name, arguments));
        let op = Op::Call(Call {
            name,
            schema,
            name_span: last.span,
            arguments,
            distinct,
            filtered,
            windowed,
            skips_nulls: windowed
                && (self.tokens.follows(closing.saturating_sub(1), "ignore") || self.tokens.is(closing + 1, "ignore")),
            window,
            aggregate,
        });
        Ok(Node { ty: types::of(&op, &children), op, children, span })
    }
}
