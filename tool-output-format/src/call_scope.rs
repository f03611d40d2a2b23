//! The link between an adapter and the formatting that a tool does during its call.
//!
//! An annotated tool returns a bare `String`, so the adapter can neither pass its options in nor
//! recognize the text as formatted. A thread-local does both. It holds a call's state only while
//! that call's code runs, so that calls can share a thread or move between threads.
//!
//! Adapters nest. An inner one opens its scope with the options of the outer ones added to its
//! own, so the innermost scope represents all of them.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::ToolOutputFormat;
use crate::mcp::ToolCall;

thread_local! {
    static CURRENT_SCOPE: RefCell<Option<ScopeState>> = const { RefCell::new(None) };
}

/// The kind of a text that the library formatted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TextKind {
    /// A rendering of a value.
    Value,
    /// A success message, which shows no value.
    Success,
    /// An error message that the tool or an adapter asked for.
    Error,
    /// An error message in place of a value that could not be formatted.
    FormatFailure,
}

struct ScopeState {
    call: Arc<ToolCall>,
    /// The texts that the library wrote during the call, by fingerprint.
    text_kinds: HashMap<u64, TextKind>,
}

/// The scope of one tool call. While it is entered, it holds the state that it displaced.
pub(crate) struct CallScope(Option<ScopeState>);

impl CallScope {
    pub fn new(call: Arc<ToolCall>) -> Self {
        let text_kinds = HashMap::default();
        Self(Some(ScopeState { call, text_kinds }))
    }

    /// Runs part of the tool's code inside this scope.
    pub fn enter<T>(&mut self, run: impl FnOnce() -> T) -> T {
        self.swap_with_current();
        let _guard = ScopeGuard(self);
        match with_current_scope(|state| state.call.placeholders.clone()) {
            Some(placeholders) => placeholders.record_during(run),
            None => run(),
        }
    }

    /// The kind of `text`, if the library formatted exactly that text during the call.
    pub fn find_text_kind(&self, text: &str) -> Option<TextKind> {
        let state = self
            .0
            .as_ref()
            .filter(|state| !state.text_kinds.is_empty())?;
        state.text_kinds.get(&compute_fingerprint(text)).copied()
    }

    fn swap_with_current(&mut self) {
        CURRENT_SCOPE.with_borrow_mut(|current| std::mem::swap(current, &mut self.0));
    }
}

/// Restores the outer scope, also when the tool panics.
struct ScopeGuard<'a>(&'a mut CallScope);

impl Drop for ScopeGuard<'_> {
    fn drop(&mut self) {
        self.0.swap_with_current();
    }
}

/// Records a formatted text, so that the adapter does not format it again.
pub(crate) fn record(text: &str) {
    with_current_scope(|state| {
        let entry = state.text_kinds.entry(compute_fingerprint(text));
        entry.or_insert(TextKind::Value);
    });
}

/// Like [`record`], for a text that may not be a rendering of a value.
pub(crate) fn record_as(text: &str, kind: TextKind) {
    with_current_scope(|state| state.text_kinds.insert(compute_fingerprint(text), kind));
}

/// The call of the innermost adapter around the running code, with the options of all of them.
pub(crate) fn get_enclosing_call() -> Option<Arc<ToolCall>> {
    with_current_scope(|state| Arc::clone(&state.call))
}

/// An inner adapter's options, with those of the adapters around it.
pub(crate) fn inherit_enclosing_format(format: &Arc<ToolOutputFormat>) -> Arc<ToolOutputFormat> {
    let mut format = Arc::clone(format);
    with_current_scope(|state| Arc::make_mut(&mut format).inherit_from_adapter(&state.call.format));
    format
}

fn with_current_scope<T>(action: impl FnOnce(&mut ScopeState) -> T) -> Option<T> {
    // The thread-local is gone if another one's destructor formats something.
    let outcome = CURRENT_SCOPE.try_with(|current| current.borrow_mut().as_mut().map(action));
    outcome.ok().flatten()
}

fn compute_fingerprint(text: &str) -> u64 {
    FixedState::default().hash_one(text)
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;
    use crate::mcp::Adapter;

    fn create_scope() -> CallScope {
        let call = Adapter::new(ToolOutputFormat::new()).call("tool", "{}");
        CallScope::new(Arc::new(call.unwrap()))
    }

    #[test]
    fn scope_records_only_the_texts_formatted_inside_it() {
        let mut outer = create_scope();
        let mut inner = create_scope();
        outer.enter(|| {
            inner.enter(|| record("inner"));
            record("outer");
        });
        record("outside");
        let find_known = |scope: &CallScope| {
            ["inner", "outer", "outside"].map(|text| scope.find_text_kind(text).is_some())
        };
        assert_eq!(find_known(&inner), [true, false, false]);
        assert_eq!(find_known(&outer), [false, true, false]);
    }

    #[test]
    fn panic_restores_the_outer_scope() {
        let mut scope = create_scope();
        let outcome = catch_unwind(AssertUnwindSafe(|| scope.enter(|| panic!("tool failed"))));
        assert!(outcome.is_err());
        assert!(get_enclosing_call().is_none());
    }
}
