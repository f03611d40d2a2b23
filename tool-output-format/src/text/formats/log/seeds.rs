//! Finds and scores the seeds: the lines around which an excerpt shows context.
//!
//! Scores range from 0 to 1, which is the score of the last failure. The constants were varied on
//! real logs, and the results are sensitive to none of them.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::model::LogModel;
use super::numbers::NumberAnomaly;
use super::patterns::{is_command, is_failure_heading, is_standalone};
use super::severity::Severity;
use super::votes::EDGE_LINE_COUNT;
use super::words::MIN_ROUTINE_LINE_COUNT;

/// This many lines of one template are seeds: the last, and then the first ones.
const MAX_SEEDS_PER_TEMPLATE: u32 = 6;
/// A line that is this many lines from the last failure loses a quarter of its score.
const DISTANCE_SCALE_LINES: f64 = 200.0;
/// The failed command is searched for in this many lines.
const MAX_COMMAND_DISTANCE_LINES: usize = 400;
/// This many lines on each side of a rare line determine how isolated it is.
const ISOLATION_WINDOW_LINES: usize = 6;
/// This many lines that are rare for the same reason are seeds.
const MAX_SEEDS_PER_RARE_WORD: usize = 8;
/// A column with this many rows is full evidence of which values are ordinary.
const CONFIDENT_ROW_COUNT: f64 = 40.0;
/// The factor for the scores of anomalies in a log that also reports a failure.
const FAILED_LOG_FACTOR: f64 = 0.55;
/// In such a log, the scores of one kind of anomaly are halved if they add up to this.
const NOISE_TOTAL_SCORE: f64 = 5.0;
/// In a failed log that is not repetitive, a rare line with a lower score is dropped.
const MIN_VARIED_LOG_SCORE: f64 = 0.05;
/// A minority with a lower score has no clear majority beside it.
const MIN_CLEAR_MINORITY_SCORE: f64 = 0.5;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Seed {
    pub line: usize,
    pub score: f64,
    /// The factors by which the score decays with each line of context above, and below.
    pub decays: [f64; 2],
    /// The line is informative even if all its words are already selected.
    pub is_distinct: bool,
}

impl Seed {
    fn new(line: usize, score: f64, decays: [f64; 2]) -> Self {
        Self {
            line,
            score,
            decays,
            is_distinct: false,
        }
    }

    fn new_distinct(line: usize, score: f64, decays: [f64; 2]) -> Self {
        Self {
            is_distinct: true,
            ..Self::new(line, score, decays)
        }
    }
}

/// Returns the seeds in no order, possibly several for one line. `files` is empty for a single log.
pub(super) fn find_seeds(model: &LogModel<'_>, files: &[Range<usize>]) -> Vec<Seed> {
    let mut seeds = find_anomaly_seeds(model);
    let mut counts = vec![TemplateCounts::default(); model.templates.len()];
    // The preamble belongs to the first file.
    let first_file = 0..files.first().map_or(model.lines.len(), |file| file.end);
    for file in std::iter::once(&first_file).chain(files.iter().skip(1)) {
        seeds.extend(find_file_seeds(model, file.clone(), &mut counts));
    }
    seeds
}

/// Whether the log has a rare number, a total, or a rare line or minority after its first lines.
pub(super) fn has_anomaly(model: &LogModel<'_>) -> bool {
    let is_in_body = |seed: &Seed| seed.line >= EDGE_LINE_COUNT;
    let is_hidden = |anomaly: &NumberAnomaly| {
        3 * anomaly.line_count <= anomaly.row_count || anomaly.line >= MIN_ROUTINE_LINE_COUNT
    };
    model.anomalies.iter().any(is_hidden)
        || !model.total_lines.is_empty()
        || find_rare_line_seeds(model).iter().any(is_in_body)
        || find_minority_seeds(model)
            .any(|seed| seed.score >= MIN_CLEAR_MINORITY_SCORE && is_in_body(&seed))
}

/// The lines of one template in the current file. Both counts are 0 between files.
#[derive(Clone, Copy, Default)]
struct TemplateCounts {
    total: u32,
    unvisited: u32,
}

