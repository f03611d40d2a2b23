//! Unified diffs, alone or after a commit message.

use crate::text::line_syntax::starts_with_any;

/// Whether `head` starts a diff. A log may quote one, but starts with something else.
pub(in crate::text) fn is_diff(head: &[&str]) -> bool {
    const PREFIXES: [&str; 6] = ["diff ", "--- ", "@@ ", "commit ", "From ", "Index: "];
    (head.first()).is_some_and(|line| starts_with_any(line, &PREFIXES)) && has_diff_header(head)
}

/// Whether one of `lines` is the header of a file or a hunk.
pub(in crate::text) fn has_diff_header(lines: &[&str]) -> bool {
    lines.iter().any(|line| {
        line.starts_with("diff --git ") || (line.starts_with("@@ -") && line.contains(" @@"))
    })
}
