//! Model services against loopback mocks of their wire formats, and reading their replies.

mod replies;
mod services;
