//! The formatting methods of [`ToolOutputFormat`].
//!
//! Each goes through `run_pipeline`, so that a call inside a tool also removes the secrets of the
//! enclosing adapter.

use std::fmt::Display;

use serde::Serialize;

use crate::call_scope::{self, TextKind};
use crate::capture::RedactionPolicy;
use crate::layout::Preset;
use crate::pipeline::Pipeline;
use crate::{Error, Formatted, Layout, Registry, ToolOutputFormat};

/// Calls the attribute's `with` function. It runs only if no formatter is registered.
pub(crate) type WithFormatter<'a> = Option<&'a dyn Fn() -> String>;

/// Formats any value as markdown, with the default options.
///
/// ```
/// #[derive(serde::Serialize)]
/// struct Ticket { id: &'static str, subject: &'static str }
///
/// let tickets = [
///     Ticket { id: "t_7", subject: "Printer offline" },
///     Ticket { id: "t_9", subject: "Cannot log in" },
/// ];
/// assert_eq!(tool_output_format::format_tool_output(&tickets), "\
/// |id|subject|
/// |-|-|
/// |t_7|Printer offline|
/// |t_9|Cannot log in|");
/// ```
pub fn format_tool_output<T: Serialize + ?Sized>(value: &T) -> String {
    ToolOutputFormat::new().auto_format(value)
}

/// The methods that return `String` never panic on data: a value that cannot be formatted
/// gives an error text with the cause.
impl ToolOutputFormat {
    /// Chooses the layout from the shape of `value`.
    pub fn auto_format<T: Serialize + ?Sized>(&self, value: &T) -> String {
        self.format_with_preset(None, value)
    }

    /// Like [`auto_format`](Self::auto_format), but reports what was truncated.
    ///
    /// # Errors
    ///
    /// If the value fails to serialize or exceeds a limit, or if no name in `fields` matches.
    pub fn try_format<T: Serialize + ?Sized>(&self, value: &T) -> Result<Formatted, Error> {
        self.run_pipeline(None, |mut pipeline| {
            pipeline.counts_rows = true;
            pipeline.format_value(value)
        })
    }

    /// Uses the formatter or template that is registered for the tool, or else
    /// [`auto_format`](Self::auto_format).
    pub fn format_for_tool<T: Serialize + ?Sized>(&self, name: &str, value: &T) -> String {
        self.format_tool_result(name, value, None)
    }

    /// Like [`format_for_tool`](Self::format_for_tool), but reports what was truncated, and
    /// whether it failed.
    ///
    /// ```
    /// # use tool_output_format::{ErrorKind, Registry, ToolOutputFormat};
    /// let registry = Registry::new();
    /// registry.register_formatter("uptime", |days: &u32| format!("Up for {days} days."));
    /// let format = ToolOutputFormat::new().registry(registry);
    /// assert_eq!(format.try_format_for_tool("uptime", &3)?.text(), "Up for 3 days.");
    /// let error = format.try_format_for_tool("uptime", "three").unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Formatter);
    /// # Ok::<(), tool_output_format::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`try_format`](Self::try_format), and if the formatter or template fails.
    pub fn try_format_for_tool<T: Serialize + ?Sized>(
        &self,
        name: &str,
        value: &T,
    ) -> Result<Formatted, Error> {
        self.run_pipeline(None, |mut pipeline| {
            pipeline.counts_rows = true;
            self.try_format_tool_result(pipeline, name, value, None)
        })
    }

    /// Answers a call of the tool `read_result` from the [`result_store`](Self::result_store),
    /// within these budgets. [`ResultStore`](crate::ResultStore) has an example.
    ///
    /// # Errors
    ///
    /// If the arguments are invalid, the id is unknown, or no content fits the
    /// budget. Each message is written for the model that made the call.
    #[cfg(feature = "store")]
    pub fn read_result(&self, arguments: &serde_json::Value) -> Result<String, Error> {
        Pipeline::new(self, None).read_stored_result(arguments)
    }

