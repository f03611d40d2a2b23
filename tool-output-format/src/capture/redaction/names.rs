//! Matching the names that a text spells against the paths of `exclude`.

use crate::notation;
use crate::paths::{MatchResult, MatchState, PathMatcher, split_names};
use crate::schema::shapes::PairRole;

/// A longer text is no name.
pub(super) const MAX_LABEL_BYTES: usize = 512;

#[derive(Clone, Copy, Default)]
pub(super) struct NameMatch {
    pub is_excluded: bool,
    /// The matcher's state inside the named value.
    pub inside: MatchState,
}

pub(super) struct Names<'m, 'p> {
    pub paths: &'m mut PathMatcher<'p>,
    /// A note gave all rows one excluded `name`, so every label such as `value` is excluded too.
    pub has_shared_pair_name: bool,
}

impl<'m, 'p> Names<'m, 'p> {
    pub fn new(paths: &'m mut PathMatcher<'p>) -> Self {
        Self {
            paths,
            has_shared_pair_name: false,
        }
    }

    /// Whether `name`, as one key, is excluded. Values such as `password.txt` are not.
    pub fn is_excluded(&mut self, state: MatchState, name: &str) -> bool {
        name.len() <= MAX_LABEL_BYTES && self.enter_key(state, trim_markup(name)).is_excluded
    }

    /// Whether `argument` is a command-line flag with an excluded name.
    pub fn is_excluded_flag(&mut self, state: MatchState, argument: &str) -> bool {
        let name = trim_markup(argument).strip_prefix('-');
        name.is_some_and(|name| {
            !name.contains(' ') && self.is_excluded(state, name.trim_start_matches('-'))
        })
    }

    /// Looks `label` up as a key and as a path, at each of the `states` that it may belong to.
    pub fn look_up(&mut self, states: [MatchState; 2], label: &str) -> NameMatch {
        if label.is_empty() || label.len() > MAX_LABEL_BYTES {
            return NameMatch::default();
        }
        let mut lookup = self.enter_label(states[0], label);
        lookup.is_excluded |= self.has_shared_pair_name && is_value_label(label);
        if lookup.is_excluded
            || lookup.inside != MatchState::NO_ACTIVE_PATH
            || states[0] == states[1]
        {
            return lookup;
        }
        self.enter_label(states[1], label)
    }

    fn enter_label(&mut self, state: MatchState, label: &str) -> NameMatch {
        let as_key = self.enter_key(state, trim_markup(label));
        if as_key.is_excluded || !label.contains(['.', '[', '(', '"', '%']) {
            return as_key;
        }
        let (path, linked_column) = split_annotation(label);
        let mut lookup = NameMatch {
            is_excluded: linked_column.is_some_and(|column| self.is_excluded(state, column)),
            inside: state,
        };
        for name in split_names(&decode_percent(path)) {
            if lookup.is_excluded {
                break;
            }
            lookup = self.enter_key(lookup.inside, &name);
            // `user[password]` in a form body, and `user['password']` in source code.
            if !lookup.is_excluded && name.ends_with(']') {
                let mut steps = name.split(['[', ']']).filter(|step| !step.is_empty());
                lookup.is_excluded = steps.any(|step| self.is_excluded(state, step));
            }
        }
        lookup
    }

    pub fn enter_key(&mut self, state: MatchState, key: &str) -> NameMatch {
        let MatchResult {
            full_match,
            next_state,
            ..
        } = self.paths.enter(state, key);
        NameMatch {
            is_excluded: full_match.is_some(),
            inside: next_state,
        }
    }
}

/// Whether `label` is the value of a pair, or a path into it.
pub(super) fn is_value_label(label: &str) -> bool {
    let mut steps = trim_markup(split_annotation(label).0).split(['.', '[']);
    steps.any(|step| PairRole::from_key(step) == Some(PairRole::Value))
}

/// Removes quotes, emphasis and padding around a name.
pub(super) fn trim_markup(name: &str) -> &str {
    name.trim_matches([' ', '"', '\'', '`', '*', '$'])
}

/// Splits a header such as `zip (text)` or `(parent id)` into its path and the column it links to.
pub(super) fn split_annotation(label: &str) -> (&str, Option<&str>) {
    let Some(unclosed) = label.strip_suffix(')') else {
        return (label, None);
    };
    if let Some(column) = unclosed.strip_prefix(notation::PARENT) {
        return (label, Some(column));
    }
    match unclosed.rsplit_once(notation::LINK_TO) {
        Some((path, column)) => (path, Some(column)),
        None => (
            unclosed.rsplit_once(" (").map_or(label, |(path, _)| path),
            None,
        ),
    }
}

/// Decodes the characters that a form body escapes in a name.
fn decode_percent(name: &str) -> String {
    let mut decoded = name.to_owned();
    if name.contains('%') {
        for (escape, character) in [("%5B", "["), ("%5D", "]"), ("%5F", "_")] {
            decoded = decoded
                .replace(escape, character)
                .replace(&escape.to_lowercase(), character);
        }
    }
    decoded
}

/// The matcher's state at each line of a text, from its sections and indentation.
pub(super) struct StateIndex {
    root: MatchState,
    /// Each state with the offset from which it holds, in ascending order.
    changes: Vec<(usize, MatchState)>,
}

impl StateIndex {
    pub fn new(root: MatchState) -> Self {
        let changes = vec![(0, root)];
        Self { root, changes }
    }

    pub fn push(&mut self, offset: usize, state: MatchState) {
        if self.changes.last().is_none_or(|&(_, last)| last != state) {
            self.changes.push((offset, state));
        }
    }

    /// The state at `offset`, and that of the whole text.
    pub fn get_states(&self, offset: usize) -> [MatchState; 2] {
        let index = self.changes.partition_point(|&(start, _)| start <= offset);
        [self.changes[index - 1].1, self.root]
    }
}
