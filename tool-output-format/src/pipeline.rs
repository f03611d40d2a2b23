//! Connects the stages: capture, the store, truncation and rendering.
//!
//! A value is captured, and rendered as it is if it fits. Otherwise it is saved and truncated. A
//! message or a formatter's output skips capture, but has its secrets removed in the same way.

use serde::Serialize;

use crate::capture::{CaptureOptions, Captured, ItemCapacity, RowSkipping, StringMode};
use crate::document::RenderOptions;
use crate::layout::{Inline, LayoutSettings, Preset};
use crate::render::Style;
use crate::schema::shapes::wraps_empty_list;
use crate::text::{TextForm, count_pieces, detect_format};
use crate::truncate::{self, Budget, BudgetChecker, CandidateEvaluator, Storage, TextContext};
use crate::value::{Kind, Node, NodeTag};
use crate::{Error, Formatted, Labels, Layout, TableStyle, ToolOutputFormat};

const DEFAULT_EMPTY_MESSAGE: &str = "No results returned.";
/// For a record whose fields `exclude` all removed. The empty message would deny that it exists.
const ALL_EXCLUDED_MESSAGE: &str = "The result has only fields that are excluded.";

/// The options for formatting one result, after a preset or a caller has adjusted them.
#[derive(Clone, Copy)]
pub(crate) struct Pipeline<'a> {
    pub capture: CaptureOptions<'a>,
    pub render: RenderOptions<'a>,
    budget: &'a Budget,
    /// For the store and the empty message, which no caller adjusts.
    format: &'a ToolOutputFormat,
    /// The caller needs the row count even if nothing is truncated.
    pub counts_rows: bool,
}

impl<'a> Pipeline<'a> {
    #[inline]
    pub fn new(format: &'a ToolOutputFormat, preset: Option<Preset>) -> Self {
        let (layout, table_style, labels) = match preset {
            None => (format.layout, TableStyle::Compact, Labels::Keys),
            Some(Preset::List) => (Layout::Records, TableStyle::Spaced, Labels::TitleCase),
            Some(Preset::Dict) => (Layout::Auto, TableStyle::Spaced, Labels::TitleCase),
            Some(Preset::Table) => (Layout::Table, TableStyle::Spaced, Labels::TitleCase),
        };
        let settings = LayoutSettings {
            title: format.title.as_deref(),
            item_label: format.item_label.as_deref().unwrap_or("Item"),
            layout,
            factor: preset.is_none() && !format.is_unfactored,
            preset,
            inlines_objects: preset.is_none(),
        };
        let style = Style {
            table_style: format.table_style.unwrap_or(table_style),
            labels: format.labels.unwrap_or(labels),
        };
        Self {
            capture: CaptureOptions {
                fields: &format.fields,
                redaction: &format.redaction,
                precision: format.precision,
                string_mode: if format.is_text_exact {
                    StringMode::Exact
                } else {
                    StringMode::Default
                },
                row_skipping: None,
            },
            render: RenderOptions {
                settings,
                style,
                preface: &[],
            },
            budget: &format.budget,
            format,
            counts_rows: false,
        }
    }

    #[inline]
    pub fn format_value<T: Serialize + ?Sized>(&self, value: &T) -> Result<Formatted, Error> {
        let checker = BudgetChecker::new(self.budget);
        let captured = Captured::from_value(
            value,
            self.build_capture_options(self.build_row_skipping(&checker)),
        )?;
        // serde presents both `()` and `Value::Null` as a unit, so only the type tells them apart.
        let is_unit = || {
            std::any::type_name::<T>().trim_start_matches('&') == "()" || size_of_val(value) == 0
        };
        if captured.view().root().kind() == Kind::Null && !self.is_json() && is_unit() {
            return Ok(self.format_success(""));
        }
        self.format_with_preface(captured, &checker)
    }