impl TemplateCounts {
    /// Visits the last unvisited line, and returns its rank: 0 for the last line of the template,
    /// and from 1 on for the others in order.
    fn visit_line(&mut self) -> u32 {
        let rank = self.unvisited % self.total;
        self.unvisited -= 1;
        if self.unvisited == 0 {
            self.total = 0;
        }
        rank
    }
}

/// Returns the seeds for the start, the end and the outcome of the log in the lines `file`.
fn find_file_seeds(
    model: &LogModel<'_>,
    file: Range<usize>,
    counts: &mut [TemplateCounts],
) -> Vec<Seed> {
    let lines = &model.lines;
    let has_text = |&line: &usize| !lines.is_blank(line) && lines.get_text(line) != "---";
    let first_line = file.clone().find(has_text).unwrap_or(file.start);
    let last_line = file.clone().rfind(has_text).unwrap_or(file.start);
    let find_last = |severity| {
        file.clone()
            .rfind(|&line| model.get_severity(line) >= severity)
    };
    let Some(last_failure) = find_last(Severity::Failure) else {
        let mut seeds = find_severity_seeds(model, file, [last_line; 2], counts);
        // A routine last line reports no outcome, so an anomaly takes precedence.
        let is_routine = model.get_template(last_line).is_routine;
        let last_score = if is_routine { 0.7 } else { 1.0 };
        seeds.push(Seed::new(first_line, 0.4, [0.0, 0.7]));
        seeds.push(Seed::new_distinct(last_line, last_score, [0.85, 0.0]));
        if model.has_failure {
            // Another file of the text failed.
            seeds.iter_mut().for_each(|seed| seed.score *= 0.7);
        }
        return seeds;
    };
    let last_exit = find_last(Severity::Exit);
    let outcome = last_exit.unwrap_or(last_failure);
    let mut seeds = find_severity_seeds(model, file.clone(), [last_failure, outcome], counts);
    seeds.push(Seed::new_distinct(last_failure, 1.0, [0.0; 2]));
    seeds.push(Seed::new(first_line, 0.1, [0.0, 0.5]));
    // The cause precedes the outcome, and may have no keyword.
    let cause_decay = if last_exit.is_some() { 0.95 } else { 0.88 };
    seeds.push(Seed::new(outcome, 0.7, [cause_decay, 0.0]));
    // Only cleanup follows an exit. Otherwise the last line shows whether the run recovered.
    seeds.push(if last_exit == Some(last_failure) {
        Seed::new(last_line, 0.3, [0.3, 0.0])
    } else {
        Seed::new(last_line, 0.95, [0.55, 0.0])
    });
    let mut preceding = (file.start..outcome).rev().take(MAX_COMMAND_DISTANCE_LINES);
    let command = preceding.find(|&line| is_command(&lines.get_message(line)));
    seeds.extend(command.map(|line| Seed::new(line, 0.4, [0.2, 0.4])));
    seeds
}

/// Scores the lines of `file` by severity. A run stops soon after a fatal failure and often survives
/// earlier ones, so the score rises near one of `end_lines`.
fn find_severity_seeds(
    model: &LogModel<'_>,
    file: Range<usize>,
    end_lines: [usize; 2],
    counts: &mut [TemplateCounts],
) -> Vec<Seed> {
    let first_failure = (file.clone()).find(|&line| model.get_severity(line) >= Severity::Failure);
    for line in file.clone() {
        let count = &mut counts[model.get_template_id(line)];
        count.total += 1;
        count.unvisited += 1;
    }
    let mut seeds = Vec::new();
    for line in file.rev() {
        let rank = counts[model.get_template_id(line)].visit_line();
        let Some(mut seed) = build_severity_seed(model, line, rank) else {
            continue;
        };
        // Rounding makes nearby lines tie, so that the first of them is selected first.
        let distance = line.abs_diff(end_lines[0]).min(line.abs_diff(end_lines[1])) / 25 * 25;
        seed.score *= 0.5 + 0.5 * DISTANCE_SCALE_LINES / (DISTANCE_SCALE_LINES + distance as f64);
        if Some(line) == first_failure {
            // It is often the cause of the others.
            seed.score *= 1.2;
        }
        let template = model.get_template(line);
        if template.severity == Severity::Failure && rank == 0 {
            // It represents all lines of its template.
            seed.score *= 1.0 + 0.06 * f64::from(template.line_count.min(32).ilog2());
        }
        seed.score = seed.score.min(0.99) / f64::from(1 + rank);
        seeds.push(seed);
    }
    seeds
}

