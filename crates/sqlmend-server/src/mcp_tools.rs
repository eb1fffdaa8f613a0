//! The MCP tools. Their names, descriptions and schemas are derived from this one type.

use std::sync::LazyLock;

use rmcp::model::{Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use sqlmend_core::MetricRequest;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[expect(dead_code, reason = "`RequestFields` reads the arguments of the tools that make a request")]
pub(crate) enum ToolCall {
    /// Answer a question: write SQL, check it, repair it and run it. If the status is needs_clarification, put its `message` to the person, and ask again with `record` and `choice`.
    Ask {
        /// In English or Chinese. Beside SQL, it lets the checks compare the query with what is asked.
        question: String,
        /// The id of one of the choices that an earlier call gave, or with `record`, the person's own answer.
        #[serde(default)]
        choice: String,
        /// The `record` of the call that needed clarification.
        #[serde(default)]
        record: String,
        /// Background, such as a definition.
        #[serde(default)]
        evidence: String,
    },
    /// Answer a question that takes several queries, such as why a metric changed in a period. Gives a Markdown `report`, and its `steps`.
    Analyze {
        /// In English or Chinese. Beside SQL, it lets the checks compare the query with what is asked.
        question: String,
    },
    /// Compute the business's defined metrics. Prefer this to SQL wherever list_metrics has the number: it applies the definitions and the house rules.
    QueryMetrics(Box<MetricRequest>),
    /// Run one SELECT. It is checked first and mended where it is wrong, so read `sql_changed`, `findings` and `alternatives` in the result.
    RunSql {
        /// One read-only SELECT.
        sql: String,
        /// In English or Chinese. Beside SQL, it lets the checks compare the query with what is asked.
        #[serde(default)]
        question: String,
    },
    /// Report what is wrong with one SELECT, such as a join that inflates a sum. Nothing is mended, and no rows are returned.
    CheckSql {
        /// One read-only SELECT.
        sql: String,
        /// In English or Chinese. Beside SQL, it lets the checks compare the query with what is asked.
        #[serde(default)]
        question: String,
    },
    /// Find the tables, stored values, metrics and periods that a question or some keywords are about. The likeliest table is first, and each says `why`.
    SearchSchema {
        /// A question, or keywords.
        query: String,
    },
    /// A table's columns, its `grain` (the columns that tell its rows apart), the `house_rules` and `traps` that a query of it must heed, and its `joins`.
    DescribeTable {
        /// The table's name.
        table: String,
    },
    /// The business's metrics and terms, each with its definition, the dimensions that query_metrics can split it by, and its house rules. A metric's `sql` is its bare definition: only query_metrics also drops repeated rows and picks snapshots and versions.
    ListMetrics {},
}

/// Where there are several sources, every tool must be told which one.
pub(crate) fn described(sources: &[String]) -> Vec<Tool> {
    static SCHEMA: LazyLock<schemars::Schema> = LazyLock::new(|| {
        let settings = schemars::generate::SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        settings.into_generator().into_root_schema_for::<ToolCall>()
    });
    let mut tools = Vec::new();
    for variant in SCHEMA.as_value()["oneOf"].as_array().into_iter().flatten() {
        let name = variant["required"][0].as_str().unwrap_or_default();
        let own = &variant["properties"][name];
        let mut properties = own["properties"].as_object().cloned().unwrap_or_default();
        let mut required = own["required"].as_array().cloned().unwrap_or_default();
        if ["ask", "query_metrics", "run_sql"].contains(&name) {
            let description = "Also say in plain words what was counted, with the number of rows at each step.";
            properties.insert("explain".into(), json!({"type": "boolean", "description": description}));
        }
        let most = "The most characters in the result. By default, 20000.";
        properties.insert(
            "max_characters".into(),
            json!({"type": "integer", "minimum": crate::mcp_results::FEWEST_CHARACTERS, "description": most}),
        );
        if sources.len() > 1 {
            properties
                .insert("source".into(), json!({"type": "string", "description": "The database.", "enum": sources}));
            required.push("source".into());
        }
        let input = rmcp::model::object(json!({"type": "object", "properties": properties, "required": required}));
        let description = variant["description"].as_str().unwrap_or_default();
        let hints = ToolAnnotations::new().read_only(true).destructive(false).idempotent(true).open_world(false);
        tools.push(Tool::new(name, description, input).with_annotations(hints));
    }
    tools
}
