//! Errors of the MySQL family, classed by number: its SQLSTATEs are too coarse.

use sqlmend_catalog::{EngineError, ErrorClass};

pub(super) const MARIADB_TIMEOUT: u16 = 1969;

pub(super) fn from_server(code: u16, message: String) -> EngineError {
    let class = match code {
        1054 | 1247 => ErrorClass::UnknownColumn,
        1146 | 1109 | 1051 | 1049 => ErrorClass::UnknownTable,
        1052 | 1060 | 1066 => ErrorClass::AmbiguousColumn,
        1305 | 1582 | 1583 | 1584 | 1630 | 1318 | 1210 => ErrorClass::Function,
        1055 | 1056 | 1111 | 1140 | 1463 | 3028 | 3029 | 3065 | 3579..=3600 | 4009..=4022 => ErrorClass::Grouping,
        1241 | 1267 | 1270 | 1271 | 1525 | 3146 | 4078 | 4079 => ErrorClass::Type,
        1242 | 1292 | 1365 | 1366 | 1411 | 1690 | 3141 | 3143 | 3636 | 3685..=3699 | 1139 => ErrorClass::Data,
        1064 | 1096 | 1149 | 1191 | 1221 | 1222 | 1235 | 1248 | 1250 | 1353 | 3573..=3577 | 4002..=4008 => {
            ErrorClass::Syntax
        }
        1044 | 1045 | 1142 | 1143 | 1227 | 1345 | 1370 | 1698 => ErrorClass::Permission,
        1792 | 1290 => ErrorClass::Refused,
        3024 | MARIADB_TIMEOUT => ErrorClass::Timeout,
        1317 => ErrorClass::Cancelled,
        1205 | 1213 => ErrorClass::Locked,
        1104 | 1114 | 1301 => ErrorClass::Cost,
        1040 | 1053 | 1152..=1161 | 1927 | 4031 => ErrorClass::Connection,
        _ => ErrorClass::Other,
    };
    EngineError::new(class, message).with_code(code)
}

pub(super) fn classify(error: mysql_async::Error) -> EngineError {
    match error {
        mysql_async::Error::Server(reported) => from_server(reported.code, reported.message),
        mysql_async::Error::Io(cause) => EngineError::new(ErrorClass::Connection, cause.to_string()),
        mysql_async::Error::Driver(mysql_async::DriverError::ConnectionClosed) => {
            EngineError::new(ErrorClass::Connection, "the server closed the connection")
        }
        other => EngineError::new(ErrorClass::Other, other.to_string()),
    }
}
