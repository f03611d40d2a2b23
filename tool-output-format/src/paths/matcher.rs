//! Matches the paths of a [`PathSet`] against nested keys.

use foldhash::HashMap;

use super::keyword::{Keyword, contains_any};
use super::path_set::{PathSet, StepAnchor};
use super::pattern::{LetterMask, WILDCARD, fold_name, matches_pattern};

/// The state of the automaton inside one object. The items of a list have the state of the list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct MatchState(u32);

impl MatchState {
    /// No path is partially matched, so only an unanchored path can match.
    pub const NO_ACTIVE_PATH: Self = Self(0);
    const ROOT: Self = Self(1);
    /// The states from this id on index `PathMatcher::state_steps`.
    const FIRST_DYNAMIC_ID: usize = 2;
}

/// The result of one transition. Paths are identified by their index in the option.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MatchResult {
    /// The first path that matches the field.
    pub full_match: Option<usize>,
    /// The first path that matches the field or may match one of its descendants.
    pub prefix_match: Option<usize>,
    /// The state inside the field.
    pub next_state: MatchState,
}

pub(crate) struct PathMatcher<'a> {
    paths: &'a PathSet,
    /// For each dynamic state, the steps that continue a partially matched path.
    state_steps: Vec<Vec<usize>>,
    /// A cache by state and key id, which saves 25% of the instructions of `fields` on 200 rows.
    transitions: Option<HashMap<(MatchState, u32), MatchResult>>,
    /// The result of the last call of `normalize_name`.
    normalized_name: Vec<u8>,
    /// Whether each path has matched a field. Empty unless matches are tracked.
    is_matched: Vec<bool>,
}

impl<'a> PathMatcher<'a> {
    pub fn new(paths: &'a PathSet) -> Self {
        Self {
            paths,
            state_steps: Vec::new(),
            transitions: None,
            normalized_name: Vec::new(),
            is_matched: Vec::new(),
        }
    }

    /// A matcher for the paths of `fields`, which supports
    /// [`find_unmatched`](Self::find_unmatched).
    #[inline]
    pub fn with_match_tracking(paths: &'a PathSet) -> Self {
        let mut matcher = Self::new(paths);
        matcher.is_matched.resize(paths.sources.len(), false);
        matcher
    }

    /// Marks the paths that continue at `state` as matched, since the value cannot disprove them.
    pub fn assume_matches_at(&mut self, state: MatchState) {
        for index in 0..self.get_active_steps(state).len() {
            self.record_match(self.get_active_steps(state)[index]);
        }
    }

    fn record_match(&mut self, step: usize) {
        if let Some(is_matched) = self.is_matched.get_mut(self.paths.steps[step].path_index) {
            *is_matched = true;
        }
    }

