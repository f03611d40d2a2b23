//! Divides one budget among the text blocks of a result.
//!
//! Small blocks stay untruncated, and large ones get equal shares of the remainder. If a share
//! would be too small, blocks are omitted and a notice counts them. With a store, the blocks are
//! instead merged and truncated as one text, so that `read_result` can reach all of them.

use super::text_source::TextSource;
use super::tool_call::ToolCall;
use crate::pipeline::Pipeline;
use crate::truncate::{Budget, BudgetChecker, Precision};
use crate::{Error, TableStyle};

/// The separator that a client is assumed to put between blocks.
pub(super) const BLOCK_SEPARATOR: &str = "\n\n";
/// A block that is truncated to fewer bytes contains little more than its truncation notice.
const MIN_TRUNCATED_BLOCK_BYTES: usize = 80;

/// The text of each source, or `None` if it is omitted. Merged sources give a single text.
pub(super) type BlockTexts = Vec<Option<String>>;

impl ToolCall {
    /// Formats `sources` so that together they fit the budget.
    pub(super) fn fit_sources(&self, sources: &[TextSource<'_>]) -> Result<BlockTexts, Error> {
        let mut texts = Vec::new();
        for source in sources {
            texts.push(self.format_source(source)?.into_text());
        }
        if texts.len() < 2 || self.format.fits(&texts.join(BLOCK_SEPARATOR)) {
            return Ok(texts.into_iter().map(Some).collect());
        }
        let allocator = BudgetAllocator {
            call: self,
            sources,
            texts,
        };
        let allocated = allocator
            .fit_blocks(sources.len())
            .or_else(|| self.merge_sources(sources))
            .or_else(|| allocator.fit_largest_block_count());
        Ok(allocated.unwrap_or_else(|| vec![Some(self.fit_markdown("…").into_text())]))
    }

    /// Truncates all `sources` as one text. Returns `None` without a store.
    fn merge_sources(&self, sources: &[TextSource<'_>]) -> Option<BlockTexts> {
        if !self.format.has_store() {
            return None;
        }
        let unlimited = self.adjust_format(|format| {
            format.budget.limits.clear();
            // The merged text is truncated as markdown, which would escape HTML a second time.
            format.table_style = format
                .table_style
                .filter(|&style| style != TableStyle::Html);
        });
        let mut texts = Vec::new();
        for source in sources {
            if let TextSource::Resource { uri, .. } = source {
                let uri = self.format.redaction.sanitize_text(uri);
                texts.push(format!("Resource {uri}:"));
            }
            texts.push(unlimited.format_source(source).ok()?.into_text());
        }
        let format = self.format.clone_without_row_limits();
        let merged = Pipeline::new(&format, None).fit_markdown(&texts.join(BLOCK_SEPARATOR));
        Some(vec![Some(merged.into_text())])
    }
}

pub(super) fn join_blocks(texts: &[Option<String>]) -> String {
    Vec::from_iter(texts.iter().filter_map(Option::as_deref)).join(BLOCK_SEPARATOR)
}

struct BudgetAllocator<'a> {
    call: &'a ToolCall,
    sources: &'a [TextSource<'a>],
    /// Each source, formatted with the entire budget.
    texts: Vec<String>,
}

impl BudgetAllocator<'_> {
    fn fit_largest_block_count(&self) -> Option<BlockTexts> {
        let checker = BudgetChecker::new(&self.call.format.budget);
        let counts = 0..=self.texts.len() - 1;
        let estimate_bytes = |count| count * (MIN_TRUNCATED_BLOCK_BYTES + BLOCK_SEPARATOR.len());
        let found = checker.find_largest_fit(counts, Precision::Exact, estimate_bytes, |count| {
            // Shares expand to fill the budget, so only the minimal size can steer the search.
            checker.fits(&self.build_minimal_sample(count));
            self.fit_blocks(count)
        });
        found.map(|(_, texts)| texts)
    }

    /// Builds a text of about the smallest size that `count` blocks can be truncated to.
    fn build_minimal_sample(&self, count: usize) -> String {
        let mut sample = self.build_omission_notice(count);
        for index in self.select_indexes(count) {
            sample.push_str(BLOCK_SEPARATOR);
            sample.extend(self.texts[index].chars().take(MIN_TRUNCATED_BLOCK_BYTES));
        }
        sample
    }

    /// The indexes of the `count` blocks that the option `keep` selects, in ascending order.
    fn select_indexes(&self, count: usize) -> Vec<usize> {
        let keep = self.call.format.budget.keep;
        let ranges = keep.select_ranges(self.texts.len(), 0, count);
        ranges.into_iter().flatten().collect()
    }

    /// Fits `count` blocks, and a notice in place of the others. Returns `None` if they do not fit.
    fn fit_blocks(&self, count: usize) -> Option<BlockTexts> {
        let mut indexes = self.select_indexes(count);
        let mut output = vec![None; self.texts.len()];
        let mut remaining = self.call.format.budget.clone();
        if let Some(gap) = (0..output.len()).find(|&index| indexes.get(index) != Some(&index)) {
            let notice = self.build_omission_notice(count);
            remaining.subtract_block(&notice);
            output[gap] = Some(notice);
        }

        // The smallest blocks go first, so that their unused share passes to the larger ones.
        indexes.sort_by_key(|&index| self.texts[index].len());
        for (allocated_count, &index) in indexes.iter().enumerate() {
            let mut share = remaining.clone();
            for limit in &mut share.limits {
                limit.max /= indexes.len() - allocated_count;
            }
            let text = self.fit_block(index, share)?;
            remaining.subtract_block(&text);
            output[index] = Some(text);
        }

        // Tokens and custom measures are not additive.
        let fits = self.call.format.fits(&join_blocks(&output));
        fits.then_some(output)
    }

    /// Truncates the source rather than its formatted text, so that the notice's counts are right.
    fn fit_block(&self, index: usize, share: Budget) -> Option<String> {
        if BudgetChecker::new(&share).fits(&self.texts[index]) {
            return Some(self.texts[index].clone());
        }
        let call = self.call.adjust_format(|format| format.budget = share);
        let formatted = call.format_source(&self.sources[index]).ok()?;
        // A small share may not fit the result id.
        let result_id = formatted.get_result_id();
        let shows_id = result_id.is_some_and(|id| formatted.text().contains(id));
        let is_useful = formatted.text().len() >= MIN_TRUNCATED_BLOCK_BYTES;
        (is_useful && (shows_id || !call.format.has_store())).then(|| formatted.into_text())
    }

    fn build_omission_notice(&self, count: usize) -> String {
        let notice = format!("Showing {count} of {} text blocks.", self.texts.len());
        self.call.format.clone_table_style().auto_format(&notice)
    }
}

impl Budget {
    /// Subtracts the size of `text`, and of the separator after it, from each limit.
    pub(super) fn subtract_block(&mut self, text: &str) {
        let block = format!("{text}{BLOCK_SEPARATOR}");
        for limit in &mut self.limits {
            limit.max = limit.max.saturating_sub(limit.measure(&block));
        }
    }
}
