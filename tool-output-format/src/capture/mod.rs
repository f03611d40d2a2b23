//! The first stage: serializes any `Serialize` value into a [`Captured`].
//!
//! `serializer` and `compound` write the value to a tape. Everything that must be hidden is removed
//! here, so that no later stage can leak it:
//!
//! - `filter` applies `fields` and `exclude` to keys, and `named_values` applies `exclude` to
//!   values that another field names.
//! - `redaction_policy` applies `redact` to strings and numbers, and `redaction` applies `exclude`
//!   to text and to lists that name their own items.
//! - `text_projection` applies `fields` to a result that is a text.
//!
//! `terminal` emulates escape sequences, `embedded_json` decides when JSON in a string is parsed,
//! and `row_skipping` skips rows that cannot fit the budget.

mod captured;
mod compound;
mod deserializer;
mod embedded_json;
mod filter;
mod json_text;
mod keep;
mod named_values;
mod number;
mod options;
mod private_types;
mod redaction;
mod redaction_policy;
mod row_skipping;
mod serializer;
mod terminal;
mod text_projection;

pub use json_text::{JsonText, split_values};
pub use keep::Keep;

pub(crate) use captured::Captured;
pub(crate) use json_text::decode_json_string;
pub(crate) use number::is_numeric_literal;
pub(crate) use options::{CaptureOptions, StringMode};
pub(crate) use private_types::serialize_report;
pub(crate) use redaction_policy::RedactionPolicy;
pub(crate) use row_skipping::{ItemCapacity, MAX_SHORT_LIST_ITEMS, RowSkipping};

/// An object with more fields than this is a map, which is truncated like a list.
pub(crate) const MAX_RECORD_FIELDS: usize = 128;
