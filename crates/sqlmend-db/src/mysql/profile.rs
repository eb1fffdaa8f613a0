//! How the server reads text and time. It is read once and given to every session, so that the guard and the server agree.

use jiff::tz::TimeZone;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Result};
use sqlmend_catalog::{Dialect, SqlMode, ZoneOffsets};

use crate::zone::{self, SessionZone};

/// MariaDB's mode for names in square brackets, which the guard would split differently. Such names are then an error.
const UNREADABLE_MODE: &str = "MSSQL";

pub(super) struct Profile {
    pub dialect: Dialect,
    modes: String,
    pub zone: SessionZone,
    /// Many servers have no table of zones, and know only offsets.
    knows_zone: bool,
}

async fn own_zone(connection: &mut Conn, name: &str) -> Result<TimeZone> {
    if let Ok(named) = TimeZone::get(name) {
        return Ok(named);
    }
    let moments = zone::sample_moments();
    let offset_at = |moment: &jiff::Timestamp| {
        format!("TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME({0})) - {0}", moment.as_second())
    };
    let items: Vec<String> = moments.iter().map(offset_at).collect();
    let listed: Option<String> = connection.query_first(format!("SELECT CONCAT_WS(',', {})", items.join(", "))).await?;
    let listed = listed.unwrap_or_default();
    let offsets = listed.split(',').map(|seconds| seconds.parse().unwrap_or(0));
    Ok(zone::with_offsets(&moments.into_iter().zip(offsets).collect::<Vec<_>>()))
}

impl Profile {
    pub async fn read(connection: &mut Conn, configured_zone: Option<&TimeZone>) -> Result<Self> {
        let (version, modes, zone_name): (String, String, String) =
            connection.query_first("SELECT version(), @@sql_mode, @@time_zone").await?.unwrap_or_default();
        let mode = SqlMode::of(&modes);
        let dialect = if version.contains("MariaDB") { Dialect::MariaDb(mode) } else { Dialect::MySql(mode) };
        let mut kept: Vec<&str> =
            modes.split(',').filter(|mode| !mode.is_empty() && *mode != UNREADABLE_MODE).collect();
        // In a query it only makes the server warn.
        kept.push("ERROR_FOR_DIVISION_BY_ZERO");
        let zone = SessionZone::choose(configured_zone, own_zone(connection, &zone_name).await?);
        let converted = format!("SELECT CONVERT_TZ(NOW(), '+00:00', {}) IS NOT NULL", dialect.string(&zone.name()));
        let knows_zone = zone.is_servers_own || connection.query_first(converted).await?.unwrap_or(false);
        Ok(Self { dialect, modes: kept.join(","), zone, knows_zone })
    }

    /// Assignments for `SET SESSION`.
    pub fn settings(&self) -> String {
        let modes = format!("sql_mode = '{}'", self.modes);
        if self.zone.is_servers_own {
            return modes;
        }
        let zone =
            if self.knows_zone { self.zone.name() } else { zone::offset_text(zone::offset_now(&self.zone.zone)) };
        format!("{modes}, time_zone = {}", self.dialect.string(&zone))
    }

    /// The offsets that queries must apply themselves, because the session has only today's.
    pub fn seasons(&self) -> Option<ZoneOffsets> {
        if self.knows_zone { None } else { zone::seasons(&self.zone.zone) }
    }
}
