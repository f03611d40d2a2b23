//! An MCP server over stdio that lists, searches and reads one directory.
//!
//! `cargo run --example mcp_server -- DIRECTORY`

mod directory;

use std::path::Path;

use anyhow::Context;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::schemars::{self, JsonSchema};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use serde::Deserialize;
use tool_output_format::mcp::FormatRouter;
use tool_output_format::{ResultStore, ToolOutputFormat, format_output, register_formatter};

use directory::{Entry, Match, RootDirectory, Usage};

const MAX_ROWS_PER_PAGE: usize = 50;

fn build_server_format() -> ToolOutputFormat {
    ToolOutputFormat::new().max_chars(4000)
}

#[derive(Deserialize, JsonSchema)]
struct PathParams {
    /// A path relative to the served directory. Omit it for the directory itself.
    #[serde(default)]
    path: String,
}

#[derive(Deserialize, JsonSchema)]
struct ListParams {
    #[serde(flatten)]
    location: PathParams,
    /// The number of entries to skip.
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize, JsonSchema)]
struct SearchParams {
    #[serde(flatten)]
    location: PathParams,
    /// The exact text to find.
    query: String,
}

struct Server {
    directory: RootDirectory,
    tools: ToolRouter<Self>,
}

#[tool_router]
impl Server {
    // The macro sets options for this tool. The server's budget also applies.
    #[format_output(
        title = "Matches",
        empty_message = "No line matched.",
        truncation_hint = "Narrow the path or the query.",
        format_errors
    )]
    #[tool(description = "Find the lines that contain a string, in all files under a path")]
    fn search(&self, Parameters(params): Parameters<SearchParams>) -> anyhow::Result<Vec<Match>> {
        self.directory
            .search_files(&params.location.path, &params.query)
    }

    // `exact_text` preserves the file's content, even if it is JSON or has terminal escape codes.
    #[format_output(exact_text = true, empty_message = "The file is empty.", format_errors)]
    #[tool(description = "Read a text file")]
    fn read_file(&self, Parameters(params): Parameters<PathParams>) -> anyhow::Result<String> {
        self.directory.read_file(&params.path)
    }

    // `offset` differs for each call, so this tool builds its format at run time.
    #[tool(description = "List a directory, a page at a time")]
    fn list_directory(&self, Parameters(params): Parameters<ListParams>) -> Result<String, String> {
        let entries = self.directory.list_entries(&params.location.path);
        let entries = entries.map_err(build_error_formatter("list_directory"))?;
        Ok(build_server_format()
            .empty_message("The directory is empty.")
            .max_rows(MAX_ROWS_PER_PAGE)
            .offset(params.offset)
            .truncation_hint("For more, call again with that offset.")
            .auto_format(&entries))
    }

    // An ordinary JSON tool. The adapter turns its result into markdown.
    #[tool(description = "Get the kind and size of a file or directory")]
    fn file_info(&self, Parameters(params): Parameters<PathParams>) -> Result<Json<Entry>, String> {
        let entry = self.directory.get_entry(&params.path);
        entry.map(Json).map_err(build_error_formatter("file_info"))
    }

    // Another JSON tool. `main` registers a formatter under its name.
    #[tool(description = "Count the files and bytes under a path")]
    fn disk_usage(
        &self,
        Parameters(params): Parameters<PathParams>,
    ) -> Result<Json<Usage>, String> {
        let usage = self.directory.measure_usage(&params.path);
        usage.map(Json).map_err(build_error_formatter("disk_usage"))
    }
}

#[tool_handler(router = self.tools, name = "directory")]
impl ServerHandler for Server {}

fn build_error_formatter(tool: &str) -> impl FnOnce(anyhow::Error) -> String {
    move |error| build_server_format().format_error(format_args!("{error:#}"), Some(tool))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let root = std::env::args_os().nth(1);
    let root = root.context("usage: mcp_server DIRECTORY")?;

    register_formatter("disk_usage", |usage: &Usage| {
        format!("{} bytes in {} files.", usage.bytes, usage.files)
    });
    // A result store adds the tool `read_result`, which retrieves truncated content.
    let format = build_server_format().result_store(ResultStore::new());
    let server = Server {
        directory: RootDirectory::open(Path::new(&root))?,
        tools: Server::tool_router().formatted(format),
    };
    let running = server.serve(rmcp::transport::stdio()).await?;
    running.waiting().await?;
    Ok(())
}
