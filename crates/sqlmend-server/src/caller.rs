//! Who is calling.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Asks, and sees their own records.
    #[default]
    Analyst,
    /// Also corrects the records that are handed over by people with the same attributes, and manages examples.
    Reviewer,
    /// Also reads the server's metrics.
    Admin,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Caller {
    pub name: String,
    pub role: Role,
    /// With none, all.
    pub sources: Option<Vec<String>>,
    pub attributes: BTreeMap<String, String>,
    /// The token that they signed in with.
    #[serde(skip)]
    pub token_id: Option<String>,
    /// What this request asks for with `?language=`.
    #[serde(skip)]
    pub language: Option<sqlmend_core::Language>,
    /// From its `Accept-Language`.
    #[serde(skip)]
    pub locale: Option<sqlmend_core::Language>,
}
