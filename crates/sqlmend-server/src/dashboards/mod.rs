//! A dashboard as it is stored, and as its file spells it.

mod defined;
mod refreshing;
mod results;

use std::collections::HashSet;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use sqlmend_core::MetricRequest;
use sqlmend_store::{Document, DocumentKind, Store};

use crate::Caller;

pub(crate) use self::defined::moving_request;
pub(crate) use self::refreshing::{Chosen, keep_fresh, view};

const MAX_TILES: usize = 100;
const MAX_FILTERS: usize = 10;
const LARGEST: u8 = 4;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Display {
    #[default]
    Table,
    Number,
    Bar,
    Line,
    Pie,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Tile {
    pub id: String,
    pub title: String,
    pub sql: String,
    pub display: Display,
    /// In quarters of the page, and in steps of about five rows.
    pub width: u8,
    pub height: u8,
    /// What the checks hold the query to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// The phrase, such as "last month", that the query's dates stood for on the day `as_of`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_of: Option<Date>,
    /// For a defined answer. It is compiled at every refresh, and `sql` only shows what it was when it was pinned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<MetricRequest>,
    /// Of the `sql` that the request gave. Once that is edited, the tile is that SQL, and the request is dropped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql_digest: Option<String>,
    /// The dashboard's `revision` that pinning it made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pinned_in: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Dashboard {
    pub title: String,
    pub source: Option<String>,
    pub refresh_minutes: Option<u32>,
    /// Each a `table.column`: a date column gives a range, and any other a choice of its values.
    pub filters: Vec<String>,
    pub tiles: Vec<Tile>,
    /// It rises with each pin. A client that sends it back shows which pins it has seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
}

impl Default for Tile {
    fn default() -> Self {
        let (id, title, sql) = Default::default();
        Self {
            id,
            title,
            sql,
            display: Display::Table,
            width: 2,
            height: 2,
            question: None,
            period: None,
            as_of: None,
            request: None,
            sql_digest: None,
            pinned_in: None,
        }
    }
}

impl Dashboard {
    pub fn from_file(text: &str) -> Result<Self, String> {
        serde_saphyr::from_str(text)
            .map_err(|cause| format!("this is not a dashboard's file: {}", cause.without_snippet()))
    }

    pub fn into_file(mut self) -> String {
        self.revision = None;
        self.tiles.iter_mut().for_each(|tile| tile.pinned_in = None);
        serde_saphyr::to_string(&self).unwrap_or_default()
    }

    /// Takes over the tiles that were pinned after this copy was read.
    pub fn keep_later_pins(&mut self, stored: Self) {
        for tile in stored.tiles {
            let is_later = self.revision.is_some() && tile.pinned_in > self.revision;
            if is_later && self.tiles.iter().all(|own| own.id != tile.id) {
                self.tiles.push(tile);
            }
        }
        self.revision = stored.revision;
    }

    pub fn of(document: &Document) -> Result<Self, String> {
        Self::deserialize(&document.body).map_err(|cause| format!("the dashboard is damaged: {cause}"))
    }

    /// Its SQL is not judged here. The guard sees it on every refresh, under whoever is looking.
    fn settle(&mut self) -> Result<(), String> {
        let mut ids = HashSet::new();
        for (number, tile) in (1..).zip(&mut self.tiles) {
            while tile.id.is_empty()
                || !tile.id.bytes().all(|byte| byte.is_ascii_alphanumeric())
                || !ids.insert(tile.id.clone())
            {
                tile.id = format!("{:08x}", fastrand::u32(..));
            }
            if tile.sql_digest.as_ref().is_some_and(|digest| *digest != sqlmend_context::digest([&tile.sql])) {
                tile.request = None;
                tile.sql_digest = None;
            }
            match () {
                _ if ![tile.width, tile.height].iter().all(|size| (1..=LARGEST).contains(size)) => {
                    return Err(format!("tile {number}: `width` and `height` are from 1 to {LARGEST}"));
                }
                _ if tile.period.is_some() && tile.as_of.is_none() => {
                    return Err(format!(
                        "tile {number}: `period` needs `as_of`, the day on which its dates were right"
                    ));
                }
                _ => {}
            }
        }
        match () {
            _ if self.title.trim().is_empty() => Err("a dashboard needs a `title`".into()),
            _ if self.tiles.len() > MAX_TILES || self.filters.len() > MAX_FILTERS => {
                Err(format!("a dashboard holds at most {MAX_TILES} tiles and {MAX_FILTERS} filters; split it"))
            }
            _ if self.refresh_minutes == Some(0) => Err("`refresh_minutes` is at least 1".into()),
            _ => Ok(()),
        }
    }

    /// Gives its id, which is new unless one is given.
    pub async fn save(
        &mut self,
        store: &Store,
        owner: &Caller,
        source: String,
        id: Option<String>,
    ) -> Result<String, String> {
        self.settle()?;
        self.source = Some(source.clone());
        let id = id.unwrap_or_else(sqlmend_store::new_id);
        let document = Document {
            id: id.clone(),
            owner: owner.name.clone(),
            source,
            attributes: owner.attributes.clone(),
            body: serde_json::json!(self),
        };
        store.save(DocumentKind::Dashboard, document).await.map(|()| id).map_err(|cause| cause.to_string())
    }
}
