//! Exit codes, and the failures that end a command before it has an answer.

use std::io;
use std::process::ExitCode;

use sqlmend_core::{Answer, Error, ErrorClass, ModelError, Status};

use crate::output::text::complain;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Success = 0,
    NoAnswer = 1,
    Usage = 2,
    Unreachable = 3,
    Interrupted = 130,
}

#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

pub type Outcome<T = Exit> = Result<T, Failure>;

impl Exit {
    /// `doubts_fail` is for `check`, and `strict` for `--strict`.
    pub fn of(answer: &Answer, doubts_fail: bool, strict: bool) -> Self {
        let incomplete = answer.truncated || !answer.unchecked.is_empty();
        match answer.error.as_ref().map(|error| (error.class, error.code.as_deref())) {
            Some((ErrorClass::Input, _) | (_, Some("model_configuration"))) => Self::Usage,
            Some((ErrorClass::Connection | ErrorClass::Locked, _) | (_, Some("model_unavailable"))) => {
                Self::Unreachable
            }
            _ if answer.status != Status::Answered => Self::NoAnswer,
            _ if (answer.is_doubted() && (doubts_fail || strict)) || (strict && incomplete) => Self::NoAnswer,
            _ => Self::Success,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl Failure {
    pub fn usage(message: impl ToString) -> Self {
        Self { exit: Exit::Usage, message: message.to_string() }
    }

    pub fn report(self) -> Exit {
        if !self.message.is_empty() {
            complain(&self.message);
        }
        self.exit
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            exit: if matches!(error, Error::Unreachable(_)) { Exit::Unreachable } else { Exit::Usage },
            message: error.to_string(),
        }
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self {
            exit: if matches!(error, ModelError::Unavailable(_)) { Exit::Unreachable } else { Exit::Usage },
            message: error.to_string(),
        }
    }
}

impl From<sqlmend_store::StoreError> for Failure {
    fn from(error: sqlmend_store::StoreError) -> Self {
        Self::usage(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            // The reader, such as `head`, has all that it wants.
            io::ErrorKind::BrokenPipe => Self { exit: Exit::Success, message: String::new() },
            _ => Self { exit: Exit::NoAnswer, message: format!("cannot write the output: {error}") },
        }
    }
}
