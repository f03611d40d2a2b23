//! Text that is not JSON: format detection, and one module for each format.

mod detect;
mod fence;
mod formats;
mod line_index;
mod line_syntax;

pub(crate) use detect::{DetectedText, TextForm, detect_format};
pub(crate) use fence::OpenFence;
pub(crate) use formats::json::find_json_blocks;
pub(crate) use formats::log::{Log, contains_failure_keyword, is_failure_line};
pub(crate) use formats::table::{HeaderPresence, PAGE_BREAK, find_tables};
pub use line_index::locate_slice;
pub(crate) use line_index::{
    LineIndex, ceil_grapheme_boundary, count_lines, count_pieces, find_line_end, find_line_start,
    floor_grapheme_boundary, iter_piece_ends, take_prefix,
};
