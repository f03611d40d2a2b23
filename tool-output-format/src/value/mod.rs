//! The in-memory form of a result: a flat [`Tape`] of slots, which are private to this module.
//!
//! Other modules append through the methods of [`Tape`], read through a [`Node`], and make filtered
//! copies through a [`ValueBuilder`].

mod builder;
mod keys;
mod node;
mod position;
mod prefix_suffix;
mod report_part;
mod slot;
mod span;
mod tape;
mod tape_pool;

pub(crate) use builder::ValueBuilder;
pub(crate) use keys::{KeyFilterClass, KeyId, KeyPrediction, KeyTable};
pub(crate) use node::{Node, NodeId, TapeView};
pub(crate) use position::Position;
pub(crate) use prefix_suffix::PrefixSuffix;
pub(crate) use report_part::ReportPart;
pub(crate) use slot::{Kind, NodeTag};
pub(crate) use span::Span;
pub(crate) use tape::Tape;
pub(crate) use tape_pool::{acquire_tape, release_tape};

/// The maximum number of nested containers in a value.
pub(crate) const MAX_DEPTH: usize = 128;
