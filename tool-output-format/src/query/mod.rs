//! Evaluates a call of `read_result` on a stored result.
//!
//! | Stage | Files |
//! |---|---|
//! | Parse the call, which is untrusted input | `arguments`, `condition`, `path`, `syntax` |
//! | Resolve `path` | `evaluate`, `embedded_json`, `data_node` |
//! | Find the rows, and bind field names to them | `row_catalog`, `column` |
//! | Filter and sort the rows | `row_set`, `predicate`, `search`, `sort`, `quantity`, `time` |
//! | Project the rows | `projection`, `output` |
//! | Render one page, without omissions | `page`, `message` |

mod arguments;
mod column;
mod condition;
mod data_node;
mod embedded_json;
mod evaluate;
mod message;
mod output;
mod page;
mod path;
mod predicate;
mod projection;
mod quantity;
mod row_catalog;
mod row_set;
mod search;
mod sort;
mod syntax;
mod time;

pub(crate) use arguments::{QueryArguments, build_tool_definition};

use crate::Error;
use crate::capture::Captured;
use crate::document::RenderOptions;
use crate::truncate::BudgetChecker;

/// Evaluates `arguments` on `stored`, and renders one page of the result.
pub(crate) fn run_query(
    stored: &Captured,
    arguments: &QueryArguments,
    checker: &BudgetChecker<'_>,
    options: RenderOptions<'_>,
) -> Result<String, Error> {
    let labels = options.style.labels;
    let parsed = embedded_json::parse_queried_strings(stored, arguments, labels);
    let view = parsed.as_ref().unwrap_or(stored).view();
    let keys = data_node::KeySet::new(view.root(), labels);
    let targets = path::resolve_path(arguments.path.as_deref().unwrap_or_default(), &keys)?;
    let result = evaluate::evaluate_query(&targets, &keys, arguments)?;
    let output = result.output.as_ref().map(output::OutputBuilder::view);
    let root = output.as_ref().map_or(targets[0].node, |view| view.root());
    page::render_page(root, &result, arguments, checker, options)
}
