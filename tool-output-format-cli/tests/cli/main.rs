//! The tests of `tof` and of its relay, in one binary so that they link once.

mod common;
mod filter;
#[cfg(unix)]
mod proxy;
mod relay;
