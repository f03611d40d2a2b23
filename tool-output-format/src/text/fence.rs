//! Tracks the fenced code blocks of markdown, line by line.

/// The opening fence of the current code block.
#[derive(Clone, Copy)]
pub(crate) struct OpenFence {
    pub marker: char,
    pub len: usize,
    pub indent: usize,
}

impl OpenFence {
    /// Returns the fence that is open after `line`. `open` is the one that was open before it.
    pub fn scan_line(open: Option<Self>, line: &str) -> Option<Self> {
        // A fence may open on the line of its bullet.
        let content = line.trim_start_matches(|c| c == ' ' || (c == '-' && open.is_none()));
        let Some(marker @ ('`' | '~')) = content.chars().next() else {
            return open;
        };
        let info = content.trim_start_matches(marker);
        let fence = Self {
            marker,
            len: content.len() - info.len(),
            indent: line.len() - content.len(),
        };
        let Some(open) = open else {
            let is_code_span = marker == '`' && info.contains('`');
            return (fence.len >= 3 && !is_code_span).then_some(fence);
        };
        let is_closed = marker == open.marker && fence.len >= open.len && info.trim().is_empty();
        (!is_closed).then_some(open)
    }
}
