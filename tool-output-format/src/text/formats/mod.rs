//! One module for each text format.

pub(super) mod diff;
pub(super) mod json;
pub(super) mod listing;
pub(super) mod log;
pub(super) mod table;
pub(super) mod table_header;
