//! Ranks the lines of a log, so that an excerpt keeps its failures and anomalies.
//!
//! 1. `lines` splits off timestamps, and `votes` tells a log from a document.
//! 2. `model` assigns each line a template and a `severity`, which comes from `keywords` and
//!    `patterns`. It compares the `words` and the `numbers` of similar lines to find rare ones.
//! 3. `seeds` scores the lines that matter, and `rank` adds them and their context to a `selection`,
//!    the best first.
//! 4. `excerpt` writes a prefix of that selection in the order of the log.

mod excerpt;
mod keywords;
mod lines;
mod model;
mod numbers;
mod patterns;
mod rank;
mod seeds;
mod selection;
mod severity;
mod votes;
mod words;

use std::cell::OnceCell;

pub(in crate::text) use lines::LogLines;
pub(crate) use severity::{contains_failure_keyword, is_failure_line};
pub(in crate::text) use votes::LineVotes;

use crate::text::LineIndex;
use excerpt::LogExcerpt;
use model::LogModel;
use selection::SelectedLine;
use severity::Severity;

/// A line that is selected with a lower score only fills spare capacity.
const MIN_FINDING_SCORE: f64 = 0.15;

/// A log or the output of a command.
pub(crate) struct Log<'a> {
    model: LogModel<'a>,
    max_excerpt_bytes: usize,
    ranked_lines: OnceCell<Vec<SelectedLine>>,
}

impl<'a> Log<'a> {
    /// Returns `None` unless `lines` have the records of a log, report a failure or, with
    /// `accepts_anomaly`, are repetitive and contain an anomaly.
    pub(in crate::text) fn parse(
        lines: LogLines<'a>,
        votes: &LineVotes,
        accepts_anomaly: bool,
        max_excerpt_bytes: usize,
    ) -> Option<Self> {
        let accepts_anomaly = accepts_anomaly && votes.may_be_repetitive_output();
        if votes.is_document() && !accepts_anomaly {
            return None;
        }
        let model = LogModel::build(lines);
        let is_output =
            !votes.is_document() && (votes.has_log_records() || votes::has_failure_report(&model));
        let is_log =
            is_output || (accepts_anomaly && model.is_repetitive() && seeds::has_anomaly(&model));
        is_log.then(|| Self {
            model,
            max_excerpt_bytes,
            ranked_lines: OnceCell::new(),
        })
    }

    pub fn get_line_index(&self) -> &LineIndex<'a> {
        &self.model.lines.index
    }

    pub fn has_failure(&self) -> bool {
        self.model.has_failure
    }

    /// Returns the bytes of the excerpt that has the failures and anomalies with their context, or
    /// `None` if the log has neither.
    pub fn measure_findings(&self) -> Option<usize> {
        let model = &self.model;
        if !model.has_failure && !seeds::has_anomaly(model) {
            return None;
        }
        let last_finding = self.get_ranked_lines().iter().rfind(|selected| {
            let template = model.get_template(selected.line);
            let is_ordinary = template.is_routine
                && template.severity < Severity::FailureMention
                && !model.is_variant(selected.line);
            selected.score >= MIN_FINDING_SCORE && !is_ordinary
        });
        last_finding.map(|selected| selected.excerpt_bytes)
    }

    /// Builds the best excerpt of about `max_bytes`. It has at least one line.
    pub fn build_excerpt(&self, max_bytes: usize) -> LogExcerpt {
        let ranked_lines = self.get_ranked_lines();
        let count = ranked_lines.partition_point(|selected| selected.excerpt_bytes <= max_bytes);
        excerpt::write_excerpt(&self.model, &ranked_lines[..count.max(1)])
    }

    fn get_ranked_lines(&self) -> &[SelectedLine] {
        (self.ranked_lines).get_or_init(|| rank::rank_lines(&self.model, self.max_excerpt_bytes))
    }
}

#[cfg(test)]
mod tests;