    /// One section for each record, named by its first field.
    ///
    /// ```
    /// # use tool_output_format::{JsonText, ToolOutputFormat};
    /// let tickets = JsonText(r#"[{"subject": "Printer offline", "opened_by": "Ines"}]"#);
    /// assert_eq!(
    ///     ToolOutputFormat::new().item_label("Ticket").format_list(&tickets),
    ///     "**Ticket 1: Printer offline**\n- Opened By: Ines",
    /// );
    /// ```
    pub fn format_list<T: Serialize + ?Sized>(&self, value: &T) -> String {
        self.format_with_preset(Some(Preset::List), value)
    }

    /// Bullets with bold labels.
    ///
    /// ```
    /// # use tool_output_format::{JsonText, ToolOutputFormat};
    /// let disk = JsonText(r#"{"mount_point": "/data", "free_gb": 12}"#);
    /// assert_eq!(
    ///     ToolOutputFormat::new().format_dict(&disk),
    ///     "- **Mount Point**: /data\n- **Free Gb**: 12",
    /// );
    /// ```
    pub fn format_dict<T: Serialize + ?Sized>(&self, value: &T) -> String {
        self.format_with_preset(Some(Preset::Dict), value)
    }

    /// A spaced table with every value in its own row.
    ///
    /// ```
    /// # use tool_output_format::{JsonText, ToolOutputFormat};
    /// let tickets = JsonText(r#"[{"subject": "Printer offline", "priority": 0.92}]"#);
    /// assert_eq!(
    ///     ToolOutputFormat::new().format_table(&tickets),
    ///     "Subject | Priority\n--- | ---\nPrinter offline | 0.92",
    /// );
    /// ```
    pub fn format_table<T: Serialize + ?Sized>(&self, value: &T) -> String {
        self.format_with_preset(Some(Preset::Table), value)
    }

    /// The value as a fenced `json` block.
    pub fn format_json<T: Serialize + ?Sized>(&self, value: &T) -> String {
        self.run_pipeline(None, |mut pipeline| {
            pipeline.render.settings.layout = Layout::Json;
            finish_value(pipeline, pipeline.format_value(value), value, None)
        })
    }

    /// `**Error in lookup:** no such user`, or without a tool `**Error:** no such user`.
    pub fn format_error(&self, error: impl Display, tool: Option<&str>) -> String {
        self.run_pipeline(None, |pipeline| {
            finish_as(
                pipeline.format_error(&error.to_string(), tool),
                TextKind::Error,
            )
        })
    }

    /// `Success: saved`
    pub fn format_success(&self, message: impl Display) -> String {
        self.run_pipeline(None, |pipeline| {
            finish_as(
                pipeline.format_success(&message.to_string()),
                TextKind::Success,
            )
        })
    }

    /// [`try_format_for_tool`](Self::try_format_for_tool), or without a tool
    /// [`try_format`](Self::try_format). It does not count the rows.
    pub(crate) fn try_format_uncounted<T: Serialize + ?Sized>(
        &self,
        tool: Option<&str>,
        value: &T,
    ) -> Result<Formatted, Error> {
        self.run_pipeline(None, |pipeline| match tool {
            Some(tool) => self.try_format_tool_result(pipeline, tool, value, None),
            None => pipeline.format_value(value),
        })
    }

    /// The maximum bytes of a stored result, if there is a store.
    #[inline]
    pub(crate) fn get_store_capacity(&self) -> Option<usize> {
        #[cfg(feature = "store")]
        if let Some(store) = &self.store {
            return Some(store.get_capacity_bytes());
        }
        None
    }

    pub(crate) fn has_store(&self) -> bool {
        self.get_store_capacity().is_some()
    }

    /// The registry in which tools are looked up.
    #[inline]
    pub(crate) fn get_registry(&self) -> &Registry {
        self.registry
            .as_ref()
            .unwrap_or_else(|| Registry::get_global())
    }

