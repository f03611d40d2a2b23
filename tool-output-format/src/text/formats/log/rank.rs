//! Orders the lines of a log by their value to the reader.
//!
//! An excerpt consists of context windows. Each opens at a seed, and grows up and down by one line
//! at a time. The best candidate is always selected next. Two rules keep an excerpt from being a
//! list of matches:
//!
//! - A line scores less the more of its words are already selected.
//! - Each open window lowers the score of the next seed, so windows grow in between.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::model::LogModel;
use super::patterns::{has_info_level, is_progress, is_stack_frame};
use super::seeds::{Seed, find_seeds};
use super::selection::{LineSelection, SelectedLine};
use super::severity::Severity;
use crate::text::line_syntax::measure_indent;

/// With this many open windows, the score of a seed is halved.
const HALF_SCORE_WINDOW_COUNT: f64 = 10.0;
/// Once this many bytes of one of several files are selected, its scores are halved.
const HALF_SCORE_FILE_BYTES: f64 = 250.0;
/// A window with a lower score stops where it meets another.
const MIN_OVERLAP_SCORE: f64 = 0.05;
/// A window ends at this many blank or folded lines.
const MAX_SKIPPED_LINE_COUNT: usize = 100;

/// Selects the best lines until they exceed `max_bytes`. The result is not empty.
pub(super) fn rank_lines(model: &LogModel<'_>, max_bytes: usize) -> Vec<SelectedLine> {
    let files = model.lines.find_files();
    let seeds = find_seeds(model, &files).into_iter();
    let seeds =
        seeds.map(|seed| LineCandidate::new(seed.line, CandidateKind::Seed(seed), seed.score));
    let mut ranker = LineRanker {
        model,
        bytes_by_file: vec![0; files.len()],
        files,
        seeds: seeds.collect(),
        extensions: BinaryHeap::new(),
        window_count: 0,
        selection: LineSelection::new(model),
    };
    while let Some(candidate) = ranker.pop_best_candidate() {
        ranker.accept_candidate(candidate);
        if ranker.selection.excerpt_bytes > max_bytes {
            break;
        }
    }
    ranker.selection.ranked_lines
}

struct LineRanker<'a> {
    model: &'a LogModel<'a>,
    /// The lines of each file, if the text has several.
    files: Vec<Range<usize>>,
    bytes_by_file: Vec<usize>,
    /// Seeds have their own queue, since `window_count` scales all their scores alike.
    seeds: BinaryHeap<LineCandidate>,
    extensions: BinaryHeap<LineCandidate>,
    window_count: usize,
    selection: LineSelection<'a>,
}

