//! Detects the format of a text, and whether it needs a code fence.
//!
//! Both depend on the first lines. Only [`DetectedText::parse_log`] and
//! [`DetectedText::is_document`] sample the body too, so a text that fits its budget is never
//! indexed or ranked.

use std::cell::OnceCell;

use super::fence::OpenFence;
use super::formats::log::{LineVotes, Log, LogLines};
use super::formats::{diff, listing, table_header};
use super::line_index::take_prefix;
use super::line_syntax::{
    is_code, is_log_record, is_markup, is_tag, starts_with_any, strip_digits,
};
use crate::capture::JsonText;
use crate::notation;

const MAX_HEAD_LINE_COUNT: usize = 60;
/// The head is taken from this many lines.
const MAX_SCANNED_LINE_COUNT: usize = 600;
/// Searches within a line of the head stop after this many bytes.
const MAX_SCANNED_LINE_BYTES: usize = 400;

/// How a text is written into a markdown document.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TextForm {
    /// Prose or markdown, which is copied as it is.
    Markdown,
    /// In a code fence, with its language if that is certain.
    Fenced(&'static str),
}

/// A format that the first lines identify.
#[derive(Clone, Copy, PartialEq)]
enum TextFormat {
    Diff,
    DelimitedTable,
    AlignedTable,
    Listing,
    /// Prose, markup, code or a log. The body decides.
    Unstructured,
}

impl TextFormat {
    fn detect(head: &[&str]) -> Self {
        if diff::is_diff(head) {
            Self::Diff
        } else if table_header::is_delimited_table(head) {
            Self::DelimitedTable
        } else if table_header::is_aligned_table(head) {
            Self::AlignedTable
        } else if listing::is_listing(head) {
            Self::Listing
        } else {
            Self::Unstructured
        }
    }

    /// Whether a log may start like this format, as a compiler's messages start like search matches.
    fn may_be_log(self) -> bool {
        !matches!(self, Self::Diff | Self::DelimitedTable)
    }
}

/// A text and a sample of its lines. Each property is computed when it is first needed.
pub(crate) struct DetectedText<'a> {
    text: &'a str,
    /// The first lines that are neither blank nor in a fenced block.
    head: Vec<&'a str>,
    has_fence: bool,
    has_unclosed_fence: bool,
    body: OnceCell<Option<BodySample<'a>>>,
}

/// What the lines of a text with more than one line show.
struct BodySample<'a> {
    format: TextFormat,
    lines: LogLines<'a>,
    votes: LineVotes,
}

pub(crate) fn detect_format(text: &str) -> DetectedText<'_> {
    let mut head = Vec::new();
    let mut fence = None;
    let mut has_fence = false;
    let mut lines = text.lines();
    for line in lines.by_ref().take(MAX_SCANNED_LINE_COUNT) {
        let previous_fence = fence;
        fence = OpenFence::scan_line(fence, line);
        has_fence |= fence.is_some();
        if previous_fence.or(fence).is_none() && !line.trim().is_empty() {
            head.push(line);
        }
        if head.len() == MAX_HEAD_LINE_COUNT {
            break;
        }
    }
    DetectedText {
        text,
        head,
        has_fence,
        has_unclosed_fence: fence.is_some() && lines.next().is_none(),
        body: OnceCell::new(),
    }
}

impl<'a> DetectedText<'a> {
    pub fn choose_form(&self) -> TextForm {
        let trimmed = self.text.trim_start_matches('\u{feff}').trim();
        if trimmed.starts_with(['{', '[']) && JsonText(trimmed).validate().is_ok() {
            TextForm::Fenced("json")
        } else if diff::has_diff_header(&self.head) {
            TextForm::Fenced("diff")
        } else if self.has_preformatted_head() || self.is_unsafe_as_markdown(trimmed) {
            TextForm::Fenced("")
        } else {
            TextForm::Markdown
        }
    }

    /// Whether the text has several lines, and is a diff, a table, prose, markup or code.
    pub fn is_document(&self) -> bool {
        let body = self.body.get_or_init(|| self.sample_body()).as_ref();
        body.is_some_and(|body| !body.format.may_be_log() || body.votes.is_document())
    }

