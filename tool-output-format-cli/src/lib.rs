//! Routes the lines that `tof proxy` relays between an MCP client and its server.
//!
//! [`Relay`] does no I/O, so that it can be tested and fuzzed without a process. The binary `tof`
//! reads the lines and writes what the relay returns.

#![warn(missing_docs)]

mod generational_cache;
mod hosts;
mod message;
mod message_headers;
mod relay;

pub use message_headers::MessageHeaders;
pub use relay::{Relay, Routed, Side};
