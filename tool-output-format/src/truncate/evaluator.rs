//! Renders a candidate with its notice, and checks it against the budget.

use super::checker::BudgetChecker;
use super::formatted::{Formatted, PageProgress};
use super::notice::{TruncationNotice, Verbosity};
use crate::document::{DocumentPart, RenderOptions, render_document};
use crate::layout::Inline;
use crate::notation::ELLIPSIS;
use crate::value::Position;

/// Whether the untruncated result was saved for `read_result`.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "store"), allow(dead_code))]
pub(crate) enum Storage<'a> {
    /// No store is configured.
    Disabled,
    /// The result exceeds the capacity of the store.
    TooLarge,
    Saved(&'a dyn SavedResult),
}

pub(crate) trait SavedResult {
    fn get_id(&self) -> &str;

    /// Formats the `read_result` call that resumes at the row or line containing `first_omission`.
    fn format_call(&self, first_omission: Position) -> String;
}

#[derive(Clone, Copy)]
pub(crate) struct CandidateEvaluator<'a> {
    pub checker: &'a BudgetChecker<'a>,
    pub options: RenderOptions<'a>,
    pub storage: Storage<'a>,
}

impl CandidateEvaluator<'_> {
    /// Renders `parts` and `notice`. Returns `None` if the text exceeds the budget.
    ///
    /// `find_first_omission` runs only if the result was saved.
    pub(super) fn try_render(
        &self,
        parts: &[DocumentPart<'_>],
        notice: &TruncationNotice<'_>,
        verbosity: Verbosity,
        progress: PageProgress,
        find_first_omission: impl FnOnce() -> Position,
    ) -> Option<Formatted> {
        let options = match verbosity {
            Verbosity::Full => self.options,
            Verbosity::Minimal => self.options.without_opening(),
        };
        let (result_id, last_sentence) = match self.storage {
            Storage::Saved(saved) if notice.has_omissions() => {
                let call = saved.format_call(find_first_omission());
                (Some(saved.get_id()), format!("For the rest: {call}"))
            }
            Storage::TooLarge if notice.has_omissions() => {
                (None, "The rest is too large to store.".to_owned())
            }
            _ => (None, String::new()),
        };
        let sentences = notice.build_sentences(verbosity, &last_sentence);
        let text = render_document(
            options,
            &[parts, &[DocumentPart::Paragraph(&sentences)]].concat(),
        );
        // A minimal text has lost at least its title.
        let is_truncated = verbosity == Verbosity::Minimal || notice.has_omissions();
        self.checker
            .fits(&text)
            .then(|| Formatted::new(text, is_truncated, progress, result_id))
    }

    /// For a budget that no content fits: returns the first that fits of `parts` with `notice`, the
    /// `read_result` call, an ellipsis and an empty text.
    pub(super) fn render_fallback(
        &self,
        parts: &[DocumentPart<'_>],
        notice: &TruncationNotice<'_>,
        progress: PageProgress,
    ) -> Formatted {
        let rendered = Verbosity::try_each(|verbosity| {
            self.try_render(parts, notice, verbosity, progress, Position::default)
        });
        if let Some(formatted) = rendered.filter(|formatted| !formatted.text().is_empty()) {
            return formatted;
        }
        let saved = match self.storage {
            Storage::Saved(saved) => Some(saved),
            Storage::Disabled | Storage::TooLarge => None,
        };
        let call = saved.map(|saved| {
            let call = saved.format_call(Position::default());
            render_document(
                self.options.without_opening(),
                &[DocumentPart::Paragraph(&[Inline::Markdown(&call)])],
            )
        });
        let text = call
            .into_iter()
            .chain([ELLIPSIS.to_owned()])
            .find(|text| self.checker.fits(text));
        Formatted::new(
            text.unwrap_or_default(),
            true,
            progress,
            saved.map(SavedResult::get_id),
        )
    }
}