    /// Parses a log for excerpts of up to `max_excerpt_bytes`. Returns `None` for any other text.
    pub fn parse_log(mut self, max_excerpt_bytes: usize) -> Option<Log<'a>> {
        let body = self.body.take().unwrap_or_else(|| self.sample_body());
        let body = body.filter(|body| body.format.may_be_log())?;
        // In a table or a listing, a rare value is no reason to drop the first rows.
        let accepts_anomaly = body.format == TextFormat::Unstructured;
        Log::parse(body.lines, &body.votes, accepts_anomaly, max_excerpt_bytes)
    }

    fn sample_body(&self) -> Option<BodySample<'a>> {
        let lines = LogLines::new(self.text)?;
        Some(BodySample {
            format: TextFormat::detect(&self.head),
            votes: LineVotes::count(&lines),
            lines,
        })
    }

    /// Whether markdown would garble the first lines.
    fn has_preformatted_head(&self) -> bool {
        let head = &self.head;
        let preformatted_count = head.iter().filter(|line| is_preformatted(line)).count();
        let min_percent = if self.has_fence { 70 } else { 40 };
        let is_word = |line: &&str| line.is_ascii() && !line.contains([' ', '|']);
        let is_delimited = |delimiter| table_header::is_delimited(head, delimiter);
        (preformatted_count > 0 && 100 * preformatted_count >= min_percent * head.len())
            || (head.len() > 2 && head.iter().all(is_word))
            || [b',', b';', b':'].into_iter().any(is_delimited)
    }

    fn is_unsafe_as_markdown(&self, trimmed: &str) -> bool {
        // An unclosed fence would swallow whatever a client shows after it.
        self.has_unclosed_fence
            || starts_with_any(trimmed, &["#!", "Traceback ("])
            || (trimmed.len() > 2 && trimmed.bytes().all(|byte| byte.is_ascii_punctuation()))
            || has_control_characters(self.text)
            // In a fence that is not labelled as an excerpt, a gap marker is plain data.
            || notation::contains_gap_marker(self.text)
    }
}

fn has_control_characters(text: &str) -> bool {
    let bytes = text.as_bytes();
    let is_control = |byte: u8| byte.is_ascii_control() && !matches!(byte, b'\n' | b'\r' | b'\t');
    // Unlike `any`, `fold` is vectorized.
    (bytes.iter()).fold(false, |is_found, &byte| is_found | is_control(byte))
        || memchr::memchr_iter(b'\r', bytes).any(|index| bytes.get(index + 1) != Some(&b'\n'))
}

/// Whether `line` looks like code, a log record or aligned columns.
fn is_preformatted(line: &str) -> bool {
    let content = line.trim();
    let prefix = take_prefix(content, MAX_SCANNED_LINE_BYTES);
    if is_markup(content) || may_be_markup(content) {
        return false;
    }
    if is_tag(content) || is_log_record(content) {
        return true;
    }
    let is_sentence = content.ends_with(['.', '!', '?', '。']) && prefix.split(' ').count() > 3;
    let is_aligned =
        starts_with_any(line, &["  ", "\t"]) || prefix.contains("   ") || prefix.contains('\t');
    !is_sentence && (is_aligned || is_code(content) || may_be_code(content))
}

/// Whether `line` has a syntax of markdown that logs use too.
fn may_be_markup(line: &str) -> bool {
    starts_with_any(line, &["+ ", "> ", "**"])
        || strip_digits(line).is_some_and(|rest| rest.starts_with(". "))
        || (line.contains(" | ") && !line.ends_with([';', '{']) && !is_log_record(line))
}

/// Whether `line` has a syntax of code that logs use too.
fn may_be_code(line: &str) -> bool {
    #[rustfmt::skip]
    const PREFIXES: [&str; 15] = [
        "$ ", "SELECT ", "FROM ", "WHERE ", "INSERT ", "UPDATE ", "CREATE ", "ORDER BY ",
        "GROUP BY ", "RUN ", "COPY ", "export ", "package ", "--> ", "[{",
    ];
    let rest = line.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.-:!".contains(c));
    let is_call = rest.starts_with('(') && rest.ends_with(')') && !rest.starts_with("(s)");
    let is_section = line.starts_with('[') && line.ends_with(']') && !line.contains(' ');
    (rest.len() < line.len() && (is_call || rest.starts_with('=')))
        || is_section
        || line.starts_with("{\"")
        || starts_with_any(line, &PREFIXES)
}
