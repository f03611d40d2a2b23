//! The parts of a report. On the tape, a report is an object whose keys name them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReportPart {
    /// The level is 1 to 6.
    Heading(u8),
    Note,
    Line,
    Rule,
    Table,
    Value,
}

impl ReportPart {
    pub fn to_key(self) -> &'static str {
        match self {
            ReportPart::Heading(level) => {
                ["h1", "h2", "h3", "h4", "h5", "h6"][usize::from(level) - 1]
            }
            ReportPart::Note => "note",
            ReportPart::Line => "line",
            ReportPart::Rule => "rule",
            ReportPart::Table => "table",
            ReportPart::Value => "value",
        }
    }

    pub fn from_key(key: &str) -> Self {
        let mut parts = (1..=6).map(ReportPart::Heading).chain([
            ReportPart::Note,
            ReportPart::Line,
            ReportPart::Rule,
            ReportPart::Table,
        ]);
        parts
            .find(|part| part.to_key() == key)
            .unwrap_or(ReportPart::Value)
    }

    /// Returns true if the content is text by the author, which is never parsed as data.
    pub fn is_prose(self) -> bool {
        !matches!(self, ReportPart::Table | ReportPart::Value)
    }
}
