//! The entry point of layout and render: turns the parts of a document into its text.

use crate::layout::{DocumentWriter, Inline, Layout, LayoutSettings, LineKind};
use crate::render::{Style, render_blocks};
use crate::text::TextForm;
use crate::value::{Node, NodeTag};

#[derive(Clone, Copy)]
pub(crate) struct RenderOptions<'a> {
    pub settings: LayoutSettings<'a>,
    pub style: Style,
    /// A paragraph before the title and the parts, or empty.
    pub preface: &'a [Inline<'a>],
}

impl RenderOptions<'_> {
    /// These options without the preface and the title.
    pub fn without_opening(mut self) -> Self {
        self.settings.title = None;
        self.preface = &[];
        self
    }
}

/// One part of a document. The title precedes the first part.
#[derive(Clone, Copy)]
pub(crate) enum DocumentPart<'a> {
    Value(Node<'a>),
    /// A whole result that is text. With a tag it is always fenced, and the fence names the tag.
    Text {
        text: &'a str,
        form: TextForm,
        tag: NodeTag,
    },
    /// The message of an error or a success, after a `lead` that says which.
    Message {
        lead: &'a [Inline<'a>],
        text: &'a str,
        tag: NodeTag,
    },
    /// Nothing is written for an empty paragraph.
    Paragraph(&'a [Inline<'a>]),
}

impl DocumentPart<'_> {
    #[inline]
    fn estimate_bytes(&self) -> usize {
        match *self {
            Self::Value(node) => {
                let key_bytes = node
                    .view
                    .keys
                    .count_name_bytes()
                    .min(16 * node.node_count());
                node.view.text_bytes + key_bytes + 2 * node.node_count()
            }
            Self::Text { text, .. } | Self::Message { text, .. } => text.len(),
            Self::Paragraph(parts) => 8 * parts.len(),
        }
    }

    fn write(self, writer: &mut DocumentWriter<'_>) {
        match self {
            Self::Value(root)
                if root.tag() == NodeTag::Report && writer.settings.layout != Layout::Json =>
            {
                writer.write_report(root)
            }
            Self::Value(root) => writer.write_value(root),
            Self::Text { text, form, tag } => writer.write_text(text, form, tag),
            Self::Message { lead, text, tag } => write_message(writer, lead, text, tag),
            Self::Paragraph([]) => {}
            Self::Paragraph(parts) => writer.sink.write_line(LineKind::Paragraph, parts),
        }
    }
}

#[inline]
pub(crate) fn render_document(options: RenderOptions<'_>, parts: &[DocumentPart<'_>]) -> String {
    let capacity = 64
        + parts
            .iter()
            .map(DocumentPart::estimate_bytes)
            .sum::<usize>();
    render_blocks(options.style, capacity, |sink| {
        let settings = options.settings;
        let mut writer = DocumentWriter { settings, sink };
        if !options.preface.is_empty() {
            writer.sink.write_line(LineKind::Paragraph, options.preface);
        }
        for part in parts {
            part.write(&mut writer);
            writer.settings.title = None;
        }
    })
}

fn write_message(writer: &mut DocumentWriter<'_>, lead: &[Inline<'_>], text: &str, tag: NodeTag) {
    if text.is_empty() {
        writer.sink.write_line(LineKind::Paragraph, lead);
    } else if tag == NodeTag::Excerpt || text.contains('\n') {
        writer.sink.write_line(LineKind::Paragraph, lead);
        writer.sink.write_fenced_text(text, "", tag);
    } else {
        let message = [
            Inline::Literal(" "),
            Inline::TextLabel(tag),
            Inline::Text(text),
        ];
        writer
            .sink
            .write_line(LineKind::Paragraph, &[lead, &message].concat());
    }
}
