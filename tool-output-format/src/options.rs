//! The definition of every option.

use std::borrow::Cow;

use crate::capture::RedactionPolicy;
use crate::mcp::{OptionName, OptionSet, record_redaction};
use crate::paths::PathSet;
use crate::truncate::{Budget, LimitUnit};
use crate::{Keep, Labels, Layout, Registry, TableStyle};

/// Options for formatting, and the methods that use them.
///
/// Build one, and reuse it through `&self`. The macro, the registry and the MCP adapter all
/// take it.
///
/// ```
/// use serde_json::json;
/// use tool_output_format::ToolOutputFormat;
///
/// let tickets = json!([{"id": 7, "subject": "Printer offline", "state": "open"}]);
/// let format = ToolOutputFormat::new().title("Tickets").fields(["subject", "state"]);
/// assert_eq!(format.auto_format(&tickets), "\
/// ### Tickets (1 result)
///
/// |subject|state|
/// |-|-|
/// |Printer offline|open|");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ToolOutputFormat {
    pub(crate) title: Option<String>,
    pub(crate) fields: PathSet,
    pub(crate) redaction: RedactionPolicy,
    pub(crate) is_text_exact: bool,
    pub(crate) empty_message: Option<String>,
    pub(crate) item_label: Option<String>,
    pub(crate) layout: Layout,
    /// A preset has its own defaults for these two.
    pub(crate) table_style: Option<TableStyle>,
    pub(crate) labels: Option<Labels>,
    pub(crate) precision: Option<usize>,
    pub(crate) is_unfactored: bool,
    pub(crate) budget: Budget,
    pub(crate) registry: Option<Registry>,
    /// The options whose methods were called. In an adapter, only those that `Adapter::tool` set.
    pub(crate) assigned: OptionSet,
    #[cfg(feature = "store")]
    pub(crate) store: Option<crate::ResultStore>,
}

fn filter_blank(text: impl Into<String>) -> Option<String> {
    Some(text.into()).filter(|text| !text.trim().is_empty())
}

impl ToolOutputFormat {
    /// The defaults: everything is shown, in the fewest tokens.
    ///
    /// ```
    /// # use tool_output_format::ToolOutputFormat;
    /// assert_eq!(ToolOutputFormat::new().auto_format(&[1, 2]), "- 1\n- 2");
    /// ```
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// A heading: `## Title`, or over a list `## Title (2 results)`.
    ///
    /// ```
    /// # use tool_output_format::ToolOutputFormat;
    /// let format = ToolOutputFormat::new().title("Tags");
    /// assert_eq!(format.auto_format(&["a", "b"]), "## Tags (2 results)\n\n- a\n- b");
    /// ```
    pub fn title(mut self, text: impl Into<String>) -> Self {
        self.assigned.insert(OptionName::Title);
        self.title = filter_blank(text);
        self
    }

    /// The only fields to show, in this order.
    ///
    /// A path starts at the top, and reaches into objects and through lists
    /// (`items.user.login`). In a name, `*` matches any characters. The output names a path that
    /// matches nothing. If none matches, the error lists the fields that exist.
    ///
    /// ```
    /// # use tool_output_format::{JsonText, ToolOutputFormat};
    /// let issue = JsonText(r#"{"id": 7, "user": {"id": 2, "login": "ab"}, "state": "open"}"#);
    /// let format = ToolOutputFormat::new().fields(["state", "user.login"]);
    /// assert_eq!(format.auto_format(&issue), "- state: open\n- user.login: ab");
    /// ```
    pub fn fields(mut self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.assigned.insert(OptionName::Fields);
        self.fields = PathSet::parse_anchored(paths);
        self.budget.has_selected_fields = !self.fields.is_empty();
        self
    }

    /// Fields that are never shown. Each call adds to them.
    ///
    /// A path matches at any depth, unless it starts with `$.`, and in any spelling: `api_key`
    /// hides `apiKey` and `API-KEY` too. It also hides a value that has the name in a
    /// `{name, value}` pair, a table, or a text format such as YAML, `.env` or a URL. No notice,
    /// template or registered closure sees what it hides.
    ///
    /// ```
    /// # use tool_output_format::{JsonText, ToolOutputFormat};
    /// let server = JsonText(r#"{"db": {"host": "db1", "adminPassword": "hunter2"}}"#);
    /// let format = ToolOutputFormat::new().exclude(["*password"]);
    /// assert_eq!(format.auto_format(&server), "- db.host: db1");
    /// ```
    pub fn exclude(mut self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.redaction.add_paths(PathSet::parse_unanchored(paths));
        self
    }

