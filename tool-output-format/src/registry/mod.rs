//! The registry of custom formatters, keyed by tool name.
//!
//! A formatter never receives the tool's original value. The value is first captured with its
//! secrets removed, and the closure's argument or the template's context is built from that
//! capture.

#[cfg(feature = "templates")]
mod template;

use std::collections::BTreeMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

use arc_swap::ArcSwap;
use serde::Serialize;
use serde::de::DeserializeOwned;

#[cfg(feature = "templates")]
pub use template::register_template;

use crate::capture::{CaptureOptions, Captured, StringMode};
use crate::value::Node;
use crate::{Error, ErrorKind};

/// Registers `formatter` for the results of the tool `name` in the process-wide [`Registry`].
///
/// `T` is any type that can be deserialized from the result, such as the tool's return type, a type
/// with fewer fields, or `serde_json::Value`. The returned string is treated as markdown, and the
/// budgets apply to it.
///
/// ```
/// use tool_output_format::{ToolOutputFormat, register_formatter};
///
/// register_formatter("count_tags", |tags: &Vec<String>| format!("{} tags", tags.len()));
/// assert_eq!(ToolOutputFormat::new().format_for_tool("count_tags", &["a", "b"]), "2 tags");
/// ```
pub fn register_formatter<T: DeserializeOwned>(
    name: impl Into<String>,
    formatter: impl Fn(&T) -> String + Send + Sync + 'static,
) {
    Registry::get_global().register_formatter(name, formatter);
}

/// Removes the formatter or template of the tool `name` from the process-wide [`Registry`]. Returns
/// true if one was registered.
pub fn unregister_formatter(name: &str) -> bool {
    Registry::get_global().unregister_formatter(name)
}

/// Formats a captured value. An error is a clause that follows "the tool ran, but".
type FormatFn = dyn Fn(Node<'_>) -> Result<String, String> + Send + Sync;

#[derive(Clone)]
struct RegisteredFormatter {
    format: Arc<FormatFn>,
    /// `fields` and `precision` apply only to templates, since they could make the value
    /// incompatible with a closure's argument type.
    is_template: bool,
}

impl RegisteredFormatter {
    /// Captures `value` and formats it. A failure never falls back to the default format, which
    /// could expose data that the formatter omits.
    fn format_value<T: Serialize + ?Sized>(
        &self,
        value: &T,
        mut options: CaptureOptions<'_>,
    ) -> Result<String, Error> {
        if self.is_template {
            options.string_mode = StringMode::Exact;
        } else {
            options = CaptureOptions {
                redaction: options.redaction,
                string_mode: StringMode::Typed,
                ..CaptureOptions::EXACT
            };
        }
        let captured = Captured::from_value(value, options).map_err(Error::remove_input_excerpt)?;
        let result = catch_unwind(AssertUnwindSafe(|| (self.format)(captured.view().root())));
        captured.release_buffers();
        result
            .unwrap_or_else(|_| Err("its formatter panicked".to_owned()))
            .map_err(|cause| Error::new(ErrorKind::Formatter, format!("the tool ran, but {cause}")))
    }
}

/// Formatters and templates for one server or one test. Clones share their entries.
///
/// ```
/// use tool_output_format::{Registry, ToolOutputFormat};
///
/// let registry = Registry::new();
/// let format = ToolOutputFormat::new().registry(registry.clone());
/// registry.register_formatter("uptime", |days: &u32| format!("Up for {days} days."));
/// assert_eq!(format.format_for_tool("uptime", &3), "Up for 3 days.");
/// ```
#[derive(Clone, Default)]
pub struct Registry {
    /// Copy-on-write, so that lookups take no lock and threads do not contend.
    formatters: Arc<ArcSwap<BTreeMap<String, RegisteredFormatter>>>,
}

impl Registry {
    /// Creates an empty registry.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn get_global() -> &'static Self {
        static GLOBAL: LazyLock<Registry> = LazyLock::new(Registry::new);
        &GLOBAL
    }

    /// Like [`register_formatter`], but for this registry.
    pub fn register_formatter<T: DeserializeOwned>(
        &self,
        name: impl Into<String>,
        formatter: impl Fn(&T) -> String + Send + Sync + 'static,
    ) {
        let format = Arc::new(move |node: Node<'_>| {
            let value = T::deserialize(node)
                .map_err(|error| format!("its formatter could not read the result: {error}"))?;
            Ok(formatter(&value))
        });
        self.insert_formatter(&name.into(), format, false);
    }

    /// Like [`unregister_formatter`], but for this registry.
    pub fn unregister_formatter(&self, name: &str) -> bool {
        let previous = self.formatters.rcu(|formatters| {
            let mut formatters = BTreeMap::clone(formatters);
            formatters.remove(name);
            formatters
        });
        previous.contains_key(name)
    }

    fn insert_formatter(&self, name: &str, format: Arc<FormatFn>, is_template: bool) {
        let formatter = RegisteredFormatter {
            format,
            is_template,
        };
        self.formatters.rcu(|formatters| {
            let mut formatters = BTreeMap::clone(formatters);
            formatters.insert(name.to_owned(), formatter.clone());
            formatters
        });
    }

    /// Returns true if the tool `name` has a formatter or template.
    pub(crate) fn has_formatter(&self, name: &str) -> bool {
        self.formatters.load().contains_key(name)
    }

    /// Formats `value` with the formatter of the tool `name`. Returns `None` if none is registered.
    pub(crate) fn run_formatter<T: Serialize + ?Sized>(
        &self,
        name: &str,
        value: &T,
        options: CaptureOptions<'_>,
    ) -> Option<Result<String, Error>> {
        let formatters = self.formatters.load();
        Some(formatters.get(name)?.format_value(value, options))
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set()
            .entries(self.formatters.load().keys())
            .finish()
    }
}
