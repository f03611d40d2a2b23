//! Reads the configuration file, and merges its options with the flags.
//!
//! In ascending precedence, the layers are the top of the file, the flags, and a tool's table.

use std::ops::Range;
use std::path::Path;

use anyhow::{Error, Result, anyhow};
use tool_output_format::mcp::Adapter;
use tool_output_format::{Registry, ResultStore, ToolOutputFormat};

use crate::input::{DEFAULT_MAX_INPUT_BYTES, Input};
use crate::options::{Options, ToolSelection, add_secrets, apply_options};

pub struct Config<'a> {
    file: Options,
    flags: &'a Options,
    templates: Registry,
}

impl<'a> Config<'a> {
    pub fn load(path: Option<&Path>, flags: &'a Options) -> Result<Self> {
        let templates = Registry::new();
        let file = path
            .map(|path| read_config_file(path, &templates))
            .transpose()?;
        Ok(Self {
            file: file.unwrap_or_default(),
            flags,
            templates,
        })
    }

    /// The options of the filter, which has no tools.
    pub fn build_format(&self) -> ToolOutputFormat {
        let layers = [&self.file, self.flags];
        apply_options(add_secrets(ToolOutputFormat::new(), &layers), &layers)
    }

    pub fn is_exact_text(&self) -> bool {
        self.flags.exact_text.or(self.file.exact_text) == Some(true)
    }

    /// The options of the proxy. `structured_tools` keep their structured content.
    pub fn build_adapter(&self, structured_tools: &[String]) -> Adapter {
        // All tools share these redactors, so that each runs once on a message that is for any tool.
        let base = ToolOutputFormat::new().registry(self.templates.clone());
        let base = add_secrets(base, &[&self.file, self.flags]);
        let format = apply_options(base.clone(), &[&self.file, self.flags]);
        let mut adapter = Adapter::new(format.result_store(ResultStore::new()));

        let mut structured_tools = structured_tools.to_vec();
        structured_tools.extend(list_structured_tools(&self.file, "*"));
        for (name, tool) in &self.file.tools {
            let name = name.get_ref();
            let format = add_secrets(base.clone(), &[tool]);
            adapter = adapter.tool(name, |_| {
                apply_options(format, &[&self.file, self.flags, tool])
            });
            if tool
                .leave_alone
                .as_ref()
                .is_some_and(|flag| *flag.get_ref())
            {
                adapter = adapter.except(name);
            }
            structured_tools.extend(list_structured_tools(tool, name));
        }
        structured_tools
            .into_iter()
            .fold(adapter, Adapter::keep_structured_content)
    }
}

fn list_structured_tools(options: &Options, default_name: &str) -> Vec<String> {
    let selection = options.keep_structured_content.as_ref();
    selection.map_or_else(Vec::new, |tools| tools.get_ref().list_names(default_name))
}

/// Reads and checks the file, and registers its templates.
fn read_config_file(path: &Path, templates: &Registry) -> Result<Options> {
    let input = Input::read(Some(path), DEFAULT_MAX_INPUT_BYTES)?;
    let text = input.decode()?;
    let build_error = |span: Range<usize>, message: &str| -> Error {
        let line = 1 + text[..span.start].matches('\n').count();
        anyhow!("{}, line {line}: {message}", input.name)
    };

    let file: Options = toml::from_str(&text)
        .map_err(|error| build_error(error.span().unwrap_or_default(), error.message()))?;
    let build_location_error =
        |key: &str, span, location: &str| build_error(span, &format!("`{key}` belongs {location}"));
    let in_table = "in a [tools.NAME] table";
    if let Some(template) = &file.template {
        return Err(build_location_error("template", template.span(), in_table));
    }
    if let Some(flag) = &file.leave_alone {
        return Err(build_location_error("leave_alone", flag.span(), in_table));
    }
    for (name, tool) in &file.tools {
        if let Some(inner) = tool.tools.keys().next() {
            return Err(build_location_error(
                "tools",
                inner.span(),
                "at the top of the file",
            ));
        }
        if let Some(selection) = &tool.keep_structured_content
            && !matches!(selection.get_ref(), ToolSelection::Flag(_))
        {
            let message = "in a [tools.NAME] table, `keep_structured_content` is true or false";
            return Err(build_error(selection.span(), message));
        }
        if let Some(template) = &tool.template {
            let outcome = templates.register_template(name.get_ref(), template.get_ref());
            outcome.map_err(|error| build_error(template.span(), &error.to_string()))?;
        }
    }
    Ok(file)
}
