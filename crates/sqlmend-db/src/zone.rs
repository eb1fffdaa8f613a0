//! The one time zone of the prompt, the periods and the session.

use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use sqlmend_catalog::ZoneOffsets;

/// The start of 2000 and the end of MySQL's TIMESTAMP, in Unix time.
const SEASONS_FROM: i64 = 946_684_800;
const SEASONS_UNTIL: i64 = i32::MAX as i64;

#[derive(Clone)]
pub(crate) struct SessionZone {
    pub zone: TimeZone,
    /// A session has it without being told.
    pub is_servers_own: bool,
}

/// Now, and moments over the past year, at which two zones with different seasons differ.
pub(crate) fn sample_moments() -> Vec<Timestamp> {
    let now = Timestamp::now();
    (0..53).map(|week| now - SignedDuration::from_hours(7 * 24 * week)).collect()
}

pub(crate) fn fixed(seconds: i32) -> TimeZone {
    TimeZone::fixed(Offset::from_seconds(seconds).unwrap_or(Offset::UTC))
}

pub(crate) fn offset_now(zone: &TimeZone) -> i32 {
    zone.to_offset(Timestamp::now()).seconds()
}

/// Such as `+08:00`.
pub(crate) fn offset_text(seconds: i32) -> String {
    let minutes = seconds.abs() / 60;
    format!("{}{:02}:{:02}", if seconds < 0 { '-' } else { '+' }, minutes / 60, minutes % 60)
}

fn is_utc(zone: &TimeZone) -> bool {
    sample_moments().into_iter().all(|moment| zone.to_offset(moment) == Offset::UTC)
}

/// A zone that has these offsets at the sample moments, for a server that cannot name its own.
pub(crate) fn with_offsets(offsets: &[(Timestamp, i32)]) -> TimeZone {
    let present = fixed(offsets.first().map_or(0, |(_, seconds)| *seconds));
    let named = jiff::tz::db().available().filter_map(|name| TimeZone::get(name.as_str()).ok());
    let fits = |zone: &TimeZone| offsets.iter().all(|&(moment, seconds)| zone.to_offset(moment).seconds() == seconds);
    [present.clone(), TimeZone::system()].into_iter().chain(named).find(fits).unwrap_or(present)
}

/// `None` if the zone's offset has not changed in this century.
pub(crate) fn seasons(zone: &TimeZone) -> Option<ZoneOffsets> {
    let mut changes = Vec::new();
    for change in zone.following(Timestamp::UNIX_EPOCH) {
        if change.timestamp().as_second() > SEASONS_UNTIL {
            break;
        }
        changes.push((change.timestamp().as_second(), change.offset().seconds()));
    }
    let has_seasons = changes.iter().any(|&(moment, _)| moment > SEASONS_FROM && moment < SEASONS_UNTIL);
    has_seasons.then(|| ZoneOffsets { first: zone.to_offset(Timestamp::UNIX_EPOCH).seconds(), changes })
}

impl SessionZone {
    /// The configured zone, else the server's if that is not UTC, else this system's.
    pub fn choose(configured: Option<&TimeZone>, servers: TimeZone) -> Self {
        let wanted = match configured {
            Some(zone) => zone.clone(),
            None if is_utc(&servers) && !is_utc(&TimeZone::system()) => TimeZone::system(),
            None => return Self { zone: servers, is_servers_own: true },
        };
        // A session can be given only a name or an offset.
        let zone = if wanted.iana_name().is_some() { wanted } else { fixed(offset_now(&wanted)) };
        Self { zone, is_servers_own: false }
    }

    /// Its name, or else its offset.
    pub fn name(&self) -> String {
        self.zone.iana_name().map_or_else(|| offset_text(offset_now(&self.zone)), str::to_owned)
    }
}
