//! The output of formatting, with what truncation omitted from it.

use std::fmt;

/// A formatted text, and how much of the result it shows.
///
/// ```
/// use tool_output_format::ToolOutputFormat;
///
/// let page = ToolOutputFormat::new().max_rows(2).try_format(&["a", "b", "c"])?;
/// assert_eq!(page.text(), "- a\n- b\n\nShowing 2 of 3 rows (1 left out).");
/// assert!(page.is_truncated());
/// assert_eq!((page.rows_shown(), page.rows_total()), (2, 3));
/// assert_eq!(page.next_offset(), Some(2));
/// # Ok::<(), tool_output_format::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Formatted {
    text: String,
    is_truncated: bool,
    progress: PageProgress,
    result_id: Option<String>,
}

/// How far a page advances through the rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct PageProgress {
    shown_count: usize,
    row_count: usize,
    next_offset: Option<usize>,
}

impl PageProgress {
    pub fn new(offset: Option<usize>, shown_count: usize, row_count: usize) -> Self {
        let next_offset = offset.unwrap_or(0).saturating_add(shown_count);
        // A page without any row would be its own next page.
        let is_stalled = offset.is_some() && shown_count == 0;
        Self {
            shown_count,
            row_count,
            next_offset: (next_offset < row_count && !is_stalled).then_some(next_offset),
        }
    }
}

impl Formatted {
    #[inline]
    pub(crate) fn untruncated(text: String, row_count: usize) -> Self {
        Self::new(
            text,
            false,
            PageProgress::new(None, row_count, row_count),
            None,
        )
    }

    #[inline]
    pub(super) fn new(
        text: String,
        is_truncated: bool,
        progress: PageProgress,
        result_id: Option<&str>,
    ) -> Self {
        Self {
            text,
            is_truncated,
            progress,
            result_id: result_id.map(str::to_owned),
        }
    }

    /// For a message, whose lines are not rows of a result.
    pub(crate) fn without_rows(self) -> Self {
        let progress = PageProgress::default();
        Self { progress, ..self }
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text, without a copy.
    pub fn into_text(self) -> String {
        self.text
    }

    /// Whether a budget omitted anything. Rows that `offset` skipped do not count.
    pub fn is_truncated(&self) -> bool {
        self.is_truncated
    }

    /// The number of consecutive rows or lines that are shown, without anomalous rows after them.
    pub fn rows_shown(&self) -> usize {
        self.progress.shown_count
    }

    /// The number of rows or lines that `offset` counts. It is the same under every budget.
    pub fn rows_total(&self) -> usize {
        self.progress.row_count
    }

    /// The id under which the untruncated result was saved for `read_result`, if it was.
    pub fn get_result_id(&self) -> Option<&str> {
        self.result_id.as_deref()
    }

    /// The `offset` of the next page.
    ///
    /// It is `None` after the last page, and after a page whose budget was too small for any row.
    pub fn next_offset(&self) -> Option<usize> {
        self.progress.next_offset
    }
}

impl fmt::Display for Formatted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<Formatted> for String {
    fn from(formatted: Formatted) -> Self {
        formatted.text
    }
}
