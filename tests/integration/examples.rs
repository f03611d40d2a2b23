//! Runs each example as a subprocess and checks its output.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::{Value, json};

/// Builds the examples and returns the executable path of each. `cargo test --test integration`
/// neither builds them nor exposes their paths.
fn build_examples() -> HashMap<String, PathBuf> {
    // Use this test's features, so that its dependencies are not rebuilt.
    let features = [
        ("store", cfg!(feature = "store")),
        ("preserve_order", cfg!(feature = "preserve_order")),
        ("tokens", cfg!(feature = "tokens")),
        ("templates", cfg!(feature = "templates")),
        ("time", cfg!(feature = "time")),
        ("rmcp", cfg!(feature = "rmcp")),
        ("arbitrary_precision", cfg!(feature = "arbitrary_precision")),
    ];
    let enabled = features.iter().filter(|(_, is_enabled)| *is_enabled);
    let build = Command::new(env!("CARGO"))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args(["build", "--examples", "--package", env!("CARGO_PKG_NAME")])
        .args(["--message-format=json-render-diagnostics"])
        .arg("--no-default-features")
        .args(enabled.flat_map(|(name, _)| ["--features", name]))
        .output()
        .unwrap();
    let messages = serde_json::Deserializer::from_str(get_stdout(&build)).into_iter::<Value>();
    let executables = messages.map(Result::unwrap).filter_map(|message| {
        let name = message["target"]["name"].as_str()?;
        Some((name.to_owned(), message["executable"].as_str()?.into()))
    });
    executables.collect()
}

fn build_example_command(name: &str) -> Command {
    static EXECUTABLES: LazyLock<HashMap<String, PathBuf>> = LazyLock::new(build_examples);
    Command::new(&EXECUTABLES[name])
}

/// Asserts that the process succeeded, and returns its standard output.
fn get_stdout(output: &Output) -> &str {
    assert!(output.status.success(), "{}", get_stderr(output));
    str::from_utf8(&output.stdout).unwrap()
}

fn get_stderr(output: &Output) -> &str {
    str::from_utf8(&output.stderr).unwrap()
}

#[test]
fn quickstart_prints_table_bullets_error_and_custom_output() {
    let output = build_example_command("quickstart").output().unwrap();
    for expected in [
        "|id|subject|state|\n|-|-|-|\n|t_7|Printer offline|open|\n",
        "No ticket matched.",
        "## Queue\n\n- name: support\n",
        "**Error in show_queue:** there is no queue named sales",
        "2 found, 1 open.",
    ] {
        assert!(
            get_stdout(&output).contains(expected),
            "{}",
            get_stdout(&output)
        );
    }
}

#[cfg(feature = "store")]
#[test]
fn agent_loop_logs_raw_values_and_sends_markdown() {
    let output = build_example_command("agent_loop").output().unwrap();
    let messages = serde_json::Deserializer::from_str(get_stdout(&output)).into_iter::<Value>();
    let results: Vec<Value> = messages
        .flat_map(|message| message.unwrap()["content"].as_array().unwrap().clone())
        .filter(|block| block["type"] == "tool_result")
        .map(|block| json!([block["tool_use_id"], block["is_error"], block["content"]]))
        .collect();
    let expected = json!([
        [
            "call_1",
            false,
            "|sku|name|in_stock|\n|-|-|-|\n|B-6|M6 bolt|240|\n|B-8|M8 bolt|0|"
        ],
        [
            "call_2",
            false,
            "- sku: W-6\n- name: M6 washer\n- in_stock: 1200"
        ],
        [
            "call_3",
            true,
            "**Error in get_part:** no part has the SKU W-8"
        ],
        [
            "call_4",
            true,
            "**Error in get_part:** the argument sku must be a string"
        ],
        ["call_5", true, "**Error in order_part:** no such tool"],
    ]);
    assert_eq!(json!(results[..5]), expected);
    let [truncated, filtered] = [5, 6].map(|call| results[call][2].as_str().unwrap());
    assert!(
        truncated.chars().count() <= 500 && !truncated.contains("|317|"),
        "{truncated}"
    );
    assert!(filtered.contains("|317|W-6|229|"), "{filtered}");
    assert!(!get_stdout(&output).contains("unit_cost"));
    assert!(get_stderr(&output).contains("\"unit_cost\":0.008"));
}

#[cfg(feature = "time")]
#[test]
fn liquidity_report_prints_all_market_sections() {
    let output = build_example_command("liquidity_report").output().unwrap();
    for expected in [
        "# Liquidity report\n\n*Updated: 2026-04-13 15:10:33 UTC*\n",
        "## BTC-USD: spread 0.015% ✅\n\nBid: 64995 · Ask: 65005\n",
        "|$100000|+0.052%|-0.061%|\n\n---\n\n## ORE-USD: spread 1.200% 🟡\n",
        "|$100000|+9.800%|—|\n",
    ] {
        assert!(
            get_stdout(&output).contains(expected),
            "{}",
            get_stdout(&output)
        );
    }
}

#[cfg(all(feature = "rmcp", feature = "store"))]
mod mcp_server {
    use std::fs;
    use std::path::Path;

    use rmcp::model::CallToolRequestParams;
    use rmcp::service::RunningService;
    use rmcp::transport::TokioChildProcess;
    use rmcp::{RoleClient, ServiceExt};

    use super::*;