    #[inline]
    fn build_capture_options<'o>(
        &'o self,
        row_skipping: Option<RowSkipping<'o>>,
    ) -> CaptureOptions<'o> {
        // A JSON block has no way to say what was done to a string.
        let string_mode = if self.is_json() {
            StringMode::Exact
        } else {
            self.capture.string_mode
        };
        CaptureOptions {
            string_mode,
            row_skipping,
            ..self.capture
        }
    }

    #[inline]
    fn build_row_skipping<'c>(&self, checker: &'c BudgetChecker<'_>) -> Option<RowSkipping<'c>> {
        let budget = self.budget;
        budget.can_truncate().then(|| RowSkipping {
            keep: budget.keep,
            is_ranked: budget.is_ranked(),
            offset: budget.offset(),
            max_rows: budget.max_rows.unwrap_or(usize::MAX),
            capacity: budget.limits_size().then_some(checker as &dyn ItemCapacity),
            store_capacity_bytes: self.format.get_store_capacity().unwrap_or(0),
        })
    }

    /// Opens the output with the author's empty message, or with the unmatched paths of `fields`.
    fn format_with_preface(
        &self,
        captured: Captured,
        checker: &BudgetChecker<'_>,
    ) -> Result<Formatted, Error> {
        if let Some(message) = &self.format.empty_message
            && !self.is_json()
            && wraps_empty_list(captured.view().root())
        {
            let preface = &[Inline::Markdown(message)];
            let render = RenderOptions {
                preface,
                ..self.render.without_opening()
            };
            return Pipeline { render, ..*self }.format_captured(captured, checker);
        }
        if captured.get_unmatched_fields().is_empty() {
            return self.format_captured(captured, checker);
        }
        let paths = captured.get_unmatched_fields().join(", ");
        let preface = &[
            Inline::Literal("No field matches "),
            Inline::Text(&paths),
            Inline::Literal("."),
        ];
        let render = RenderOptions {
            preface,
            ..self.render
        };
        Pipeline { render, ..*self }.format_captured(captured, checker)
    }

    /// JSON in strings becomes data unless the value fits without that. The rows are counted in that
    /// data either way, so that their count is the same under every budget.
    fn format_captured(
        &self,
        mut captured: Captured,
        checker: &BudgetChecker<'_>,
    ) -> Result<Formatted, Error> {
        let (mut untruncated, needs_json_parsing) = self.try_render_untruncated(&captured, checker);
        if needs_json_parsing {
            let string_mode = StringMode::ParseAllJson;
            captured = captured.recapture(CaptureOptions {
                string_mode,
                ..self.capture
            })?;
            untruncated =
                untruncated.or_else(|| self.try_render_data(captured.view().root(), checker));
        }
        let view = captured.view();
        let root = view.root();
        let formatted = match untruncated {
            _ if self.is_blank(root) && captured.has_exclusions() => {
                self.format_placeholder(ALL_EXCLUDED_MESSAGE)
            }
            _ if self.is_blank(root) => self.format_empty(),
            Some(text) if !self.counts_rows => record_output(Formatted::untruncated(text, 0)),
            _ if self.is_text(root) => self.format_text(
                root.text(),
                detect_format(root.text()).choose_form(),
                root.tag(),
            ),
            Some(text) => record_output(Formatted::untruncated(text, truncate::count_rows(root))),
            None => record_output(
                self.save_and_truncate(Some(&captured), checker, |evaluator| {
                    truncate::truncate_value(root, evaluator)
                }),
            ),
        };
        captured.release_buffers();
        Ok(formatted)
    }

    /// Returns the output if it fits with its strings unparsed, and whether any string must still be
    /// parsed as JSON. A top-level string is rendered here only if it contains JSON.
    fn try_render_untruncated(
        &self,
        captured: &Captured,
        checker: &BudgetChecker<'_>,
    ) -> (Option<String>, bool) {
        let view = captured.view();
        let root = view.root();
        let contains_json =
            || !self.build_capture_options(None).is_exact() && captured.may_contain_json();
        let is_text = self.is_text(root);
        let output = if !is_text {
            self.try_render_data(root, checker)
        } else if contains_json() {
            let context = TextContext::Result(detect_format(root.text()).choose_form());
            truncate::try_render_untruncated_text(
                root.text(),
                root.tag(),
                context,
                checker,
                self.render,
            )
        } else {
            return (None, false);
        };
        let needs_rows = output.is_none() || self.counts_rows;
        (output, needs_rows && (is_text || contains_json()))
    }

    fn try_render_data(&self, root: Node<'_>, checker: &BudgetChecker<'_>) -> Option<String> {
        let is_data = !self.is_blank(root) && !self.is_text(root);
        is_data.then(|| truncate::try_render_untruncated_value(root, checker, self.render))?
    }

    fn format_text(&self, text: &str, form: TextForm, tag: NodeTag) -> Formatted {
        if text.trim().is_empty() {
            return self.format_empty();
        }
        self.fit_text(text, tag, TextContext::Result(form))
    }

    fn fit_text(&self, text: &str, tag: NodeTag, context: TextContext<'_>) -> Formatted {
        let checker = &BudgetChecker::new(self.budget);
        if let Some(output) =
            truncate::try_render_untruncated_text(text, tag, context, checker, self.render)
        {
            return record_output(Formatted::untruncated(output, count_pieces(text)));
        }
        let is_storable = self
            .format
            .get_store_capacity()
            .is_some_and(|capacity| text.len() <= capacity);
        let captured = is_storable
            .then(|| Captured::from_value(text, CaptureOptions::EXACT).ok())
            .flatten();
        record_output(
            self.save_and_truncate(captured.as_ref(), checker, |evaluator| {
                truncate::truncate_text(text, tag, context, evaluator)
            }),
        )
    }

    /// Fits finished markdown, which has its own title, to the budget.
    pub fn fit_markdown(&self, markdown: &str) -> Formatted {
        let render = self.render.without_opening();
        Pipeline { render, ..*self }.format_text(markdown, TextForm::Markdown, NodeTag::None)
    }

    /// For the output of a formatter, which may contain secrets that it was never given.
    pub fn sanitize_and_fit_markdown(&self, markdown: &str) -> Formatted {
        self.fit_markdown(&self.capture.redaction.sanitize_text(markdown))
    }

    fn format_empty(&self) -> Formatted {
        self.format_placeholder(
            self.format
                .empty_message
                .as_deref()
                .unwrap_or(DEFAULT_EMPTY_MESSAGE),
        )
    }

    /// For `markdown` that replaces a result, and so has no rows.
    fn format_placeholder(&self, markdown: &str) -> Formatted {
        let budget = &self.budget.without_row_limits();
        Pipeline { budget, ..*self }
            .fit_markdown(markdown)
            .without_rows()
    }

    pub fn format_success(&self, message: &str) -> Formatted {
        let lead = if message.trim().is_empty() {
            "Success."
        } else {
            "Success:"
        };
        self.format_message(Inline::Literal(lead), message)
    }

    pub fn format_error(&self, message: &str, tool: Option<&str>) -> Formatted {
        let lead: &[_] = match tool {
            None | Some("") => &[Inline::Literal("Error:")],
            Some(tool) => &[
                Inline::Literal("Error in "),
                Inline::Text(tool),
                Inline::Literal(":"),
            ],
        };
        self.format_message(Inline::Strong(lead), message)
    }

    fn format_message(&self, lead: Inline<'_>, message: &str) -> Formatted {
        let (message, tag) = self
            .capture
            .redaction
            .sanitize_and_tag_text(message, self.capture.is_exact());
        let budget = &self.budget.without_row_limits();
        let render = self.render.without_opening();
        let pipeline = Pipeline {
            budget,
            render,
            ..*self
        };
        pipeline
            .fit_text(message.trim(), tag, TextContext::Message(&[lead]))
            .without_rows()
    }

    /// Saves `result` if there is a store, and then calls `truncate`. With a store, `result` is
    /// `None` only if it is known to be too large.
    #[cfg_attr(not(feature = "store"), allow(unused_variables))]
    fn save_and_truncate(
        &self,
        result: Option<&Captured>,
        checker: &BudgetChecker<'_>,
        truncate: impl FnOnce(CandidateEvaluator<'_>) -> Formatted,
    ) -> Formatted {
        let evaluator = CandidateEvaluator {
            checker,
            options: self.render,
            storage: Storage::Disabled,
        };
        #[cfg(feature = "store")]
        if let Some(store) = &self.format.store {
            let view = result.map(Captured::view);
            let saved = result.zip(view.as_ref()).and_then(|(result, view)| {
                crate::store::StoredValue::save(store, result, view.root(), self.budget)
            });
            let storage = saved
                .as_ref()
                .map_or(Storage::TooLarge, |saved| Storage::Saved(saved));
            return truncate(CandidateEvaluator {
                storage,
                ..evaluator
            });
        }
        truncate(evaluator)
    }

    /// Answers a call of `read_result`.
    #[cfg(feature = "store")]
    pub fn read_stored_result(&self, arguments: &serde_json::Value) -> Result<String, Error> {
        let store = self.format.store.as_ref();
        let text = crate::store::read_stored_result(
            store,
            arguments,
            self.budget,
            self.render.without_opening(),
        )?;
        Ok(record_output(Formatted::untruncated(text, 0)).into_text())
    }

    #[inline]
    fn is_json(&self) -> bool {
        self.render.settings.layout == Layout::Json
    }

    fn is_blank(&self, root: Node<'_>) -> bool {
        root.is_blank() && !self.is_json()
    }

    fn is_text(&self, root: Node<'_>) -> bool {
        root.kind() == Kind::Text && !self.is_json()
    }
}

