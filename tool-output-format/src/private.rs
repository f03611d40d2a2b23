//! Runtime support for the expansion of `#[format_output]`. Not public API.
//!
//! The probes dispatch on type by autoderef specialization. Each has a `format` method for some
//! types only and dereferences to the next probe, so the first applicable method is called.

use std::cell::Cell;
use std::error::Error;
use std::fmt::Display;
use std::iter;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::{Serialize, Serializer};

pub use crate::ToolOutputFormat;
use crate::format::WithFormatter;

/// Bounds the traversal of `Error::source`, whose chain may be cyclic.
const MAX_CAUSE_COUNT: usize = 128;

/// One call of an annotated function.
pub struct AnnotatedCall {
    pub name: &'static str,
    pub format: ToolOutputFormat,
}

impl AnnotatedCall {
    fn format_error_message(mut self, message: &str) -> String {
        self.format.format_annotated_error(self.name, message)
    }

    fn format_error_chain(self, error: &(impl Error + ?Sized)) -> String {
        let mut message = error.to_string();
        for cause in iter::successors(error.source(), |&cause| cause.source()).take(MAX_CAUSE_COUNT)
        {
            let cause = cause.to_string();
            // Many errors include their source in their `Display` output.
            if !message.ends_with(&cause) {
                message.push_str(": ");
                message.push_str(&cause);
            }
        }
        self.format_error_message(&message)
    }
}

/// Replaces rmcp's `Tool` metadata for a method without `#[tool]`.
pub struct FallbackToolMetadata {
    pub name: &'static str,
}

/// Takes `base` by reference, so that anything that dereferences to a format is accepted.
pub fn clone_base_format(base: &ToolOutputFormat) -> ToolOutputFormat {
    base.clone()
}

/// Makes `body` an `FnOnce`. A directly called closure would be inferred as `FnMut`, which cannot
/// return a borrow of `&mut self`.
pub fn call_once<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// The bound on `formatter` lets rustc infer the parameter type of a `with` closure.
pub fn call_formatter<T>(value: &T, formatter: impl FnOnce(&T) -> String) -> String {
    formatter(value)
}

/// Serializes an iterator as a sequence, so that only the items that can be shown are kept.
pub struct LazyItems<I>(Cell<Option<I>>);

impl<I> LazyItems<I> {
    /// `T` is the declared item type, which constrains type inference in the function's body.
    pub fn new<T>(items: I) -> Self
    where
        I: IntoIterator<Item = T>,
    {
        Self(Cell::new(Some(items)))
    }
}

impl<I: IntoIterator<Item: Serialize>> Serialize for LazyItems<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.take() {
            Some(items) => serializer.collect_seq(items),
            None => Err(serde::ser::Error::custom(
                "the iterator was already consumed",
            )),
        }
    }
}

/// Exposes the value and error types of a `Result` alias.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Result`",
    label = "remove `result` from `#[format_output]`",
    note = "to return a custom type that is named `Result`, use an alias with another name"
)]
pub trait Fallible {
    type Value;
    type Error;

    fn into_result(self) -> Result<Self::Value, Self::Error>;
}

#[diagnostic::do_not_recommend]
impl<T, E> Fallible for Result<T, E> {
    type Value = T;
    type Error = E;

    fn into_result(self) -> Self {
        self
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be formatted, because it does not implement `Serialize`",
    label = "add `#[derive(serde::Serialize)]` to this type, or to the types inside it"
)]
pub trait Formattable: Serialize {}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Formattable for T {}

#[diagnostic::on_unimplemented(
    message = "the error of `format_errors` cannot be printed: `{Self}` does not implement `Display`",
    label = "implement `Display` for the error type, or remove `format_errors`"
)]
pub trait Printable: Display {}

#[diagnostic::do_not_recommend]
impl<E: Display> Printable for E {}

/// Has no implementations: a bound on it only triggers the diagnostic.
#[diagnostic::on_unimplemented(
    message = "this is a `Result`, and its error would be formatted as if it were data",
    label = "add `result` to the attribute: `#[format_output(result)]`",
    note = "a `Result` inside a `Result` has to be flattened"
)]
pub trait NotAResult {}

