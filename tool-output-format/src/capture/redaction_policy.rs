//! The options `exclude` and `redact`, and their application to a standalone text.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::{redaction, terminal};
use crate::paths::{PathMatcher, PathSet};
use crate::value::NodeTag;

type Redactor = Arc<dyn Fn(&str) -> Cow<'_, str> + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct RedactionPolicy {
    excluded_paths: PathSet,
    redactors: Vec<Redactor>,
}

impl RedactionPolicy {
    pub const NONE: &Self = &Self {
        excluded_paths: PathSet::new(),
        redactors: Vec::new(),
    };

    pub fn add_paths(&mut self, paths: PathSet) {
        if self.excluded_paths.is_empty() {
            self.excluded_paths = paths;
        } else {
            self.excluded_paths.append(&paths);
        }
    }

    pub fn add_redactor(&mut self, redact: impl Fn(&str) -> Cow<'_, str> + Send + Sync + 'static) {
        self.redactors.push(Arc::new(redact));
    }

    /// Adds the paths and redactors of `other`. A redactor that both have runs once.
    pub fn merge(&mut self, other: &Self) {
        self.excluded_paths.append(&other.excluded_paths);
        for redactor in &other.redactors {
            if !self
                .redactors
                .iter()
                .any(|existing| Arc::ptr_eq(existing, redactor))
            {
                self.redactors.push(Arc::clone(redactor));
            }
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.excluded_paths.is_empty() && !self.has_redactors()
    }

    #[inline]
    pub fn get_excluded_paths(&self) -> &PathSet {
        &self.excluded_paths
    }

    #[inline]
    pub fn has_excluded_paths(&self) -> bool {
        !self.excluded_paths.is_empty()
    }

    #[inline]
    pub fn has_redactors(&self) -> bool {
        !self.redactors.is_empty()
    }

    /// Applies `exclude` and `redact` to `text`, and changes nothing else.
    pub fn sanitize_text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.sanitize_and_tag_text(text, true).0
    }

    /// Applies [`redact_and_emulate`](Self::redact_and_emulate) and then `exclude` to `text`.
    pub fn sanitize_and_tag_text<'t>(
        &self,
        text: &'t str,
        is_exact: bool,
    ) -> (Cow<'t, str>, NodeTag) {
        let (text, tag) = self.redact_and_emulate(text, is_exact);
        if self.excluded_paths.is_empty() {
            return (text, tag);
        }
        let mut matcher = PathMatcher::new(&self.excluded_paths);
        let state = matcher.get_initial_state();
        let sanitized = redaction::hide_excluded(&text, &mut matcher, state);
        (sanitized.map_or(text, Cow::Owned), tag)
    }

    /// Applies the redactors to `text`, and emulates a terminal unless `is_exact` is set.
    ///
    /// An escape sequence can split a secret, and a redraw can leave a part of one. So the
    /// redactors run before and after emulation, and even an exact text is emulated if they then
    /// match.
    pub(super) fn redact_and_emulate<'t>(
        &self,
        text: &'t str,
        is_exact: bool,
    ) -> (Cow<'t, str>, NodeTag) {
        let text = self.apply_redactors(text);
        if (is_exact && !self.has_redactors()) || !terminal::has_terminal_sequences(&text) {
            return (text, NodeTag::None);
        }
        let screen_text = terminal::emulate_terminal(&text);
        match self.apply_redactors(&screen_text) {
            Cow::Owned(redacted) => (Cow::Owned(redacted), NodeTag::Terminal),
            Cow::Borrowed(_) if is_exact => (text, NodeTag::None),
            Cow::Borrowed(_) => (Cow::Owned(screen_text), NodeTag::Terminal),
        }
    }

    /// Returns `Cow::Borrowed` only if no redactor changed `text`.
    pub(super) fn apply_redactors<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut text = Cow::Borrowed(text);
        for redact in &self.redactors {
            let redacted = redact(&text);
            if redacted != text {
                text = Cow::Owned(redacted.into_owned());
            }
        }
        text
    }
}

impl fmt::Debug for RedactionPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedactionPolicy")
            .field("excluded_paths", &self.excluded_paths)
            .field("redactors", &self.redactors.len())
            .finish()
    }
}
