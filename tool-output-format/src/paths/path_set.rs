//! The paths of one option, compiled into one list of steps.

use std::ops::Range;

use super::pattern::{LetterMask, WILDCARD, push_exact_pattern, push_folded_pattern};
use super::syntax::{PathToken, has_notation, split_at_commas, strip_root_prefix, tokenize};

/// The states in which a step is active.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum StepAnchor {
    Anywhere,
    Root,
    /// After the previous step of its path has matched.
    AfterPrevious,
}

#[derive(Clone, Debug)]
pub(super) struct PathStep {
    pattern: Range<usize>,
    pub letters: LetterMask,
    /// The index of the path in its option.
    pub path_index: usize,
    pub anchor: StepAnchor,
    pub is_last: bool,
}

/// The attribute macro builds its options on each call, so all paths share a few buffers.
#[derive(Clone, Debug, Default)]
pub(crate) struct PathSet {
    /// In the order of their paths.
    pub(super) steps: Vec<PathStep>,
    patterns: Vec<u8>,
    /// True if paths match at any depth, and names regardless of case and word separators.
    pub(super) is_unanchored: bool,
    len: usize,
    has_index_only_path: bool,
    /// The paths of `fields` as they were given, separated by commas.
    source_text: String,
    /// For `fields`, the source of each path.
    pub(super) sources: Vec<PathSource>,
}

/// The origin of a path of `fields`.
#[derive(Clone, Debug)]
pub(super) struct PathSource {
    /// The range in `source_text`. `None` for `a,b` parsed as one key, which is never reported.
    pub range: Option<Range<usize>>,
    /// The index of the path that treats the whole comma-separated list as one key, or else its
    /// own.
    pub unsplit_index: usize,
}

impl PathSet {
    pub const NONE: &Self = &Self::new();

    pub const fn new() -> Self {
        Self {
            steps: Vec::new(),
            patterns: Vec::new(),
            is_unanchored: false,
            len: 0,
            has_index_only_path: false,
            source_text: String::new(),
            sources: Vec::new(),
        }
    }

    /// Compiles `paths` that match from the root and by exact spelling, as for `fields`.
    pub fn parse_anchored(paths: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut compiled = Self::new();
        for path in paths {
            let unsplit_index = compiled.len;
            let parts = split_at_commas(path.as_ref());
            compiled.push_anchored(path.as_ref(), parts.is_empty(), unsplit_index);
            for part in parts {
                compiled.push_anchored(part, true, unsplit_index);
            }
        }
        compiled
    }

    /// Each path gets its own index, which is its rank in the output.
    fn push_anchored(&mut self, path: &str, is_reported: bool, unsplit_index: usize) {
        let range = is_reported.then(|| {
            let separator = if self.source_text.is_empty() {
                ""
            } else {
                ", "
            };
            self.source_text.extend([separator, path]);
            self.source_text.len() - path.len()..self.source_text.len()
        });
        self.sources.push(PathSource {
            range,
            unsplit_index,
        });
        self.push_path(path);
        self.len += 1;
    }

    /// Compiles `paths` that match at any depth and in any spelling, as for `exclude`.
    pub fn parse_unanchored(paths: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut compiled = Self {
            // Avoids reallocation for typical options.
            steps: Vec::with_capacity(8),
            patterns: Vec::with_capacity(64),
            is_unanchored: true,
            ..Self::new()
        };
        for path in paths {
            // The parts of `a,b` share its index, by which `low_priority` is ordered.
            compiled.push_path(path.as_ref());
            if path.as_ref().contains(',') {
                for part in split_at_commas(path.as_ref()) {
                    compiled.push_path(part);
                }
            }
            compiled.len += 1;
        }
        compiled
    }

    /// Appends the paths of `other`, which must be anchored in the same way.
    pub fn append(&mut self, other: &Self) {
        if other.is_empty() {
            return;
        }
        debug_assert!(self.is_empty() || self.is_unanchored == other.is_unanchored);
        let pattern_offset = self.patterns.len();
        self.steps.extend(other.steps.iter().map(|step| PathStep {
            pattern: step.pattern.start + pattern_offset..step.pattern.end + pattern_offset,
            path_index: step.path_index + self.len,
            ..*step
        }));
        self.patterns.extend_from_slice(&other.patterns);
        self.is_unanchored = other.is_unanchored;
        self.len += other.len;
        self.has_index_only_path |= other.has_index_only_path;
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Returns true if a path, such as `[1]`, has no name and therefore cannot match.
    pub fn has_index_only_path(&self) -> bool {
        self.has_index_only_path
    }

    /// Returns the paths given to [`parse_anchored`](Self::parse_anchored), separated by commas.
    pub fn get_source_text(&self) -> &str {
        &self.source_text
    }

    pub(super) fn get_pattern(&self, step: usize) -> &[u8] {
        &self.patterns[self.steps[step].pattern.clone()]
    }

    /// Formats the steps of a path that precede `step`, each followed by a dot.
    pub(super) fn format_path_prefix(&self, step: usize) -> String {
        if self.steps[step].anchor != StepAnchor::AfterPrevious {
            return String::new();
        }
        let literals = self.get_pattern(step - 1).split(|&byte| byte == WILDCARD);
        let literals: Vec<_> = literals.map(String::from_utf8_lossy).collect();
        format!(
            "{}{}.",
            self.format_path_prefix(step - 1),
            literals.join("*")
        )
    }

    fn push_path(&mut self, path: &str) {
        let anchor = if self.is_unanchored {
            StepAnchor::Anywhere
        } else {
            StepAnchor::Root
        };
        // A key such as `tags[]` may contain notation, so the literal interpretation is always
        // added.
        self.push_steps(anchor, path.split('.').map(|name| (name, true)));
        if has_notation(path) {
            match strip_root_prefix(path) {
                Some(rest) => self.push_notation(StepAnchor::Root, rest),
                None => self.push_notation(anchor, path),
            }
        }
    }

    fn push_notation(&mut self, anchor: StepAnchor, path: &str) {
        let tokens = tokenize(path);
        let is_index = |token: &PathToken<'_>| matches!(token, PathToken::Index(_));
        // Without its index, `row[0]` matches the whole row. That is safe to exclude, but not to
        // select.
        if !self.is_unanchored && tokens.last().is_some_and(is_index) {
            return;
        }
        self.has_index_only_path |= !tokens.is_empty() && tokens.iter().all(is_index);
        let names = tokens.iter().filter_map(|token| match token {
            PathToken::Name(name) => Some((*name, true)),
            PathToken::Quoted(name) => Some((name.as_str(), false)),
            PathToken::Index(_) => None,
        });
        self.push_steps(anchor, names);
    }

    /// Each of `names` has a flag that says whether `*` is a wildcard in it.
    fn push_steps<'a>(
        &mut self,
        mut anchor: StepAnchor,
        names: impl Iterator<Item = (&'a str, bool)>,
    ) {
        for (name, has_wildcards) in names {
            let pattern_start = self.patterns.len();
            if self.is_unanchored {
                push_folded_pattern(name, has_wildcards, &mut self.patterns);
            } else {
                push_exact_pattern(name, has_wildcards, &mut self.patterns);
            }
            self.steps.push(PathStep {
                pattern: pattern_start..self.patterns.len(),
                letters: LetterMask::from_pattern(&self.patterns[pattern_start..]),
                path_index: self.len,
                anchor: std::mem::replace(&mut anchor, StepAnchor::AfterPrevious),
                is_last: false,
            });
        }
        if let Some(last) = self.steps.last_mut() {
            last.is_last = true;
        }
    }
}