/// `rank` is the result of [`TemplateCounts::visit_line`] for `line`.
fn build_severity_seed(model: &LogModel<'_>, line: usize, rank: u32) -> Option<Seed> {
    let template = model.get_template(line);
    let get_message = || model.lines.get_message(line);
    let (score, decays) = match template.severity {
        _ if rank >= MAX_SEEDS_PER_TEMPLATE => return None,
        Severity::Exit => (0.75, [0.9, 0.15]),
        Severity::Failure if is_failure_heading(&get_message()) => (0.65, [0.6, 0.9]),
        Severity::Failure => (0.85, [0.72, 0.82]),
        Severity::FailureMention => (0.5, [0.6, 0.7]),
        Severity::Diagnostic => (0.25, [0.5, 0.6]),
        _ if rank > 0 => return None,
        Severity::Warning => (0.2, [0.3, 0.5]),
        // One line of each template summarizes a log that has few templates.
        Severity::Normal if model.has_few_templates() && is_standalone(&get_message()) => {
            let is_rare =
                template.line_count as usize * model.templates.len() < model.lines.len() / 20;
            (if is_rare { 0.5 } else { 0.15 }, [0.2, 0.2])
        }
        Severity::Normal => return None,
    };
    Some(Seed::new(line, score, decays))
}

/// Returns the seeds that need no keyword: rare numbers, rare lines, minorities and totals.
fn find_anomaly_seeds(model: &LogModel<'_>) -> Vec<Seed> {
    let mut numbers = find_number_seeds(model);
    let mut rare_lines = find_rare_line_seeds(model);
    rare_lines.extend(find_minority_seeds(model));
    let mut totals = find_total_seeds(model);
    if model.has_failure {
        // Among varied lines, rarity is weak evidence.
        let routine_count =
            model.count_lines(|template| template.is_routine || template.word_count == 0);
        let routine_share = routine_count as f64 / model.lines.len() as f64;
        discount_seeds(&mut numbers, routine_share);
        discount_seeds(&mut rare_lines, routine_share.powi(3));
        discount_seeds(&mut totals, 1.0);
        if routine_share < 0.5 {
            rare_lines.retain(|seed| seed.score >= MIN_VARIED_LOG_SCORE);
        }
    }
    [numbers, rare_lines, totals, find_variant_seeds(model)].concat()
}

/// Multiplies the scores of `seeds` by `factor`, and lowers them further the more there are, so
/// that they do not displace the context of a failure.
fn discount_seeds(seeds: &mut [Seed], factor: f64) {
    let total_score: f64 = seeds.iter().map(|seed| seed.score).sum();
    let factor = factor * FAILED_LOG_FACTOR / (1.0 + total_score / NOISE_TOTAL_SCORE);
    for seed in seeds {
        seed.score *= factor;
    }
}

/// Returns a line for each class of numbers. A rare class in a large part of the log scores highest.
fn find_number_seeds(model: &LogModel<'_>) -> Vec<Seed> {
    let mut seeds = Vec::<Seed>::new();
    for anomaly in &model.anomalies {
        let row_count = anomaly.row_count as f64;
        let confidence = (row_count / CONFIDENT_ROW_COUNT).min(1.0).sqrt();
        let coverage = (4.0 * row_count / model.lines.len() as f64).min(1.0);
        let rarity = 1.0 - (anomaly.line_count as f64 / row_count).min(0.5);
        let score =
            0.98 * confidence * coverage.powf(0.25) * rarity / (1.0 + 0.1 * anomaly.rank as f64);
        match seeds.last_mut() {
            Some(seed) if seed.line == anomaly.line => seed.score = seed.score.max(score),
            _ => seeds.push(Seed::new_distinct(anomaly.line, score, [0.1; 2])),
        }
    }
    seeds
}

