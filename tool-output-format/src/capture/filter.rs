//! Decides which fields the options `fields` and `exclude` include.
//!
//! Most keys match no path. That is determined once per key and cached as its [`KeyFilterClass`],
//! so that such a field costs one comparison.

use std::borrow::Cow;

use super::redaction_policy::RedactionPolicy;
use super::{named_values, redaction};
use crate::paths::{MatchState, PathMatcher, PathSet};
use crate::schema::shapes::{PairRole, is_column_names_key};
use crate::value::{KeyFilterClass, KeyId, KeyTable, Tape};
use crate::{Error, ErrorKind};

/// The error for `fields` without a match lists up to this many existing paths.
const MAX_LISTED_PATHS: usize = 40;

/// The state of the filter at one node.
#[derive(Clone, Copy, Default)]
pub(super) struct FilterScope {
    exclude_state: MatchState,
    /// `None` if `fields` is not set, or selects this whole subtree.
    fields_state: Option<MatchState>,
    /// The index in `fields` of the first path that leads here.
    pub rank: u16,
    /// Inside a list item other than the first. Only tracked while `fields` applies.
    pub is_in_later_item: bool,
}

impl FilterScope {
    /// Returns true if only the descendants that `fields` selects are included.
    #[inline]
    pub fn is_projected(self) -> bool {
        self.fields_state.is_some()
    }

    /// Returns true if a field that matches no path keeps its key id and this scope.
    #[inline]
    pub fn is_neutral(self) -> bool {
        self.exclude_state == MatchState::NO_ACTIVE_PATH && !self.is_projected() && self.rank == 0
    }
}

#[derive(Clone, Copy)]
pub(super) enum FilterDecision {
    /// The field is stored under this key, and its value has this scope.
    Included(KeyId, FilterScope),
    Excluded,
    /// No path of `fields` selects it.
    NotSelected,
}

pub(super) struct FieldFilter<'a> {
    policy: &'a RedactionPolicy,
    fields: &'a PathSet,
    exclude_matcher: PathMatcher<'a>,
    fields_matcher: PathMatcher<'a>,
    /// True if a `fields` path matched a key, or reached a null or an empty container, which cannot
    /// disprove a match.
    pub has_match: bool,
    /// The paths that `fields` did not select, for the error when it matches nothing.
    unselected_paths: Vec<String>,
    /// True if the tape may contain a header, the value of a pair, or a placeholder.
    pub may_have_named_values: bool,
    /// True if a field that `fields` did not select contained a header.
    pub has_unselected_header: bool,
}

impl<'a> FieldFilter<'a> {
    #[inline]
    pub fn new(fields: &'a PathSet, policy: &'a RedactionPolicy) -> Self {
        Self {
            policy,
            fields,
            exclude_matcher: PathMatcher::new(policy.get_excluded_paths()),
            fields_matcher: PathMatcher::with_match_tracking(fields),
            has_match: false,
            unselected_paths: Vec::new(),
            may_have_named_values: false,
            has_unselected_header: false,
        }
    }

    #[inline]
    pub fn get_root_scope(&self) -> FilterScope {
        FilterScope {
            exclude_state: self.exclude_matcher.get_initial_state(),
            fields_state: (!self.fields.is_empty())
                .then(|| self.fields_matcher.get_initial_state()),
            ..FilterScope::default()
        }
    }

    /// Filters the field `key` of an object whose scope is `parent`.
    pub fn filter_field(
        &mut self,
        keys: &mut KeyTable,
        parent: FilterScope,
        key: KeyId,
    ) -> FilterDecision {
        let class = self.get_key_class(keys, key);
        let name = keys.get_name(key).as_str();
        let mut scope = parent;
        scope.exclude_state = match class {
            KeyFilterClass::Included => MatchState::NO_ACTIVE_PATH,
            KeyFilterClass::Excluded => return self.exclude_field(parent, key, name),
            _ => {
                let matcher = &mut self.exclude_matcher;
                let result = matcher.enter_key(parent.exclude_state, key, name);
                if result.full_match.is_some() {
                    return self.exclude_field(parent, key, name);
                }
                result.next_state
            }
        };
        if let Some(state) = parent.fields_state {
            let result = self.fields_matcher.enter_key(state, key, name);
            let Some(path_index) = result.prefix_match else {
                self.record_unselected_path(state, name);
                return FilterDecision::NotSelected;
            };
            if result.full_match.is_some() {
                self.has_match = true;
                self.fields_matcher.assume_matches_at(result.next_state);
            }
            scope.fields_state = result.full_match.is_none().then_some(result.next_state);
            scope.rank = path_index.min(usize::from(u16::MAX - 1)) as u16;
        }
        let stored_key = if class == KeyFilterClass::Renamed {
            let name = self.policy.sanitize_text(name).into_owned();
            keys.intern_renamed(key, &name)
        } else {
            key
        };
        FilterDecision::Included(keys.intern_ranked(stored_key, scope.rank), scope)
    }

    /// A path of `fields` that leads to an excluded field is not reported as unmatched.
    fn exclude_field(&mut self, parent: FilterScope, key: KeyId, name: &str) -> FilterDecision {
        if let Some(state) = parent.fields_state {
            let result = self.fields_matcher.enter_key(state, key, name);
            self.fields_matcher.assume_matches_at(result.next_state);
        }
        FilterDecision::Excluded
    }

