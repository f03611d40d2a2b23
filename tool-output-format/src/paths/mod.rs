//! The path grammar of `fields`, `exclude` and `low_priority`.
//!
//! A path is a sequence of names joined by dots, as the output prints it: `orders[].id`,
//! `settings."editor.font"`, `*_url`. Lists and `(json)` are not steps, so the parser discards
//! brackets and that label. A [`PathSet`] holds the steps of all the paths of one option.
//!
//! A [`PathMatcher`] is a lazily built automaton over a `PathSet`. The caller keeps a
//! [`MatchState`] for each open object, and computes a transition for each key.

mod keyword;
mod matcher;
mod path_set;
mod pattern;
mod syntax;

pub(crate) use matcher::{MatchResult, MatchState, PathMatcher};
pub(crate) use path_set::PathSet;
#[cfg(feature = "store")]
pub(crate) use syntax::split_at_index;
pub(crate) use syntax::split_names;
