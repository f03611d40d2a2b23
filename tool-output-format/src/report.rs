//! A builder for custom output.

use std::fmt::{self, Display};

use serde::ser::{Serialize, Serializer};

use crate::Error;
use crate::capture::{CaptureOptions, Captured, serialize_report};
use crate::value::{NodeTag, ReportPart};

/// A document built from headings, text and values, with the same escaping and budgets as any other
/// value.
///
/// Return it from a `#[format_output]` function, pass it to any formatting method, or print it.
///
/// ```
/// use tool_output_format::Report;
///
/// let report = Report::new()
///     .heading(2, "Queue")
///     .note("Updated: just now")
///     .line("Oldest job: <init>")
///     .rule()
///     .table(&serde_json::json!([{"job": "backup", "tries": 2}]));
/// assert_eq!(report.to_string(), "\
/// ### Queue
///
/// *Updated: just now*
///
/// `Oldest job: <init>`
///
/// ---
///
/// |job|tries|
/// |-|-|
/// |backup|2|");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Report {
    parts: Vec<(ReportPart, PartContent)>,
    /// The first capture error. If it is set, the entire report is formatted as that error.
    error: Option<Error>,
}

/// `Text` for a heading, note, line or rule, and `Value` for a table or value.
#[derive(Clone, Debug)]
enum PartContent {
    Text(String),
    Value(Captured),
}

impl Report {
    /// Creates an empty report.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a heading. `level` is clamped to `1..=6`.
    ///
    /// ```
    /// # use tool_output_format::Report;
    /// assert_eq!(Report::new().heading(3, "Disks").to_string(), "### Disks");
    /// ```
    pub fn heading(self, level: usize, text: impl Display) -> Self {
        self.append_text(ReportPart::Heading(level.clamp(1, 6) as u8), text)
    }

    /// Appends a line in italics.
    ///
    /// ```
    /// # use tool_output_format::Report;
    /// assert_eq!(Report::new().note("As of noon").to_string(), "*As of noon*");
    /// ```
    pub fn note(self, text: impl Display) -> Self {
        self.append_text(ReportPart::Note, text)
    }

    /// Appends a line of plain text.
    ///
    /// ```
    /// # use tool_output_format::Report;
    /// assert_eq!(Report::new().line("# of jobs").to_string(), "`# of jobs`");
    /// ```
    pub fn line(self, text: impl Display) -> Self {
        self.append_text(ReportPart::Line, text)
    }

    /// Appends a horizontal rule.
    ///
    /// ```
    /// # use tool_output_format::Report;
    /// assert_eq!(Report::new().line("Above").rule().to_string(), "Above\n\n---");
    /// ```
    pub fn rule(self) -> Self {
        self.append_text(ReportPart::Rule, "---")
    }

    /// Appends `rows` as a table, without factoring out repeated values.
    ///
    /// ```
    /// # use tool_output_format::{JsonText, Report};
    /// let report = Report::new().table(&JsonText(r#"[{"job": "backup"}]"#));
    /// assert_eq!(report.to_string(), "|job|\n|-|\n|backup|");
    /// ```
    pub fn table<T: Serialize + ?Sized>(self, rows: &T) -> Self {
        self.append_value(ReportPart::Table, rows)
    }

    /// Appends `value` in the layout that suits its shape. If `value` is a `Report`, appends its
    /// parts.
    ///
    /// ```
    /// # use tool_output_format::Report;
    /// assert_eq!(Report::new().value(&["a", "b"]).to_string(), "- a\n- b");
    /// ```
    pub fn value<T: Serialize + ?Sized>(self, value: &T) -> Self {
        self.append_value(ReportPart::Value, value)
    }

    fn append_text(mut self, part: ReportPart, text: impl Display) -> Self {
        let text = text.to_string();
        if !text.is_empty() {
            self.parts.push((part, PartContent::Text(text)));
        }
        self
    }

    /// Captures `value` exactly, since the options are unknown until the report is formatted.
    fn append_value<T: Serialize + ?Sized>(mut self, part: ReportPart, value: &T) -> Self {
        let captured = match Captured::from_value(value, CaptureOptions::EXACT) {
            Ok(captured) => captured,
            Err(error) => {
                self.error.get_or_insert(error);
                return self;
            }
        };
        let view = captured.view();
        if view.root().tag() == NodeTag::Report {
            let children = view.root().children();
            return children.fold(self, |report, node| {
                report.append_value(node.report_part(), &node)
            });
        }
        // Cloning and recycling the buffers saves 22% of the instructions on five rows.
        self.parts
            .push((part, PartContent::Value(captured.clone())));
        captured.release_buffers();
        self
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(error) = &self.error {
            return Err(error.clone().into_serializer_error());
        }
        let parts = self.parts.iter().map(|(part, content)| (*part, content));
        serialize_report(serializer, self.parts.len(), parts)
    }
}

impl Serialize for PartContent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            PartContent::Text(text) => serializer.serialize_str(text),
            PartContent::Value(value) => value.view().root().serialize(serializer),
        }
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::format_tool_output(self))
    }
}