/// Has no implementations: a bound on it only triggers the diagnostic.
///
/// ```compile_fail,E0277
/// type Reply = Result<rmcp::model::CallToolResult, rmcp::ErrorData>;
///
/// #[tool_output_format::format_output(result)]
/// fn lookup() -> Reply {
///     Ok(rmcp::model::CallToolResult::error(Vec::new()))
/// }
/// ```
#[cfg(feature = "rmcp")]
#[diagnostic::on_unimplemented(
    message = "this is rmcp's own result type, which cannot be formatted as data",
    label = "return the data itself, or remove `#[format_output]` and use `ToolRouter::formatted`"
)]
pub trait NotAnMcpResult {}

/// The first probe for a value. An uninferred type, after `todo!()` or another compile error,
/// matches the first probe, so that must not be `RejectionProbe`.
pub struct ValueProbe<T>(RejectionProbe<T>);

impl<T> ValueProbe<T> {
    pub fn new(_: &T) -> Self {
        Self(RejectionProbe(PhantomData))
    }
}

impl ValueProbe<()> {
    pub fn format(&self, call: AnnotatedCall, value: &(), formatter: WithFormatter) -> String {
        SerializeProbe.format(call, value, formatter)
    }
}

impl<T> Deref for ValueProbe<T> {
    type Target = RejectionProbe<T>;

    fn deref(&self) -> &RejectionProbe<T> {
        &self.0
    }
}

/// Causes a compile error for the types that must not be formatted as data, also through an alias.
pub struct RejectionProbe<T>(PhantomData<T>);

impl<T, E> RejectionProbe<Result<T, E>> {
    pub fn format<V: NotAResult>(&self, _: AnnotatedCall, _: &V, _: WithFormatter) -> String {
        unreachable!("no type implements the trait bound")
    }
}

#[cfg(feature = "rmcp")]
impl RejectionProbe<rmcp::model::CallToolResult> {
    pub fn format<V: NotAnMcpResult>(&self, _: AnnotatedCall, _: &V, _: WithFormatter) -> String {
        unreachable!("no type implements the trait bound")
    }
}

#[cfg(feature = "rmcp")]
impl<T> RejectionProbe<rmcp::Json<T>> {
    pub fn format<V: NotAnMcpResult>(&self, _: AnnotatedCall, _: &V, _: WithFormatter) -> String {
        unreachable!("no type implements the trait bound")
    }
}

impl<T> Deref for RejectionProbe<T> {
    type Target = SerializeProbe;

    fn deref(&self) -> &SerializeProbe {
        &SerializeProbe
    }
}

/// The last probe for a value: formats any `Serialize` type.
pub struct SerializeProbe;

impl SerializeProbe {
    pub fn format<T: Formattable>(
        &self,
        mut call: AnnotatedCall,
        value: &T,
        formatter: WithFormatter,
    ) -> String {
        call.format
            .format_annotated_result(call.name, value, formatter)
    }
}

/// The first probe for an error: formats an `Error` with its chain of causes.
pub struct ErrorProbe<E>(DerefErrorProbe<E>);

impl<E> ErrorProbe<E> {
    pub fn new(_: &E) -> Self {
        Self(DerefErrorProbe(PhantomData))
    }
}

impl<E: Error> ErrorProbe<E> {
    pub fn format(&self, call: AnnotatedCall, error: &E) -> String {
        call.format_error_chain(error)
    }
}

impl<E> Deref for ErrorProbe<E> {
    type Target = DerefErrorProbe<E>;

    fn deref(&self) -> &DerefErrorProbe<E> {
        &self.0
    }
}

/// Like `ErrorProbe`, for `anyhow::Error` and `Box<dyn Error>`, which dereference to an `Error`.
pub struct DerefErrorProbe<E>(PhantomData<E>);

impl<E: Deref<Target: Error>> DerefErrorProbe<E> {
    pub fn format(&self, call: AnnotatedCall, error: &E) -> String {
        call.format_error_chain(&**error)
    }
}

impl<E> Deref for DerefErrorProbe<E> {
    type Target = DisplayProbe;

    fn deref(&self) -> &DisplayProbe {
        &DisplayProbe
    }
}

/// The last probe for an error: formats a `Display` type that is not an `Error`, such as `String`.
pub struct DisplayProbe;

impl DisplayProbe {
    pub fn format<E: Printable>(&self, call: AnnotatedCall, error: &E) -> String {
        call.format_error_message(&error.to_string())
    }
}