impl LineRanker<'_> {
    fn pop_best_candidate(&mut self) -> Option<LineCandidate> {
        let seed_factor = 1.0 / (1.0 + self.window_count as f64 / HALF_SCORE_WINDOW_COUNT);
        loop {
            let is_seed = match (self.seeds.peek(), self.extensions.peek()) {
                (Some(seed), Some(other)) => {
                    seed.get_priority() * seed_factor >= other.get_priority()
                }
                (seed, _) => seed.is_some(),
            };
            let mut candidate = self.get_queue(is_seed).pop()?;
            let novelty = self.measure_novelty(&candidate) * self.get_file_factor(candidate.line);
            // Tolerating a small drop bounds how often a line is queued again.
            if novelty >= 0.85 * candidate.novelty {
                candidate.score *= if is_seed { seed_factor } else { 1.0 };
                return Some(candidate);
            }
            candidate.novelty = novelty;
            self.get_queue(is_seed).push(candidate);
        }
    }

    fn get_queue(&mut self, is_seed: bool) -> &mut BinaryHeap<LineCandidate> {
        if is_seed {
            &mut self.seeds
        } else {
            &mut self.extensions
        }
    }

    fn find_file(&self, line: usize) -> Option<usize> {
        (self.files.partition_point(|file| file.start <= line)).checked_sub(1)
    }

    /// Returns a factor that falls as the file of `line` takes more of the excerpt.
    fn get_file_factor(&self, line: usize) -> f64 {
        let bytes = self
            .find_file(line)
            .map_or(0, |file| self.bytes_by_file[file]);
        1.0 / (1.0 + bytes as f64 / HALF_SCORE_FILE_BYTES)
    }

    /// Returns the share of `candidate` that the selection lacks, from 0 to 1.
    fn measure_novelty(&self, candidate: &LineCandidate) -> f64 {
        let line = candidate.line;
        let selection = &self.selection;
        let is_repeat = selection.count_template_lines(line) > 0;
        match candidate.kind {
            _ if selection.contains(line) => 1.0,
            CandidateKind::Seed(seed) if seed.is_distinct => 1.0,
            // Many failures start with the same words, and give their reason on the next line.
            CandidateKind::Seed(_) if self.model.get_severity(line) >= Severity::Failure => {
                let novelty = if is_repeat {
                    0.3
                } else {
                    selection.measure_novelty(line, 48)
                };
                let next_line = (line + 1).min(self.model.lines.len() - 1);
                novelty + (1.0 - novelty) * 0.8 * selection.measure_novelty(next_line, 1)
            }
            CandidateKind::Seed(_) => selection.measure_novelty(line, 8),
            // A short line costs little, and keeps its window contiguous.
            _ => selection.measure_novelty(line, if is_repeat { 16 } else { 40 }),
        }
    }

    fn accept_candidate(&mut self, candidate: LineCandidate) {
        let line = candidate.line;
        // The context of a repetitive line is likely to be repetitive too.
        let novelty = (candidate.novelty / self.get_file_factor(line)).min(1.0);
        let score = candidate.score * novelty.sqrt();
        match candidate.kind {
            CandidateKind::Seed(seed) => {
                self.window_count += usize::from(!self.selection.contains(line));
                self.select_line(line, score);
                let seed_indent = measure_indent(&self.model.lines.get_message(line));
                for (step, decay) in [-1, 1].into_iter().zip(seed.decays) {
                    let boundary = ContextBoundary {
                        step,
                        decay,
                        seed_indent,
                    };
                    self.queue_context(line, boundary, score);
                }
            }
            CandidateKind::Context(boundary) => {
                if !self.selection.is_folded(line) {
                    self.select_line(line, score);
                }
                self.queue_context(line, boundary, score);
            }
            CandidateKind::Remainder => self.extend_line(line, score),
        }
    }

    /// Selects the header of the file first, or `line` would seem to be in the previous file.
    fn select_line(&mut self, line: usize, score: f64) {
        let header = self.find_file(line).map(|file| self.files[file].start);
        for line in header.into_iter().chain([line]) {
            if !self.selection.contains(line) {
                self.extend_line(line, score);
            }
        }
    }

    /// Selects `line` or more of it, and queues its remainder.
    fn extend_line(&mut self, line: usize, score: f64) {
        let previous_bytes = self.selection.excerpt_bytes;
        let is_complete = self.selection.extend_line(line, score);
        if let Some(file) = self.find_file(line) {
            self.bytes_by_file[file] += self.selection.excerpt_bytes.saturating_sub(previous_bytes);
        }
        if !is_complete {
            let has_failure = self.model.get_severity(line) >= Severity::FailureMention;
            let score = score * if has_failure { 0.45 } else { 0.2 };
            (self.extensions).push(LineCandidate::new(line, CandidateKind::Remainder, score));
        }
    }

    /// Queues the next line beyond `line` that is neither blank nor folded. `line` has `score`.
    fn queue_context(&mut self, line: usize, mut boundary: ContextBoundary, score: f64) {
        let lines = &self.model.lines;
        let advance = |line: &usize| line.checked_add_signed(boundary.step);
        let next_line = std::iter::successors(advance(&line), advance)
            .take_while(|&line| line < lines.len())
            .take(MAX_SKIPPED_LINE_COUNT)
            .find(|&line| !self.selection.is_folded(line) && !lines.is_blank(line));
        let Some(next_line) = next_line else {
            return;
        };
        let skipped_count = next_line.abs_diff(line) - 1;
        if skipped_count > 0 && boundary.step < 0 {
            // An indented line above a blank line belongs to another block.
            boundary.seed_indent = usize::MAX;
        }
        let decay = if self.model.has_same_template(line, next_line) {
            0.3 * boundary.decay
        } else {
            boundary.compute_decay(self.model, next_line)
        };
        let score = score * (decay * 0.9_f64.powi(skipped_count.min(12) as i32));
        // Without this limit, every window would grow through all the others.
        if !self.selection.contains(next_line) || score > MIN_OVERLAP_SCORE {
            let kind = CandidateKind::Context(boundary);
            (self.extensions).push(LineCandidate::new(next_line, kind, score));
        }
    }
}

/// The top or the bottom of a context window.
#[derive(Clone, Copy, PartialEq)]
struct ContextBoundary {
    /// -1 at the top, and 1 at the bottom.
    step: isize,
    /// The factor by which an ordinary line lowers the score.
    decay: f64,
    /// Lines with a greater indent belong to the seed.
    seed_indent: usize,
}

impl ContextBoundary {
    /// Returns the factor by which `line` lowers the score.
    fn compute_decay(self, model: &LogModel<'_>, line: usize) -> f64 {
        let message = model.lines.get_message(line);
        if model.get_severity(line) >= Severity::Diagnostic {
            self.decay.max(0.9)
        } else if model.has_failure && (is_progress(&message) || has_info_level(&message)) {
            0.4 * self.decay
        } else if !model.has_failure && model.get_template(line).is_routine {
            0.6 * self.decay
        } else if is_stack_frame(&message) {
            // The frames that matter are the first ones, directly below their failure.
            if self.step < 0 { 0.5 } else { 0.85 }
        } else if measure_indent(&message) > self.seed_indent && self.decay >= 0.5 {
            self.decay.max(0.88)
        } else {
            self.decay
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum CandidateKind {
    Seed(Seed),
    /// The next line at a boundary of a window.
    Context(ContextBoundary),
    /// More of a line that is selected in part.
    Remainder,
}

#[derive(Clone, Copy, PartialEq)]
struct LineCandidate {
    line: usize,
    kind: CandidateKind,
    /// The score at a `novelty` of 1.
    score: f64,
    /// The novelty when the candidate was queued. It is measured again when it is popped.
    novelty: f64,
}

impl LineCandidate {
    fn new(line: usize, kind: CandidateKind, score: f64) -> Self {
        Self {
            line,
            kind,
            score,
            novelty: 1.0,
        }
    }

    fn get_priority(&self) -> f64 {
        self.score * self.novelty
    }
}

impl Eq for LineCandidate {}

impl Ord for LineCandidate {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_priority = self.get_priority().total_cmp(&other.get_priority());
        by_priority.then(other.line.cmp(&self.line))
    }
}

impl PartialOrd for LineCandidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