/// Tells an enclosing adapter that `formatted` is final, so that it does not format it again.
#[inline]
fn record_output(formatted: Formatted) -> Formatted {
    #[cfg(feature = "rmcp")]
    crate::call_scope::record(formatted.text());
    formatted
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{JsonText, Keep};

    /// Values with a list of `len` items at each position that row skipping treats differently.
    fn build_values(len: usize) -> [Value; 7] {
        let build_row = |id: usize| json!({"id": id, "tags": vec![id; id % 3 * 20]});
        let rows: Value = (0..len).map(build_row).collect();
        let numbers: Value = (0..len).collect();
        let mut with_late_json = rows.clone();
        with_late_json[len - 1]["body"] =
            json!(format!("[\n{}\n]", build_row(2)) + &" ".repeat(128));
        let map: Value = (0..len)
            .map(|id| (format!("k{id}"), build_row(id)))
            .collect();
        [
            json!({"next": "c", "rows": rows, "ids": numbers}),
            json!([{"rows": rows}]),
            json!([numbers, numbers]),
            rows,
            numbers,
            with_late_json,
            map,
        ]
    }

    fn build_formats() -> Vec<ToolOutputFormat> {
        let mut formats = Vec::new();
        for keep in [Keep::Auto, Keep::Head, Keep::Tail, Keep::Ends] {
            let base = ToolOutputFormat::new().keep(keep);
            for format in [base.clone().offset(19), base.clone().offset(500), base] {
                let few_rows = format.clone().max_rows(3);
                formats.extend([
                    format.max_chars(130),
                    few_rows.clone().max_chars(600),
                    few_rows,
                ]);
            }
        }
        formats
    }

    /// Returns whether any row was skipped.
    fn assert_skipping_is_transparent(format: &ToolOutputFormat, value: &impl Serialize) -> bool {
        let pipeline = Pipeline::new(format, None);
        let checker = BudgetChecker::new(&format.budget);
        let [complete, skipped] = [None, pipeline.build_row_skipping(&checker)].map(|skipping| {
            Captured::from_value(value, pipeline.build_capture_options(skipping)).unwrap()
        });
        let has_gaps = skipped.view().may_have_gaps;
        let [expected, actual] = [complete, skipped].map(|captured| {
            pipeline
                .format_captured(captured, &BudgetChecker::new(&format.budget))
                .unwrap()
        });
        assert_eq!(actual, expected, "{:?}", format.budget);
        has_gaps
    }

    #[test]
    fn skipping_rows_changes_no_output() {
        let mut skipping_count = 0;
        for value in [17, 170].into_iter().flat_map(build_values) {
            // JSON text gives no lengths in advance.
            let text = JsonText(value.to_string());
            for format in build_formats() {
                skipping_count += usize::from(assert_skipping_is_transparent(&format, &value));
                skipping_count += usize::from(assert_skipping_is_transparent(&format, &text));
            }
        }
        assert!(skipping_count > 100, "{skipping_count}");
    }
}