    fn write_file(directory: &Path, name: &str, text: &str) -> PathBuf {
        let file = directory.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, text).unwrap();
        file
    }

    struct Client(RunningService<RoleClient, ()>);

    impl Client {
        async fn start_server(directory: &Path) -> Self {
            let mut command = tokio::process::Command::from(build_example_command("mcp_server"));
            command.arg(directory);
            let server = TokioChildProcess::new(command).unwrap();
            Self(().serve(server).await.unwrap())
        }

        /// Returns the only text block of the result, as `Err` if `isError` is set.
        async fn call_tool(&self, tool: &'static str, arguments: Value) -> Result<String, String> {
            let arguments = rmcp::model::object(arguments);
            let request = CallToolRequestParams::new(tool).with_arguments(arguments);
            let result = self.0.call_tool(request).await.unwrap();
            assert_eq!((result.content.len(), result.structured_content), (1, None));
            let text = result.content[0].as_text().unwrap().text.clone();
            match result.is_error {
                Some(true) => Err(text),
                _ => Ok(text),
            }
        }
    }

    #[tokio::test]
    async fn every_tool_returns_markdown() {
        let directory = tempfile::tempdir().unwrap();
        write_file(directory.path(), "notes.txt", "today\nbuy milk\n");
        write_file(directory.path(), "data/a.json", "{\"a\": 1}");
        let client = Client::start_server(directory.path()).await;

        let tools = client.0.list_all_tools().await.unwrap();
        assert_eq!(tools.len(), 6);
        assert!(tools.iter().all(|tool| tool.output_schema.is_none()));

        let call = async |tool, arguments| client.call_tool(tool, arguments).await.unwrap();
        assert_eq!(
            call("search", json!({"query": "milk"})).await,
            "## Matches (1 result)\n\n|file|line|text|\n|-|-|-|\n|notes.txt|2|buy milk|",
        );
        let no_matches = call("search", json!({"query": "bread"})).await;
        assert!(no_matches.ends_with("No line matched."), "{no_matches}");
        assert_eq!(
            call("read_file", json!({"path": "data/a.json"})).await,
            "```json\n{\"a\": 1}\n```",
        );
        let info = call("file_info", json!({"path": "notes.txt"})).await;
        assert!(info.lines().any(|line| line == "- bytes: 15"), "{info}");
        assert_eq!(call("disk_usage", json!({})).await, "23 bytes in 2 files.");
        assert_eq!(
            client
                .call_tool("read_file", json!({"path": "gone.txt"}))
                .await,
            Err("**Error in read_file:** gone.txt is not in the served directory".to_owned()),
        );
    }

    #[tokio::test]
    async fn pagination_lists_each_entry_once_and_search_fits_budget() {
        let directory = tempfile::tempdir().unwrap();
        let names: Vec<String> = (0..120).map(|n| format!("{n:03}.txt")).collect();
        for name in &names {
            write_file(
                directory.path(),
                name,
                &format!("a line of {name}\n").repeat(9),
            );
        }
        let client = Client::start_server(directory.path()).await;

        let mut listed_names = Vec::new();
        for has_more in [true, true, false] {
            let arguments = json!({"offset": listed_names.len()});
            let page = client.call_tool("list_directory", arguments).await.unwrap();
            assert_eq!(page.contains("call again"), has_more, "{page}");
            let cells = page.split('|').filter(|cell| cell.ends_with(".txt"));
            listed_names.extend(cells.map(str::to_owned));
        }
        assert_eq!(listed_names, names);

        let matches = client.call_tool("search", json!({"query": "line"})).await;
        let matches = matches.unwrap();
        assert!(
            matches.chars().count() <= 4000 && matches.contains("of 1080"),
            "{matches}"
        );
    }

    #[cfg(unix)]
    #[tokio::test]
    async fn tools_reject_paths_outside_served_directory() {
        use std::os::unix::fs::symlink;

        let parent = tempfile::tempdir().unwrap();
        let outside = write_file(parent.path(), "served-not/private.txt", "secret outside");
        let inside = write_file(parent.path(), "served/public.txt", "secret inside");
        let served = inside.parent().unwrap();
        symlink(&outside, served.join("file_link")).unwrap();
        symlink(parent.path(), served.join("directory_link")).unwrap();
        symlink(&inside, served.join("inner_link")).unwrap();
        let client = Client::start_server(served).await;

        for tool in [
            "search",
            "read_file",
            "list_directory",
            "file_info",
            "disk_usage",
        ] {
            for path in [
                "..",
                "../served-not/private.txt",
                outside.to_str().unwrap(),
                "file_link",
                "directory_link",
                "directory_link/served-not/private.txt",
            ] {
                let arguments = json!({"path": path, "query": "secret"});
                let error = client.call_tool(tool, arguments).await.unwrap_err();
                assert!(error.contains("the served directory"), "{error}");
            }
        }
        let matches = client
            .call_tool("search", json!({"query": "secret"}))
            .await
            .unwrap();
        assert!(
            matches.contains("inside") && !matches.contains("outside"),
            "{matches}"
        );
        let linked = client
            .call_tool("read_file", json!({"path": "inner_link"}))
            .await;
        assert_eq!(linked.unwrap(), "secret inside");
    }

    #[test]
    fn server_exits_with_error_for_missing_directory() {
        let output = build_example_command("mcp_server")
            .arg("no/such")
            .output()
            .unwrap();
        assert!(!output.status.success());
        assert!(get_stderr(&output).contains("cannot open no/such"));
    }
}
