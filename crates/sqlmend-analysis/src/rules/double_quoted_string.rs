use super::Rule;
use crate::Finding;
use crate::inspect::Scene;
use crate::node::Op;

pub(super) const RULE: Rule = rule! {
    /// A double-quoted word was read as a string (a note).
    ///
    /// On SQLite, MySQL and MariaDB, `city = "Paris"` compares with text if no column is called Paris. Anywhere else in
    /// the query, a double-quoted word that names no column is an unknown column.
    name: "double-quoted-string", when: Parsed, check: check
};

fn check(scene: &Scene) -> Vec<Finding> {
    let strings =
        scene.nodes.iter().filter(|(_, _, node)| matches!(node.op, Op::Text(_)) && scene.text(node).starts_with('"'));
    let note = |span| {
        scene.note(
            span,
            format!("{} names no column, so it was read as a string; single quotes say so plainly", scene.quote(span)),
        )
    };
    strings.map(|(_, _, node)| note(node.span)).collect()
}