    #[inline]
    fn format_tool_result<T: Serialize + ?Sized>(
        &self,
        name: &str,
        value: &T,
        with: WithFormatter<'_>,
    ) -> String {
        self.run_pipeline(None, |pipeline| {
            let outcome = self.try_format_tool_result(pipeline, name, value, with);
            finish_value(pipeline, outcome, value, Some(name))
        })
    }

    #[inline]
    fn try_format_tool_result<T: Serialize + ?Sized>(
        &self,
        pipeline: Pipeline<'_>,
        name: &str,
        value: &T,
        with: WithFormatter<'_>,
    ) -> Result<Formatted, Error> {
        let registered_output = self
            .get_registry()
            .run_formatter(name, value, pipeline.capture);
        match registered_output.or_else(|| with.map(|with| Ok(with()))) {
            Some(output) => Ok(pipeline.sanitize_and_fit_markdown(&output?)),
            None => pipeline.format_value(value),
        }
    }

    #[inline]
    fn format_with_preset<T: Serialize + ?Sized>(
        &self,
        preset: Option<Preset>,
        value: &T,
    ) -> String {
        self.run_pipeline(preset, |pipeline| {
            finish_value(pipeline, pipeline.format_value(value), value, None)
        })
    }

    #[inline]
    fn run_pipeline<R>(&self, preset: Option<Preset>, run: impl FnOnce(Pipeline<'_>) -> R) -> R {
        let redaction = self.merge_adapter_redaction();
        let mut pipeline = Pipeline::new(self, preset);
        pipeline.capture.redaction = redaction.as_ref().unwrap_or(&self.redaction);
        run(pipeline)
    }

    /// This policy merged with those of the enclosing adapters, or `None` if they have none.
    #[inline]
    fn merge_adapter_redaction(&self) -> Option<RedactionPolicy> {
        let call = call_scope::get_enclosing_call()?;
        let outer = Some(&call.format).filter(|outer| !outer.redaction.is_empty())?;
        let mut redaction = self.redaction.clone();
        redaction.merge(&outer.redaction);
        Some(redaction)
    }
}

#[cfg(feature = "macros")]
impl ToolOutputFormat {
    #[inline]
    pub(crate) fn format_annotated_result<T: Serialize + ?Sized>(
        &mut self,
        name: &str,
        value: &T,
        with: WithFormatter<'_>,
    ) -> String {
        let Some(call) = call_scope::get_enclosing_call() else {
            return self.format_tool_result(name, value, with);
        };
        self.inherit_from_adapter(&call.format);
        // `with` gets the whole value, so it would ignore the `fields` of `Adapter::tool`.
        let has_fields_override = call
            .format
            .assigned
            .contains(crate::mcp::OptionName::Fields);
        let with = with.filter(|_| !has_fields_override);
        let text = self.format_tool_result(name, value, with);
        crate::mcp::record_exclusions(&call.placeholders, self, None, &text);
        text
    }

    pub(crate) fn format_annotated_error(&mut self, name: &str, message: &str) -> String {
        if let Some(call) = call_scope::get_enclosing_call() {
            self.inherit_from_adapter(&call.format);
        }
        self.format_error(message, Some(name))
    }
}

/// The text of `outcome`, which is that of formatting `value`, or else an error text.
#[inline]
fn finish_value<T: ?Sized>(
    pipeline: Pipeline<'_>,
    outcome: Result<Formatted, Error>,
    value: &T,
    tool: Option<&str>,
) -> String {
    match outcome {
        Ok(formatted) if size_of_val(value) == 0 => finish_as(formatted, TextKind::Success),
        Ok(formatted) => formatted.into_text(),
        Err(error) => finish_as(
            pipeline.format_error(&error.to_string(), tool),
            TextKind::FormatFailure,
        ),
    }
}

/// Returns the text, and tells an enclosing adapter which `kind` it is.
fn finish_as(formatted: Formatted, kind: TextKind) -> String {
    call_scope::record_as(formatted.text(), kind);
    formatted.into_text()
}
