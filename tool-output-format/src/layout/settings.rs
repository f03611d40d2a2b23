//! The options that affect layout.

/// The overall form of the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// Tables, records or bullets, as the shape of each part suggests.
    #[default]
    Auto,
    /// A table wherever one is possible, however wide.
    Table,
    /// A section for each record, with nested lists as tables inside it.
    Records,
    /// The value as a fenced `json` block.
    Json,
}

/// The layout variant of `format_list`, `format_dict` or `format_table`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Preset {
    /// Each record starts with its first field in bold instead of a heading.
    List,
    /// Keys are bold, and a map is never a table.
    Dict,
    Table,
}

#[derive(Clone, Copy)]
pub(crate) struct LayoutSettings<'a> {
    pub title: Option<&'a str>,
    /// The word before the number in a record's heading.
    pub item_label: &'a str,
    pub layout: Layout,
    /// Enables the rules that write repeated data only once.
    pub factor: bool,
    pub preset: Option<Preset>,
    /// Allows a small object on the same line as its key, as `{a: 1}`.
    pub inlines_objects: bool,
}
