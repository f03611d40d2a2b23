//! Tracks which options `Adapter::tool` set, so that they override those of `#[format_output]`.

use crate::ToolOutputFormat;
use crate::truncate::LimitUnit;

/// An option that replaces its previous value. `exclude`, `redact` and `max_by` accumulate instead.
#[derive(Clone, Copy)]
pub(crate) enum OptionName {
    Title,
    Fields,
    ExactText,
    EmptyMessage,
    ItemLabel,
    Layout,
    TableStyle,
    Labels,
    Precision,
    Factor,
    MaxChars,
    MaxRows,
    #[cfg(feature = "tokens")]
    MaxTokens,
    Keep,
    LowPriority,
    Offset,
    TruncationHint,
    Registry,
}

/// A bit set of [`OptionName`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct OptionSet(u32);

impl OptionSet {
    #[inline]
    pub fn insert(&mut self, option: OptionName) {
        self.0 |= 1 << option as u32;
    }

    pub fn contains(self, option: OptionName) -> bool {
        self.0 & (1 << option as u32) != 0
    }
}

impl ToolOutputFormat {
    /// Copies the options that were assigned in `source`.
    pub(crate) fn apply_overrides(&mut self, source: &Self) {
        if source.assigned == OptionSet::default() {
            return;
        }
        macro_rules! copy_assigned {
            ($($option:ident => $($($field:ident).+),+;)*) => {$(
                if source.assigned.contains(OptionName::$option) {
                    $(self.$($field).+.clone_from(&source.$($field).+);)+
                }
            )*};
        }
        copy_assigned! {
            Title => title;
            Fields => fields, budget.has_selected_fields;
            ExactText => is_text_exact;
            EmptyMessage => empty_message;
            ItemLabel => item_label;
            Layout => layout;
            TableStyle => table_style;
            Labels => labels;
            Precision => precision;
            Factor => is_unfactored;
            MaxRows => budget.max_rows;
            Keep => budget.keep;
            LowPriority => budget.low_priority;
            Offset => budget.offset;
            TruncationHint => budget.hint;
            Registry => registry;
        }
        for limit in &source.budget.limits {
            let option = match limit.unit {
                LimitUnit::Chars => OptionName::MaxChars,
                #[cfg(feature = "tokens")]
                LimitUnit::Tokens => OptionName::MaxTokens,
                LimitUnit::Custom(_) => continue,
            };
            if source.assigned.contains(option) {
                self.budget.set_limit(limit.unit.clone(), limit.max);
            }
        }
        self.assigned.0 |= source.assigned.0;
    }
}