    /// Removes secrets from inside strings. Each call adds a function.
    ///
    /// `redact` gets every string, number, key and error message before anything else sees it, and
    /// returns it or a replacement. It may get a text again in another form: without its terminal
    /// codes, or as the strings of the JSON in it.
    ///
    /// ```
    /// # use tool_output_format::ToolOutputFormat;
    /// let format = ToolOutputFormat::new().redact(|text| text.replace("hunter2", "REDACTED").into());
    /// assert_eq!(format.auto_format(&["login ab:hunter2"]), "- login ab:REDACTED");
    /// ```
    pub fn redact(mut self, redact: impl Fn(&str) -> Cow<'_, str> + Send + Sync + 'static) -> Self {
        self.redaction.add_redactor(move |text| {
            let redacted = redact(text);
            record_redaction(text, &redacted);
            redacted
        });
        self
    }

    /// With `true`, no string is read as JSON or cleaned of terminal codes. It is for tools that
    /// return files. [`exclude`](Self::exclude) and [`redact`](Self::redact) still apply.
    ///
    /// ```
    /// # use tool_output_format::ToolOutputFormat;
    /// let format = ToolOutputFormat::new().exact_text(true);
    /// assert!(format.auto_format("\u{1b}[31mfailed").contains("[31mfailed"));
    /// ```
    pub fn exact_text(mut self, is_exact: bool) -> Self {
        self.assigned.insert(OptionName::ExactText);
        self.is_text_exact = is_exact;
        self
    }

    /// The markdown for an empty result. The default is `No results returned.`
    ///
    /// If it is set, it also opens a record whose only data is an empty list.
    ///
    /// ```
    /// # use tool_output_format::ToolOutputFormat;
    /// let format = ToolOutputFormat::new().empty_message("No ticket matched.");
    /// assert_eq!(format.auto_format(&None::<u32>), "No ticket matched.");
    /// ```
    pub fn empty_message(mut self, text: impl Into<String>) -> Self {
        self.assigned.insert(OptionName::EmptyMessage);
        self.empty_message = filter_blank(text);
        self
    }

    /// The word before a record's number. The default is `Item`.
    ///
    /// ```
    /// # use tool_output_format::{JsonText, ToolOutputFormat};
    /// let rows = JsonText(r#"[{"id": 1, "state": "open"}]"#);
    /// let format = ToolOutputFormat::new().item_label("Ticket");
    /// assert_eq!(format.format_list(&rows), "**Ticket 1: 1**\n- State: open");
    /// ```
    pub fn item_label(mut self, text: impl Into<String>) -> Self {
        self.assigned.insert(OptionName::ItemLabel);
        self.item_label = filter_blank(text);
        self
    }

    /// The overall layout. The default is [`Layout::Auto`].
    ///
    /// ```
    /// # use tool_output_format::{Layout, ToolOutputFormat};
    /// let format = ToolOutputFormat::new().layout(Layout::Json);
    /// assert!(format.auto_format(&[1, 2]).contains("json\n["));
    /// ```
    pub fn layout(mut self, layout: Layout) -> Self {
        self.assigned.insert(OptionName::Layout);
        self.layout = layout;
        self
    }

    /// How tables are written. The default is [`TableStyle::Compact`].
    ///
    /// ```
    /// # use tool_output_format::{JsonText, TableStyle, ToolOutputFormat};
    /// let rows = JsonText(r#"[{"id": 1, "state": "open"}]"#);
    /// let format = ToolOutputFormat::new().table_style(TableStyle::Spaced);
    /// assert_eq!(format.auto_format(&rows), "id | state\n--- | ---\n1 | open");
    /// ```
    pub fn table_style(mut self, style: TableStyle) -> Self {
        self.assigned.insert(OptionName::TableStyle);
        self.table_style = Some(style);
        self
    }

    /// How keys are written. The default is [`Labels::Keys`].
    ///
    /// ```
    /// # use tool_output_format::{JsonText, Labels, ToolOutputFormat};
    /// let format = ToolOutputFormat::new().labels(Labels::TitleCase);
    /// assert_eq!(format.auto_format(&JsonText(r#"{"free_space": 12}"#)), "- Free Space: 12");
    /// ```
    pub fn labels(mut self, labels: Labels) -> Self {
        self.assigned.insert(OptionName::Labels);
        self.labels = Some(labels);
        self
    }

