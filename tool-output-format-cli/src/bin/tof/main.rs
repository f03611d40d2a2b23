//! `tof`: compact markdown from JSON and logs, as a filter and as a proxy for MCP servers.
//!
//! All formatting is the library's. `options` turns flags and the configuration file into its
//! options, and `filter` and `proxy` move text to it and from it.

mod config;
mod filter;
mod input;
mod options;
mod proxy;
mod stderr;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};

use config::Config;
use options::Options;

const EXAMPLES: &str = "\
Examples:
  gh api repos/rust-lang/rust/issues | tof --fields number,title,user.login
  cargo test 2>&1 | tof --max-tokens 2000
  tof --exclude '*password' --stats response.json
  tof proxy -- npx -y @modelcontextprotocol/server-filesystem .";

const PROXY_EXAMPLES: &str = "\
With no limit on size, a result has at most 8000 tokens, and fewer if the client would truncate it.
The added tool read_result reads what was truncated.

Examples:
  tof proxy -- npx -y @modelcontextprotocol/server-filesystem .
  tof proxy --max-tokens 2000 --exclude '*password' -- python server.py
  tof proxy --config tof.toml --stats -- ./server";

/// Writes JSON, JSON Lines or any text as compact markdown for an LLM
#[derive(Parser)]
#[command(name = "tof", version, after_help = EXAMPLES)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,
    /// The file to read [default: standard input]
    file: Option<PathBuf>,
    /// Refuse input of more than this many bytes
    #[arg(long, value_name = "N", default_value_t = input::DEFAULT_MAX_INPUT_BYTES)]
    max_input_bytes: u64,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Command {
    /// Runs a stdio MCP server, and formats the results of its tools
    #[command(after_help = PROXY_EXAMPLES)]
    Proxy {
        /// The server's command and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
        server: Vec<OsString>,
        /// Tools that keep structuredContent and outputSchema beside their markdown. '*' or no value names all
        #[arg(long, value_name = "TOOLS", value_delimiter = ',', num_args = 0..=1)]
        #[arg(default_missing_value = "*")]
        keep_structured_content: Vec<String>,
        #[command(flatten)]
        flags: Flags,
    },
}

#[derive(Args)]
struct Flags {
    /// A TOML file of options. Flags take precedence over it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print tokens before and after to standard error
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    options: Options,
}

impl Flags {
    fn load_config(&self) -> Result<Config<'_>> {
        Config::load(self.config.as_deref(), &self.options)
    }
}

fn main() -> ExitCode {
    run_command(CommandLine::parse()).unwrap_or_else(|error| {
        stderr::print_line(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn run_command(arguments: CommandLine) -> Result<ExitCode> {
    match arguments.command {
        Some(Command::Proxy {
            server,
            keep_structured_content,
            flags,
        }) => {
            let adapter = flags.load_config()?.build_adapter(&keep_structured_content);
            proxy::run_proxy(&server, adapter, flags.stats)
        }
        None => {
            let file = arguments.file.filter(|file| file.as_os_str() != "-");
            filter::run_filter(
                file.as_deref(),
                arguments.max_input_bytes,
                &arguments.flags.load_config()?,
                arguments.flags.stats,
            )?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
