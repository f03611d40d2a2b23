//! Compares the strings of one value, so that a failure in one precedes the routine lines of all.

use super::field_limits::LimitId;
use crate::schema::fields::{FieldId, FieldTree, MessageText};
use crate::text::{DetectedText, detect_format, is_failure_line};
use crate::truncate::checker::BudgetChecker;

const MAX_FINDING_COUNT: usize = 64;
/// A field is not read further once this many of its strings, and half of them, are documents.
const MAX_DOCUMENT_COUNT: usize = 3;
/// The bytes to show of a failure that is a single line.
const MAX_MESSAGE_BYTES: usize = 600;
/// Ranking a string here doubles its cost, so a longer one that dominates the value is not ranked.
const MAX_DOMINANT_BYTES: usize = 64 << 10;

/// Why a string takes precedence over others, in order of importance.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum FindingKind {
    Failure,
    /// A rare value, a rare line or a total.
    Anomaly,
    /// Output whose lines were not ranked. It only precedes routine lines.
    Unranked,
}

/// A string of which `bytes` are shown before any other string is lengthened.
pub(super) struct Finding<'a> {
    pub message: MessageText<'a>,
    pub kind: FindingKind,
    pub bytes: usize,
    /// An item shares the limit of its field. Any other finding has its own.
    pub limit_id: LimitId,
}

impl<'a> Finding<'a> {
    fn new(message: MessageText<'a>, kind: FindingKind, bytes: usize) -> Self {
        Self {
            message,
            kind,
            bytes: bytes.min(message.node.text_len()),
            limit_id: message.field,
        }
    }
}

/// The strings of one field that were read.
#[derive(Clone, Copy, Default)]
struct MessageCounts {
    total: usize,
    documents: usize,
    findings: usize,
}

impl MessageCounts {
    /// A document may quote an error without reporting one.
    fn has_documents(self) -> bool {
        2 * self.documents >= self.total
    }

    /// If many strings all report a failure, they grow together like any other field.
    fn has_uniform_findings(self) -> bool {
        self.findings > MAX_FINDING_COUNT / 4 && 2 * self.findings > self.total
    }

    fn is_conclusive(self) -> bool {
        (self.documents >= MAX_DOCUMENT_COUNT && self.has_documents())
            || self.has_uniform_findings()
    }
}

#[derive(Default)]
pub(super) struct Findings<'a> {
    /// The most important first.
    pub all: Vec<Finding<'a>>,
}

impl<'a> Findings<'a> {
    pub fn collect(fields: &FieldTree<'a>, checker: &BudgetChecker<'_>) -> Self {
        let has_competing_content = fields.messages.len() > 1 || fields.has_rows();
        if !has_competing_content
            || !fields
                .messages
                .iter()
                .any(|message| message.node.text().contains('\n'))
        {
            return Self::default();
        }
        let mut all = classify_messages(fields, checker);
        all.sort_by_key(|finding| finding.kind);
        all.truncate(MAX_FINDING_COUNT);
        for (index, finding) in all
            .iter_mut()
            .enumerate()
            .filter(|(_, finding)| !finding.message.is_item)
        {
            finding.limit_id = fields.all.len() + index;
        }
        Self { all }
    }

    /// Yields the failures and anomalies.
    pub fn iter_reports(&self) -> impl Iterator<Item = &Finding<'a>> {
        self.all
            .iter()
            .take_while(|finding| finding.kind != FindingKind::Unranked)
    }
}

fn classify_messages<'a>(fields: &FieldTree<'a>, checker: &BudgetChecker<'_>) -> Vec<Finding<'a>> {
    let byte_capacity = checker.estimate_byte_capacity();
    let total_bytes: usize = fields
        .messages
        .iter()
        .map(|message| message.node.text_len())
        .sum();
    let mut field_counts = vec![MessageCounts::default(); fields.all.len()];
    let mut findings = Vec::new();
    let mut short_messages = Vec::new();
    let mut has_long_output = false;
    for &message in &fields.messages {
        let counts = &mut field_counts[message.field];
        if counts.is_conclusive() {
            continue;
        }
        let text = message.node.text();
        let is_single = !is_repeated(fields, message.field);
        let detected = detect_format(text);
        let is_document = detected.is_document();
        counts.total += 1;
        counts.documents += usize::from(is_document);
        has_long_output |= !is_document && text.len() > byte_capacity && text.contains('\n');
        let classification = if is_document {
            None
        } else if is_single && text.len() > MAX_DOMINANT_BYTES && 4 * text.len() > 3 * total_bytes {
            Some((FindingKind::Unranked, byte_capacity / 2))
        } else if text.trim_end().contains('\n') {
            classify_output(detected, checker)
        } else {
            is_failure_line(text).then_some((FindingKind::Failure, MAX_MESSAGE_BYTES))
        };
        if let Some((kind, bytes)) = classification {
            counts.findings += 1;
            findings.push(Finding::new(message, kind, bytes));
        } else if is_single && 2 * text.len() <= byte_capacity && text.contains(' ') {
            short_messages.push(Finding::new(message, FindingKind::Unranked, text.len()));
        }
    }
    findings.retain(|finding| {
        let counts = field_counts[finding.message.field];
        !counts.has_documents() && !counts.has_uniform_findings()
    });
    // Stack traces alone, as in a test report, compete with no routine lines.
    let finding_bytes: usize = findings.iter().map(|finding| finding.bytes).sum();
    if 2 * finding_bytes > total_bytes
        && findings
            .iter()
            .all(|finding| is_repeated(fields, finding.message.field))
    {
        return Vec::new();
    }
    // A short message beside long output may report a failure without any failure keyword.
    if has_long_output {
        findings.append(&mut short_messages);
    }
    findings
}

fn is_repeated(fields: &FieldTree<'_>, id: FieldId) -> bool {
    fields.all[id].collection.is_some() || fields.all[id].is_repeated
}

/// Returns why `output` takes precedence and for how many bytes, or `None` if it is routine.
fn classify_output(
    output: DetectedText<'_>,
    checker: &BudgetChecker<'_>,
) -> Option<(FindingKind, usize)> {
    let log = output.parse_log(checker.max_excerpt_bytes())?;
    let kind = if log.has_failure() {
        FindingKind::Failure
    } else {
        FindingKind::Anomaly
    };
    Some((kind, log.measure_findings()?))
}