    /// Rounds floats to at most this many decimals. By default they are exact.
    ///
    /// ```
    /// # use tool_output_format::ToolOutputFormat;
    /// let format = ToolOutputFormat::new().precision(2);
    /// assert_eq!(format.auto_format(&[0.4271, 0.5]), "- 0.43\n- 0.5");
    /// ```
    pub fn precision(mut self, decimals: usize) -> Self {
        self.assigned.insert(OptionName::Precision);
        self.precision = Some(decimals);
        self
    }

    /// Whether shared and derived values are written once, above their table. With `false`,
    /// every value is in its own row.
    ///
    /// ```
    /// # use tool_output_format::ToolOutputFormat;
    /// let row = |id| serde_json::json!({"id": id, "region": "europe-west"});
    /// let rows: Vec<_> = (0..20).map(row).collect();
    /// let count = |format: ToolOutputFormat| format.auto_format(&rows).matches("europe").count();
    /// assert_eq!(count(ToolOutputFormat::new()), 1);
    /// assert_eq!(count(ToolOutputFormat::new().factor(false)), 20);
    /// ```
    pub fn factor(mut self, factor: bool) -> Self {
        self.assigned.insert(OptionName::Factor);
        self.is_unfactored = !factor;
        self
    }

    /// Limits the whole text, including the notice, to this many Unicode scalar values.
    ///
    /// ```
    /// # use tool_output_format::ToolOutputFormat;
    /// let numbers: Vec<u32> = (0..1000).collect();
    /// let text = ToolOutputFormat::new().max_chars(200).auto_format(&numbers);
    /// assert!(text.chars().count() <= 200 && text.contains("of 1000 rows"));
    /// ```
    #[inline]
    pub fn max_chars(mut self, max: usize) -> Self {
        self.assigned.insert(OptionName::MaxChars);
        self.budget.set_limit(LimitUnit::Chars, max);
        self
    }

    /// Limits each outermost list to this many rows, and a text to this many lines.
    ///
    /// ```
    /// # use tool_output_format::ToolOutputFormat;
    /// let text = ToolOutputFormat::new().max_rows(2).auto_format(&["a", "b", "c"]);
    /// assert!(text.starts_with("- a\n- b\n\nShowing "));
    /// ```
    pub fn max_rows(mut self, max: usize) -> Self {
        self.assigned.insert(OptionName::MaxRows);
        self.budget.max_rows = Some(max);
        self
    }

    /// Limits the whole text to this many o200k tokens, counted exactly.
    ///
    /// ```
    /// # use tool_output_format::{ToolOutputFormat, count_tokens};
    /// let numbers: Vec<u32> = (0..1000).collect();
    /// let text = ToolOutputFormat::new().max_tokens(100).auto_format(&numbers);
    /// assert!(count_tokens(&text) <= 100);
    /// ```
    #[cfg(feature = "tokens")]
    pub fn max_tokens(mut self, max: usize) -> Self {
        self.assigned.insert(OptionName::MaxTokens);
        self.budget.set_limit(LimitUnit::Tokens, max);
        self
    }

    /// Cannot be called: it needs the feature `tokens`. Or count with [`max_by`](Self::max_by).
    #[cfg(not(feature = "tokens"))]
    pub fn max_tokens<N: missing::TokensFeature>(self, _max: N) -> Self {
        self
    }

    /// Limits the whole text by any measure that grows with it. Each call adds a limit.
    ///
    /// ```
    /// # use tool_output_format::ToolOutputFormat;
    /// let format = ToolOutputFormat::new()
    ///     .max_by(10_000, str::len)
    ///     .max_by(256, |text| text.lines().count());
    /// let numbers: Vec<u32> = (0..1000).collect();
    /// assert_eq!(format.auto_format(&numbers).lines().count(), 256);
    /// ```
    pub fn max_by(
        mut self,
        max: usize,
        measure: impl Fn(&str) -> usize + Send + Sync + 'static,
    ) -> Self {
        self.budget
            .set_limit(LimitUnit::Custom(std::sync::Arc::new(measure)), max);
        self
    }

    /// Which rows, lines or characters truncation keeps. The default is [`Keep::Auto`].
    ///
    /// ```
    /// # use tool_output_format::{Keep, ToolOutputFormat};
    /// let format = ToolOutputFormat::new().max_rows(1).keep(Keep::Tail);
    /// assert!(format.auto_format("first\nsecond\nlast").contains("last"));
    /// ```
    pub fn keep(mut self, keep: Keep) -> Self {
        self.assigned.insert(OptionName::Keep);
        self.budget.keep = keep;
        self
    }

