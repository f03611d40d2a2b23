//! Renders one page of a query's result, with the notice that gives the next call.

use super::arguments::QueryArguments;
use super::message::{MatchCounts, build_argument_error, format_count};
use super::output::QueryResult;
use crate::document::{DocumentPart, RenderOptions, render_document};
use crate::layout::Inline;
use crate::text::TextForm;
use crate::truncate::{BudgetChecker, Cursor, InvalidCursor, Page, Paginator, RowNoun};
use crate::value::{Kind, Node, NodeTag};
use crate::{Error, ErrorKind};

/// Renders the largest page of `root` that starts where `arguments` say.
pub(super) fn render_page(
    root: Node<'_>,
    result: &QueryResult,
    arguments: &QueryArguments,
    checker: &BudgetChecker<'_>,
    options: RenderOptions<'_>,
) -> Result<String, Error> {
    let mut paginator = Paginator::new(root);
    let mut renderer = PageRenderer {
        root_tag: root.tag(),
        row_count: paginator.row_count(),
        noun: paginator.get_noun(),
        match_summary: result.matches.as_ref().map(MatchCounts::format_summary),
        absent_fields: result.absent_fields.join(", "),
        arguments,
        options,
    };
    let cursor = Cursor {
        offset: arguments.offset,
        part: arguments.part,
    };
    let start = paginator
        .resolve_cursor(cursor)
        .map_err(|cause| renderer.build_cursor_error(cause))?;
    let mut text = paginator.find_largest_page(start, checker, &|page| renderer.render(page));
    // The rows take precedence over their header and the names of absent fields.
    if text.is_none() && (paginator.header.is_some() || !renderer.absent_fields.is_empty()) {
        paginator.header = None;
        renderer.absent_fields.clear();
        text = paginator.find_largest_page(start, checker, &|page| renderer.render(page));
    }
    text.ok_or_else(|| {
        let message = format!(
            "no content at offset {} fits the output limits {:?}",
            arguments.offset, checker.budget.limits
        );
        Error::new(ErrorKind::Limit, message)
    })
}

struct PageRenderer<'a> {
    root_tag: NodeTag,
    row_count: usize,
    noun: RowNoun,
    /// The sentence that says how much matched, if the call has a filter.
    match_summary: Option<String>,
    /// The paths of `fields` that match nothing, separated by commas.
    absent_fields: String,
    arguments: &'a QueryArguments,
    options: RenderOptions<'a>,
}

impl PageRenderer<'_> {
    fn render(&self, page: Page<'_>) -> String {
        let root = page.root;
        let mut parts = vec![match root.kind() {
            Kind::List if root.is_blank() && self.match_summary.is_some() => {
                DocumentPart::Paragraph(&[])
            }
            // A page of a text has no gap markers, so it is not labelled as an excerpt.
            Kind::Text => DocumentPart::Text {
                text: root.text(),
                form: TextForm::Fenced(""),
                tag: self.root_tag,
            },
            _ => DocumentPart::Value(root),
        }];
        let absent_fields = [
            Inline::Literal("No field matches "),
            Inline::Text(&self.absent_fields),
            Inline::Literal("."),
        ];
        if !self.absent_fields.is_empty() {
            parts.push(DocumentPart::Paragraph(&absent_fields));
        }
        let notice = self.format_notice(&page);
        let notice_parts = [Inline::Markdown(&notice)];
        if !notice.is_empty() {
            parts.push(DocumentPart::Paragraph(&notice_parts));
        }
        render_document(self.options, &parts)
    }

    fn format_notice(&self, page: &Page<'_>) -> String {
        let mut sentences = Vec::from_iter(self.match_summary.clone());
        let is_only_page = page.is_first && page.next.is_none();
        // The lines that a search gives have numbers of their own.
        let has_own_numbers = self.noun != RowNoun::Row && self.match_summary.is_some();
        if !page.rows.is_empty() && !is_only_page && !has_own_numbers {
            let noun = self.noun.as_str();
            let range = match page.rows.len() {
                1 => format!("{noun} {}", page.rows.end),
                _ => format!("{noun}s {}-{}", page.rows.start + 1, page.rows.end),
            };
            let qualifier = if page.has_partial_row {
                ", in part"
            } else {
                ""
            };
            sentences.push(format!("Showing {range} of {}{qualifier}.", self.row_count));
        }
        if let Some(Cursor { offset, part }) = page.next {
            let next = QueryArguments {
                offset,
                part,
                ..self.arguments.clone()
            };
            sentences.push(format!("Next: {}", next.to_call()));
        } else if !is_only_page {
            sentences.push("This is the end.".to_owned());
        }
        sentences.join(" ")
    }

    fn build_cursor_error(&self, cause: InvalidCursor) -> Error {
        let QueryArguments { offset, part, .. } = self.arguments;
        let row_count = format_count(self.row_count, self.noun.as_str());
        build_argument_error(match cause {
            InvalidCursor::Offset => format!(
                "offset {offset} is past the end of {row_count}. Pass a smaller one, or none."
            ),
            InvalidCursor::Part => format!(
                "invalid part {part} for offset {offset}. Use the value from the previous response, or omit part."
            ),
        })
    }
}
