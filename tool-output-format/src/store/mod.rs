//! Keeps truncated results by id, for `read_result`.

mod cache;

pub use cache::ResultStore;

use std::cell::OnceCell;

use serde_json::Value;

use crate::capture::Captured;
use crate::document::RenderOptions;
use crate::query::{QueryArguments, run_query};
use crate::truncate::{Budget, BudgetChecker, Paginator, SavedResult};
use crate::value::{Node, Position};
use crate::{Error, ErrorKind};

/// A result that was just saved, while its first reply is being truncated.
pub(crate) struct StoredValue<'a> {
    id: String,
    root: Node<'a>,
    paginator: OnceCell<Paginator<'a>>,
}

impl<'a> StoredValue<'a> {
    /// Saves `result`, whose root is `root`. Returns `None` if it exceeds the capacity of `store`.
    pub fn save(
        store: &ResultStore,
        result: &Captured,
        root: Node<'a>,
        budget: &Budget,
    ) -> Option<Self> {
        Some(Self {
            id: store.save(result, budget)?,
            root,
            paginator: OnceCell::new(),
        })
    }
}

impl SavedResult for StoredValue<'_> {
    fn get_id(&self) -> &str {
        &self.id
    }

    fn format_call(&self, first_omission: Position) -> String {
        let paginator = self.paginator.get_or_init(|| Paginator::new(self.root));
        QueryArguments::format_first_call(&self.id, paginator.find_row(first_omission))
    }
}

/// Answers one call of `read_result`. If `budget` sets no limit, that of the storing call applies.
pub(crate) fn read_stored_result(
    store: Option<&ResultStore>,
    arguments: &Value,
    budget: &Budget,
    options: RenderOptions<'_>,
) -> Result<String, Error> {
    let arguments = QueryArguments::parse(arguments)?;
    let entry = store
        .and_then(|store| store.get(&arguments.id))
        .ok_or_else(|| {
            let message = "no result has this id. Either another server gave it, and only that \
            server's read_result can read it, or it has expired. To run the tool again also \
            repeats its side effects.";
            Error::new(ErrorKind::UnknownResult, message)
        })?;
    let budget = budget.with_default_limits(&entry.budget);
    let checker = BudgetChecker::new(&budget);
    run_query(&entry.result, &arguments, &checker, options)
}
