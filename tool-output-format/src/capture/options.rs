//! The options of one capture.

use super::redaction_policy::RedactionPolicy;
use super::row_skipping::RowSkipping;
use crate::paths::PathSet;

/// How strings are interpreted. Secrets are removed in every mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum StringMode {
    /// Like `Exact`, and bytes stay a list of numbers, for deserializing into a typed argument.
    Typed,
    /// Strings are neither emulated nor parsed.
    Exact,
    /// Terminal output is emulated. JSON is parsed if a path leads into it, or if that is cheaper.
    Default,
    /// For a value over its budget: also parses all JSON that truncation could make invalid.
    ParseAllJson,
}

#[derive(Clone, Copy)]
pub(crate) struct CaptureOptions<'a> {
    pub fields: &'a PathSet,
    pub redaction: &'a RedactionPolicy,
    pub precision: Option<usize>,
    pub string_mode: StringMode,
    pub row_skipping: Option<RowSkipping<'a>>,
}

impl CaptureOptions<'_> {
    /// Captures the whole value unchanged.
    pub const EXACT: Self = Self {
        fields: PathSet::NONE,
        redaction: RedactionPolicy::NONE,
        precision: None,
        string_mode: StringMode::Exact,
        row_skipping: None,
    };

    #[inline]
    pub fn is_exact(&self) -> bool {
        self.string_mode <= StringMode::Exact
    }

    #[inline]
    pub fn has_filters(&self) -> bool {
        !self.fields.is_empty() || !self.redaction.is_empty()
    }
}
