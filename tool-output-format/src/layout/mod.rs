//! Chooses a form for each list and object of a value, and writes it to a [`Sink`].
//!
//! Each list or object is planned completely before any of it is written. A module imports only
//! from its own row of this table and the rows below, without cycles:
//!
//! | Task | Modules |
//! |---|---|
//! | Write plans | `document_writer`, `value_writer`, `bullet_writer`, `sink` |
//! | Plan a list or an object | `list_plan`, `table_plan`, `object_plan` |
//! | Propose rewrites | `rules/`, `duplicates` |
//! | Flatten rows into columns | `flatten`, `grid` |
//! | Compare forms | `cost` for tokens, `limits` for readability |
//! | Shared types | `inline`, `projection`, `context`, `settings` |
//! | Analyze data | `column_matcher`, `shape`, `header`, `pairs`, `names` |
//!
//! To add a table form, add a function to `rules/`, apply it in a method of `TablePlan`, and put
//! its wording in `notation`. Then describe it in `docs/output-format.md` and parse it in the test
//! reader.

mod bullet_writer;
mod context;
mod cost;
mod document_writer;
mod duplicates;
mod flatten;
mod grid;
mod inline;
mod limits;
mod list_plan;
mod object_plan;
mod projection;
mod rules;
mod settings;
mod sink;
mod table_plan;
mod value_writer;

pub use settings::Layout;

pub(crate) use document_writer::DocumentWriter;
pub(crate) use inline::{CellValue, Inline, LabelStep, PatternSegment, format_truncated_text};
pub(crate) use settings::{LayoutSettings, Preset};
pub(crate) use sink::{LineKind, Sink, TableView};

#[cfg(test)]
mod tests {
    use crate::capture::{CaptureOptions, Captured, JsonText};
    use crate::value::Node;

    /// Parses `json` and calls `test` with its root node.
    pub fn with_root<T>(json: &str, test: impl FnOnce(Node<'_>) -> T) -> T {
        let captured = Captured::from_value(&JsonText(json), CaptureOptions::EXACT).unwrap();
        test(captured.view().root())
    }
}