    /// Fields to drop first, in this order, when the text exceeds a size limit.
    /// The paths match as those of [`exclude`](Self::exclude) do.
    ///
    /// ```
    /// # use tool_output_format::ToolOutputFormat;
    /// let page = serde_json::json!({"id": 7, "raw_html": "<p>".repeat(100)});
    /// let format = ToolOutputFormat::new().max_chars(100).low_priority(["*_html"]);
    /// assert_eq!(format.auto_format(&page), "- id: 7\n\nFields given up: *_html.");
    /// ```
    pub fn low_priority(mut self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.assigned.insert(OptionName::LowPriority);
        self.budget.low_priority = paths
            .into_iter()
            .map(|path| path.as_ref().to_owned())
            .collect();
        self
    }

    /// Skips this many rows, or lines of a text, from where [`keep`](Self::keep) starts.
    ///
    /// ```
    /// # use tool_output_format::ToolOutputFormat;
    /// let page = ToolOutputFormat::new().offset(1).max_rows(1).try_format(&["a", "b", "c"])?;
    /// assert!(page.text().starts_with("- b\n"));
    /// assert_eq!(page.next_offset(), Some(2));
    /// # Ok::<(), tool_output_format::Error>(())
    /// ```
    pub fn offset(mut self, row_count: usize) -> Self {
        self.assigned.insert(OptionName::Offset);
        self.budget.offset = Some(row_count);
        self
    }

    /// Advice, as markdown, that ends the notice of a truncated result.
    ///
    /// ```
    /// # use tool_output_format::ToolOutputFormat;
    /// let format = ToolOutputFormat::new().max_rows(1).truncation_hint("Narrow the query.");
    /// assert!(format.auto_format(&["a", "b"]).ends_with("Narrow the query."));
    /// ```
    pub fn truncation_hint(mut self, text: impl Into<String>) -> Self {
        self.assigned.insert(OptionName::TruncationHint);
        self.budget.hint = filter_blank(text);
        self
    }

    /// Looks tools up in this registry, instead of the process-wide one.
    ///
    /// ```
    /// # use tool_output_format::{Registry, ToolOutputFormat};
    /// let registry = Registry::new();
    /// registry.register_formatter("uptime", |days: &u32| format!("Up for {days} days."));
    /// let format = ToolOutputFormat::new().registry(registry);
    /// assert_eq!(format.format_for_tool("uptime", &3), "Up for 3 days.");
    /// ```
    pub fn registry(mut self, registry: Registry) -> Self {
        self.assigned.insert(OptionName::Registry);
        self.registry = Some(registry);
        self
    }

    /// Saves each truncated result, and ends its notice with the call of
    /// [`read_result`](Self::read_result) that gives the rest.
    ///
    /// ```
    /// # use tool_output_format::{ResultStore, ToolOutputFormat};
    /// let format = ToolOutputFormat::new().max_rows(1).result_store(ResultStore::new());
    /// let text = format.auto_format(&["a", "b"]);
    /// assert!(text.starts_with("- a\n\nShowing 1 of 2 rows (1 left out). For the rest: read_result {"));
    /// ```
    #[cfg(feature = "store")]
    pub fn result_store(mut self, store: crate::ResultStore) -> Self {
        self.store = Some(store);
        self
    }

    /// The default options, with this `exclude` and `redact`.
    pub(crate) fn clone_redaction(&self) -> Self {
        let mut format = Self::new();
        format.add_redaction(self);
        format
    }

    /// Adds the `exclude` and `redact` of `other`.
    pub(crate) fn add_redaction(&mut self, other: &Self) {
        self.redaction.merge(&other.redaction);
    }

    /// Adds the size limits, secrets and store of the adapter's options `outer`.
    /// What `Adapter::tool` set in them replaces these options.
    pub(crate) fn inherit_from_adapter(&mut self, outer: &Self) {
        self.apply_overrides(outer);
        self.budget.add_size_limits(&outer.budget);
        self.add_redaction(outer);
        // The adapter's `read_result` is the one that will be called.
        #[cfg(feature = "store")]
        if outer.store.is_some() {
            self.store.clone_from(&outer.store);
        }
    }
}

#[cfg(not(feature = "tokens"))]
mod missing {
    #[diagnostic::on_unimplemented(
        message = "`max_tokens` needs the `tokens` feature of tool-output-format",
        label = "no tokenizer to count with",
        note = "turn on the `tokens` feature, or count with your own tokenizer through `max_by`"
    )]
    pub trait TokensFeature {}
}