/// Returns a line for each variant group, so that spare capacity shows every combination of classes.
fn find_variant_seeds(model: &LogModel<'_>) -> Vec<Seed> {
    let anomaly_lines = model.anomalies.iter().map(|anomaly| anomaly.line);
    let mut seen_groups: HashSet<_> = anomaly_lines.map(|line| model.get_group_id(line)).collect();
    (0..model.lines.len())
        .filter(|&line| model.is_variant(line) && seen_groups.insert(model.get_group_id(line)))
        .map(|line| Seed::new_distinct(line, 0.01, [0.1; 2]))
        .collect()
}

/// Returns the lines that are not routine and interrupt routine ones.
fn find_rare_line_seeds(model: &LogModel<'_>) -> Vec<Seed> {
    let line_count = model.lines.len();
    let mut similar_counts = HashMap::<_, usize>::default();
    let mut seeds = Vec::new();
    for line in (0..line_count).filter(|&line| !model.get_template(line).is_routine) {
        let before = measure_routine_share(model, (0..line).rev());
        let after = measure_routine_share(model, line + 1..line_count);
        if before.max(after) < 0.6 || !model.lines.get_message(line).contains(char::is_alphabetic) {
            continue;
        }
        let template = model.get_template(line);
        let word = template.rare_word.unwrap_or(template.first_word);
        let similar_count = similar_counts
            .entry((template.word_count, word))
            .or_default();
        if *similar_count < MAX_SEEDS_PER_RARE_WORD {
            let isolation = (before + after) / 2.0;
            let score = 0.95 * isolation / (1.0 + 0.3 * *similar_count as f64);
            seeds.push(Seed {
                is_distinct: *similar_count == 0 && template.rare_word.is_some(),
                ..Seed::new(line, score, [0.5, 0.7])
            });
        }
        *similar_count += 1;
    }
    seeds
}

/// Returns the share of routine lines among the nearest of `neighbours` that have words.
fn measure_routine_share(model: &LogModel<'_>, neighbours: impl Iterator<Item = usize>) -> f64 {
    let window = neighbours
        .take(3 * ISOLATION_WINDOW_LINES)
        .map(|line| model.get_template(line))
        .filter(|template| template.word_count > 0)
        .take(ISOLATION_WINDOW_LINES);
    window.filter(|template| template.is_routine).count() as f64 / ISOLATION_WINDOW_LINES as f64
}

/// Yields the first line of each minority whose majority is a large part of the log.
fn find_minority_seeds(model: &LogModel<'_>) -> impl Iterator<Item = Seed> {
    model.templates.iter().filter_map(|template| {
        let majority_share = f64::from(template.majority_line_count) / model.lines.len() as f64;
        let line = template.first_line as usize;
        (majority_share >= 0.25).then(|| Seed::new_distinct(line, 0.9 * majority_share, [0.2; 2]))
    })
}

/// Returns the totals of all stages. A stage that counted nothing scores lowest.
fn find_total_seeds(model: &LogModel<'_>) -> Vec<Seed> {
    // Failures have seeds of their own.
    let totals =
        (model.total_lines.iter()).filter(|&&line| model.get_severity(line) < Severity::Failure);
    let base_score = 0.98 / (1.0 + totals.clone().count() as f64 / 60.0);
    let mut seeds = Vec::new();
    for &line in totals {
        let message = model.lines.get_message(line);
        let has_count = message.split([' ', ',', ';']).any(is_positive_count);
        let score = base_score * if has_count { 1.0 } else { 0.3 };
        seeds.push(Seed::new_distinct(line, score, [0.3; 2]));
    }
    seeds
}

fn is_positive_count(word: &str) -> bool {
    word.trim_matches(['(', ')']).parse::<u64>().unwrap_or(0) > 0
}