    /// Returns the cached class of `key`, and computes it on the first call.
    pub fn get_key_class(&mut self, keys: &mut KeyTable, key: KeyId) -> KeyFilterClass {
        if keys.get_filter_class(key) == KeyFilterClass::Unclassified {
            let class = self.classify_key(keys.get_name(key).as_str(), keys.is_identifier(key));
            keys.set_filter_class(key, class);
        }
        keys.get_filter_class(key)
    }

    fn classify_key(&mut self, name: &str, is_identifier: bool) -> KeyFilterClass {
        let has_paths = self.policy.has_excluded_paths();
        let is_value_or_header = has_paths
            && (PairRole::from_key(name) == Some(PairRole::Value) || is_column_names_key(name));
        self.may_have_named_values |= is_value_or_header;
        // An identifier has no syntax that could name an excluded value.
        let may_contain_secret = !is_identifier || self.policy.has_redactors();
        if may_contain_secret && matches!(self.policy.sanitize_text(name), Cow::Owned(_)) {
            return KeyFilterClass::Renamed;
        }
        let may_match = has_paths && self.exclude_matcher.may_match_step(name);
        if may_match && self.is_excluded(FilterScope::default(), name) {
            KeyFilterClass::Excluded
        } else if may_match || is_value_or_header {
            KeyFilterClass::ContextDependent
        } else {
            KeyFilterClass::Included
        }
    }

    /// Returns true if `exclude` matches a field `name` of an object with this `scope`.
    pub fn is_excluded(&mut self, scope: FilterScope, name: &str) -> bool {
        let result = self.exclude_matcher.enter(scope.exclude_state, name);
        result.full_match.is_some()
    }

    /// Returns true if a path of `fields` starts with `name`.
    pub fn is_selected(&self, name: &str) -> bool {
        let mut matcher = PathMatcher::new(self.fields);
        let result = matcher.enter(matcher.get_initial_state(), name);
        result.prefix_match.is_some()
    }

    /// Returns `text` without the values that `exclude` matches, or `None` if it has none.
    pub fn hide_excluded_in_text(&mut self, scope: FilterScope, text: &str) -> Option<String> {
        if !self.policy.has_excluded_paths() {
            return None;
        }
        redaction::hide_excluded(text, &mut self.exclude_matcher, scope.exclude_state)
    }

    /// Removes the values of `tape` that another field names.
    pub fn remove_named_values(&mut self, tape: &mut Tape) {
        if self.may_have_named_values {
            let is_projected = !self.fields.is_empty();
            named_values::remove_named_values(tape, &mut self.exclude_matcher, is_projected);
        }
    }

    /// Hides the list items of `tape` that another item names.
    pub fn hide_list_items(&mut self, tape: &mut Tape) {
        if self.policy.has_excluded_paths() {
            redaction::hide_list_items(tape, &mut self.exclude_matcher);
        }
    }

    /// Records that the value with this `scope` is null or empty, which disproves no path into it.
    pub fn record_blank_value(&mut self, scope: FilterScope) {
        self.has_match = true;
        if let Some(state) = scope.fields_state {
            self.fields_matcher.assume_matches_at(state);
        }
    }

    fn record_unselected_path(&mut self, state: MatchState, name: &str) {
        if self.has_match || self.unselected_paths.len() > MAX_LISTED_PATHS {
            return;
        }
        let path = self.fields_matcher.format_path_prefix(state) + name;
        if !self.unselected_paths.contains(&path) {
            self.unselected_paths.push(path);
        }
    }

    /// Call this after discarding the value that the unselected paths came from.
    pub fn clear_unselected_paths(&mut self) {
        self.unselected_paths.clear();
    }

    pub fn has_unmatched_fields(&self) -> bool {
        self.fields_matcher.find_unmatched().next().is_some()
    }

    pub fn list_unmatched_fields(&self) -> Vec<String> {
        let unmatched = self.fields_matcher.find_unmatched();
        let reported = unmatched.filter(|_| self.has_match);
        reported.map(str::to_owned).collect()
    }

    /// Fails if a path of `exclude` has no name, or if the value has fields and none was selected.
    #[inline]
    pub fn validate_paths(&mut self) -> Result<(), Error> {
        if self.policy.get_excluded_paths().has_index_only_path() {
            let message = "a path of exclude is only a position, but it must name a field";
            return Err(Error::new(ErrorKind::UnknownFields, message));
        }
        if self.has_match || self.unselected_paths.is_empty() {
            return Ok(());
        }
        Err(self.build_no_match_error())
    }

    #[cold]
    fn build_no_match_error(&mut self) -> Error {
        if let Some(overflow) = self.unselected_paths.get_mut(MAX_LISTED_PATHS) {
            *overflow = "and more".to_owned();
        }
        let requested = self.fields.get_source_text();
        let available = self.unselected_paths.join(", ");
        let message = format!("no field matches {requested}; the fields are {available}");
        Error::new(ErrorKind::UnknownFields, message)
    }
}
