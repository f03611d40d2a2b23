//! Writes the top level of a document: its title, then a value, a text or a report.

use super::context::{FencedTexts, LayoutContext};
use super::inline::Inline::{self, Count, Literal};
use super::inline::format_truncated_text;
use super::limits::TOP_HEADING_LEVEL;
use super::settings::{Layout, LayoutSettings};
use super::sink::{LineKind, Sink};
use super::value_writer::{ValueWriter, is_row_collection};
use crate::notation;
use crate::text::TextForm;
use crate::value::{Kind, Node, NodeTag, ReportPart};

pub(crate) struct DocumentWriter<'p> {
    pub settings: LayoutSettings<'p>,
    pub sink: &'p mut dyn Sink,
}

impl DocumentWriter<'_> {
    pub fn write_value(&mut self, root: Node<'_>) {
        let has_rows = is_row_collection(root, &self.settings);
        let level = self.write_title(has_rows.then_some(root));
        if self.settings.layout == Layout::Json {
            self.sink.write_json(root);
        } else {
            self.write_body(root, self.settings, has_rows, level);
        }
    }

    /// Writes a plain-text result. A `mark` forces a fence, whose info string names it.
    pub fn write_text(&mut self, text: &str, form: TextForm, mark: NodeTag) {
        self.write_title(None);
        match form {
            _ if text.is_empty() => {}
            _ if mark != NodeTag::None => self.sink.write_fenced_text(text, "", mark),
            TextForm::Markdown => self.sink.write_prose(text),
            TextForm::Fenced(language) => self.sink.write_fenced_text(text, language, mark),
        }
    }

    /// Writes a captured `Report`, whose parts are the items of `root`.
    pub fn write_report(&mut self, root: Node<'_>) {
        let mut level = self.write_title(None);
        for node in root.items() {
            let text = match node.kind() {
                Kind::Text => node.text(),
                Kind::TruncatedText => &format_truncated_text(node),
                _ => "",
            };
            let mark = Some(node.tag()).filter(|&mark| mark == NodeTag::Terminal);
            let label = Inline::TextLabel(mark.unwrap_or_default());
            let parts = [label, Inline::Text(text)];
            let has_rows = is_row_collection(node, &self.settings);
            match node.report_part() {
                ReportPart::Heading(heading_level) => {
                    self.sink
                        .write_line(LineKind::Title(heading_level.into()), &parts);
                    level = usize::from(heading_level) + 1;
                }
                ReportPart::Line => self.sink.write_line(LineKind::Paragraph, &parts),
                ReportPart::Note => self
                    .sink
                    .write_line(LineKind::Paragraph, &[Inline::Emphasis(&parts)]),
                ReportPart::Rule => self.sink.write_horizontal_rule(),
                ReportPart::Value => self.write_body(node, self.settings, has_rows, level),
                ReportPart::Table => {
                    let settings = LayoutSettings {
                        layout: Layout::Table,
                        factor: false,
                        ..self.settings
                    };
                    self.write_body(node, settings, has_rows, level);
                }
            }
        }
    }

    /// Writes the title, if there is one, with the number of `results`. Returns the heading level
    /// of the sections that follow.
    fn write_title(&mut self, results: Option<Node<'_>>) -> usize {
        let Some(title) = self.settings.title.map(Inline::Text) else {
            return TOP_HEADING_LEVEL;
        };
        let line = LineKind::Title(TOP_HEADING_LEVEL);
        if let Some(count) = results.map(Node::total_child_count) {
            let unit = Literal(notation::get_result_unit(count));
            let parts = [title, Literal(" ("), Count(count), unit, Literal(")")];
            self.sink.write_line(line, &parts);
        } else {
            self.sink.write_line(line, &[title]);
        }
        TOP_HEADING_LEVEL + 1
    }

    fn write_body(
        &mut self,
        root: Node<'_>,
        settings: LayoutSettings<'_>,
        has_rows: bool,
        level: usize,
    ) {
        let fenced = &FencedTexts::build(root);
        let context = LayoutContext { settings, fenced };
        ValueWriter::new(context, self.sink, root).write_root(root, has_rows, level);
    }
}
