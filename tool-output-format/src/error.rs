//! The crate's error type.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::{self, Display};

/// Why a value could not be formatted, a template could not be registered, or a call of
/// `read_result` failed.
///
/// The methods that return `String` print it as `**Error:** ...` instead.
///
/// ```
/// use tool_output_format::{ErrorKind, JsonText, ToolOutputFormat};
///
/// let error = ToolOutputFormat::new().try_format(&JsonText("[1,]")).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::InvalidJson { line: 1, column: 4 });
/// ```
#[derive(Clone, Debug)]
pub struct Error(Box<ErrorImpl>);

#[derive(Clone, Debug)]
struct ErrorImpl {
    kind: ErrorKind,
    message: String,
    /// The first characters of an input that is not JSON. Separate from `message`, because it is
    /// user data that `exclude` or `redact` may require to be removed.
    input_excerpt: Option<String>,
}

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The value's `Serialize` implementation failed.
    Serialize,
    /// The value is nested too deeply, contains a cycle, or is too large.
    Limit,
    /// No name in `fields` matches a field of the value, or a path names no field at all.
    UnknownFields,
    /// A registered formatter or template failed.
    Formatter,
    /// The arguments of `read_result` are invalid. The message describes the valid ones.
    InvalidArguments,
    /// The id given to `read_result` is unknown, or its result has expired.
    UnknownResult,
    /// The text of a [`JsonText`](crate::JsonText) is not valid JSON.
    InvalidJson {
        /// The 1-based line of the syntax error.
        line: usize,
        /// The 1-based column of the syntax error, in bytes.
        column: usize,
    },
}

thread_local! {
    /// The error that is being converted to a serializer's error type, if any.
    static PENDING_ERROR: Cell<Option<Error>> = const { Cell::new(None) };
}

impl Error {
    const MAX_EXCERPT_CHARS: usize = 200;

    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(ErrorImpl {
            kind,
            message: message.to_string(),
            input_excerpt: None,
        }))
    }

    pub(crate) fn depth_limit_exceeded(max_depth: usize) -> Self {
        let message =
            format!("the result is nested more than {max_depth} levels deep, or contains a cycle");
        Self::new(ErrorKind::Limit, message)
    }

    /// If `text` does not start with `{` or `[`, the error includes an excerpt of it, since such a
    /// text is often an error page that explains the failure.
    pub(crate) fn from_json_error(cause: &serde_json::Error, text: &str) -> Self {
        let kind = ErrorKind::InvalidJson {
            line: cause.line(),
            column: cause.column(),
        };
        let mut error = Self::new(kind, format_args!("invalid JSON: {cause}"));
        let text = text.trim_start_matches('\u{feff}').trim();
        if !text.starts_with(['{', '[']) {
            let prefix: String = text.chars().take(Self::MAX_EXCERPT_CHARS).collect();
            error.0.input_excerpt = Some(prefix.split_whitespace().collect::<Vec<_>>().join(" "));
        }
        error
    }

    /// Converts `self` to the error type of any serializer. `E::custom` accepts only a message, so
    /// `self` is passed through `PENDING_ERROR`. If `E` is `Error`, its `custom` restores it.
    pub(crate) fn into_serializer_error<E: serde::ser::Error>(self) -> E {
        let message = self.0.message.clone();
        _ = PENDING_ERROR.try_with(|pending| pending.set(Some(self)));
        let error = E::custom(message);
        _ = PENDING_ERROR.try_with(Cell::take);
        error
    }

    pub(crate) fn remove_input_excerpt(mut self) -> Self {
        self.0.input_excerpt = None;
        self
    }

    pub(crate) fn map_message(mut self, transform: impl FnOnce(&str) -> Cow<'_, str>) -> Self {
        self.0.message = transform(&self.0.message).into_owned();
        self
    }

    /// Returns the kind of this error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.kind == ErrorKind::Serialize {
            f.write_str("cannot serialize the result: ")?;
        }
        f.write_str(&self.0.message)?;
        match &self.0.input_excerpt {
            Some(excerpt) => write!(f, ". The text starts: {excerpt}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

impl serde::ser::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        let pending_error = PENDING_ERROR.try_with(Cell::take).ok().flatten();
        pending_error.unwrap_or_else(|| Self::new(ErrorKind::Serialize, message))
    }
}
