//! Chooses what to show of a value or a text that exceeds its budget.
//!
//! 1. `window` selects the rows that `offset`, `keep` and `max_rows` ask for.
//! 2. `ranked` or `positional` proposes plans. A plan is a row count and a length limit per field.
//! 3. `truncator` copies what a plan keeps, and `candidate` adds its `notice`.
//! 4. `evaluator` renders that copy from scratch, so tables and fences are always complete, and
//!    `checker` measures it against the `budget`.
//! 5. `search` finds the largest plan that fits.
//!
//! `text` takes the same steps with the lines of a text, and `pagination` with a stored result,
//! from which nothing may be omitted.

mod budget;
mod candidate;
mod checker;
mod evaluator;
mod excerpt;
mod formatted;
mod notice;
#[cfg(feature = "store")]
mod pagination;
mod positional;
mod ranked;
mod search;
mod shorten;
mod text;
mod truncator;
mod value;
mod window;

pub use formatted::Formatted;

pub(crate) use budget::{Budget, LimitUnit};
pub(crate) use checker::BudgetChecker;
pub(crate) use evaluator::{CandidateEvaluator, Storage};
pub(crate) use search::Precision;
pub(crate) use text::{TextContext, truncate_text, try_render_untruncated_text};
pub(crate) use value::{count_rows, truncate_value, try_render_untruncated_value};
#[cfg(feature = "store")]
pub(crate) use {
    evaluator::SavedResult,
    notice::RowNoun,
    pagination::{Cursor, InvalidCursor, Page, Paginator},
};