    /// Iterates over the source text of the paths that have not matched a field.
    pub fn find_unmatched(&self) -> impl Iterator<Item = &'a str> {
        let sources = self.paths.sources.iter().zip(&self.is_matched);
        sources
            .filter(|&(source, &is_matched)| !is_matched && !self.is_matched[source.unsplit_index])
            .filter_map(|(source, _)| Some(&self.paths.get_source_text()[source.range.clone()?]))
    }

    /// Returns false only if `text` contains no name that the last step of a path matches.
    pub fn may_occur_in(&self, text: &str) -> bool {
        let last_steps = (0..self.paths.steps.len()).filter(|&step| self.paths.steps[step].is_last);
        let keywords = last_steps.map(|step| Keyword::from_pattern(self.paths.get_pattern(step)));
        let keywords: Option<Vec<_>> = keywords.collect();
        keywords.is_none_or(|keywords| contains_any(text.as_bytes(), &keywords))
    }

    /// The state of the root.
    pub fn get_initial_state(&self) -> MatchState {
        if self
            .paths
            .steps
            .iter()
            .any(|step| step.anchor == StepAnchor::Root)
        {
            MatchState::ROOT
        } else {
            MatchState::NO_ACTIVE_PATH
        }
    }

    /// Computes the transition from `state` for the field `name`. Equal `key` ids must imply equal
    /// names.
    pub fn enter_key(&mut self, state: MatchState, key: u32, name: &str) -> MatchResult {
        let cached = self
            .transitions
            .as_ref()
            .and_then(|transitions| transitions.get(&(state, key)));
        if let Some(&result) = cached {
            return result;
        }
        let result = self.enter(state, name);
        let transitions = self.transitions.get_or_insert_default();
        transitions.insert((state, key), result);
        result
    }

    /// Like [`enter_key`](Self::enter_key), for a name that has no id.
    pub fn enter(&mut self, state: MatchState, name: &str) -> MatchResult {
        let mut result = MatchResult::default();
        let mut next_steps = Vec::new();
        let Some(letters) = self.normalize_name(name) else {
            return result;
        };
        for first in 0..self.paths.steps.len() {
            if !letters.contains_all(self.paths.steps[first].letters)
                || !self.is_active(first, state)
            {
                continue;
            }
            let whole_match = matches_pattern(self.paths.get_pattern(first), &self.normalized_name)
                .then_some(first);
            for last in [whole_match, self.match_dotted_name(first)]
                .into_iter()
                .flatten()
            {
                let step = &self.paths.steps[last];
                result.prefix_match.get_or_insert(step.path_index);
                if step.is_last {
                    result.full_match.get_or_insert(step.path_index);
                    self.record_match(last);
                } else {
                    next_steps.push(last + 1);
                }
            }
        }
        result.next_state = self.intern_state(next_steps);
        result
    }

    /// Returns true if `name` may match a step of some path, in some state.
    pub fn may_match_step(&mut self, name: &str) -> bool {
        self.normalize_name(name).is_some_and(|letters| {
            let is_match =
                |step| matches_pattern(self.paths.get_pattern(step), &self.normalized_name);
            self.find_candidate_steps(letters).any(is_match) || self.normalized_name.contains(&b'.')
        })
    }

    /// Returns the prefix of a path that leads to `state`, including its last dot.
    pub fn format_path_prefix(&self, state: MatchState) -> String {
        let step = self.get_active_steps(state).first();
        step.map_or_else(String::new, |&step| self.paths.format_path_prefix(step))
    }

    /// Sets `normalized_name`. Returns `None`, without doing so, if the letter mask rejects every
    /// step.
    fn normalize_name(&mut self, name: &str) -> Option<LetterMask> {
        let letters = LetterMask::from_name(name);
        self.find_candidate_steps(letters).next()?;
        if self.paths.is_unanchored {
            fold_name(name, &mut self.normalized_name);
        } else {
            name.as_bytes().clone_into(&mut self.normalized_name);
        }
        Some(letters)
    }

    fn find_candidate_steps(&self, letters: LetterMask) -> impl Iterator<Item = usize> {
        let steps = self.paths.steps.iter().enumerate();
        steps.filter_map(move |(index, step)| letters.contains_all(step.letters).then_some(index))
    }

    fn is_active(&self, step: usize, state: MatchState) -> bool {
        match self.paths.steps[step].anchor {
            StepAnchor::Anywhere => true,
            StepAnchor::Root => state == MatchState::ROOT,
            StepAnchor::AfterPrevious => self.get_active_steps(state).contains(&step),
        }
    }

    /// A key with dots, such as `db.password`, may match several steps from `first` on. Returns the
    /// last of them. An unanchored path may start after any dot.
    fn match_dotted_name(&self, first: usize) -> Option<usize> {
        if !self.normalized_name.contains(&b'.') {
            return None;
        }
        let steps = &self.paths.steps[first..];
        let remaining_count = 1 + steps.iter().take_while(|step| !step.is_last).count();
        let parts: Vec<&[u8]> = self.normalized_name.split(|&byte| byte == b'.').collect();
        let max_start = match steps[0].anchor {
            StepAnchor::Anywhere => parts.len() - 1,
            _ => 0,
        };
        (parts.len().saturating_sub(remaining_count)..=max_start)
            .map(|start| &parts[start..])
            .find(|suffix| {
                (first..)
                    .zip(*suffix)
                    .all(|(step, part)| self.matches_part(step, part))
            })
            .map(|suffix| first + suffix.len() - 1)
    }

    fn matches_part(&self, step: usize, part: &[u8]) -> bool {
        let pattern = self.paths.get_pattern(step);
        // In `fields`, a wildcard must match a whole key, so that it selects nothing unexpected.
        (self.paths.is_unanchored || !pattern.contains(&WILDCARD)) && matches_pattern(pattern, part)
    }

    fn get_active_steps(&self, state: MatchState) -> &[usize] {
        let index = (state.0 as usize).checked_sub(MatchState::FIRST_DYNAMIC_ID);
        index.map_or(&[], |index| &self.state_steps[index])
    }

    fn intern_state(&mut self, steps: Vec<usize>) -> MatchState {
        if steps.is_empty() {
            return MatchState::NO_ACTIVE_PATH;
        }
        let index = self
            .state_steps
            .iter()
            .position(|existing| *existing == steps);
        let index = index.unwrap_or_else(|| {
            self.state_steps.push(steps);
            self.state_steps.len() - 1
        });
        MatchState((MatchState::FIRST_DYNAMIC_ID + index) as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns true if one of `paths` matches the last of the nested `keys`.
    fn matches_keys(paths: &PathSet, keys: &[&str]) -> bool {
        let mut matcher = PathMatcher::new(paths);
        let root = MatchResult {
            next_state: matcher.get_initial_state(),
            ..MatchResult::default()
        };
        let last = keys
            .iter()
            .fold(root, |result, key| matcher.enter(result.next_state, key));
        last.full_match.is_some()
    }

    #[test]
    fn unanchored_path_matches_at_any_depth_without_root_prefix() {
        let paths = PathSet::parse_unanchored(["user.email", "$.id"]);
        assert!(matches_keys(&paths, &["a", "user", "User", "EMAIL"]));
        assert!(!matches_keys(&paths, &["user", "team", "email"]));
        assert!(matches_keys(&paths, &["id"]));
        assert!(!matches_keys(&paths, &["user", "id"]));
    }

    #[test]
    fn anchored_path_matches_exactly_from_root() {
        let paths = PathSet::parse_anchored(["user.*_url"]);
        assert!(matches_keys(&paths, &["user", "home_url"]));
        assert!(!matches_keys(&paths, &["user", "homeUrl"]));
        assert!(!matches_keys(&paths, &["a", "user", "home_url"]));
    }

    #[test]
    fn key_may_contain_dots_or_brackets() {
        let paths = PathSet::parse_anchored(["a.b.c", "tags[]", "*.z"]);
        for keys in [&["a.b.c"][..], &["a", "b.c"], &["a.b", "c"], &["tags[]"]] {
            assert!(matches_keys(&paths, keys), "{keys:?}");
        }
        assert!(!matches_keys(&paths, &["x.a.b.c"]) && !matches_keys(&paths, &["x.z"]));
        let paths = PathSet::parse_unanchored(["password"]);
        assert!(matches_keys(&paths, &["spring.datasource.password"]));
        assert!(!matches_keys(&paths, &["password.txt"]));
    }

    #[test]
    fn trailing_index_matches_only_in_unanchored_path() {
        assert!(matches_keys(
            &PathSet::parse_unanchored(["row[1]"]),
            &["row"]
        ));
        assert!(!matches_keys(
            &PathSet::parse_anchored(["row[1]"]),
            &["row"]
        ));
        assert!(matches_keys(
            &PathSet::parse_anchored(["rows[1].id"]),
            &["rows", "id"]
        ));
    }
}
