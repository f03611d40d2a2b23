//! Compares formatting time with serde_json and with other LLM formats, in one run.
//!
//! Usage: `cargo bench --bench speed -- [--only=SUITE,...] [DIRECTORY...]`
//!
//! The directories contain `.json` and `.log` files. `SUITES` lists the names that `--only`
//! accepts.

mod adapter;
mod store;
mod timer;

use std::time::Instant;

use serde::Serialize;
use serde_json::Value;
use timer::{Timer, consume_value};
use tool_output_format::{
    JsonText, Keep, Registry, TableStyle, ToolOutputFormat, format_output, format_tool_output,
};
use tool_output_format_benches::data::{self, Ticket};
use tool_output_format_benches::{compute_geometric_mean, growth, read_files};

const ROW_COUNTS: [usize; 3] = [5, 200, 20_000];

type Suite = fn(&mut Bench);

const SUITES: [(&str, Suite); 9] = [
    ("shapes", Bench::run_shapes),
    ("files", Bench::run_files),
    ("logs", Bench::run_logs),
    ("exclude", Bench::run_exclude),
    ("runs", Bench::run_character_runs),
    ("store", Bench::run_store),
    ("interfaces", Bench::run_interfaces),
    ("macro", Bench::run_macro_overhead),
    ("growth", Bench::run_growth),
];

/// Collects the result tables in `lines`, to print them after Criterion's output.
struct Bench {
    timer: Timer,
    directories: Vec<String>,
    lines: Vec<String>,
}

fn main() {
    let (flags, directories): (Vec<String>, _) = std::env::args()
        .skip(1)
        .partition(|argument| argument.starts_with("--"));
    let names: Vec<&str> = match flags.iter().find_map(|flag| flag.strip_prefix("--only=")) {
        Some(names) => names.split(',').collect(),
        None => SUITES.map(|(name, _)| name).to_vec(),
    };
    let mut bench = Bench {
        timer: Timer::new(),
        directories,
        lines: Vec::new(),
    };
    for name in names {
        let suite = SUITES.iter().find(|(suite_name, _)| *suite_name == name);
        let (_, run_suite) = suite.unwrap_or_else(|| panic!("unknown suite `{name}` in --only"));
        run_suite(&mut bench);
    }
    println!("\n# Results\n{}", bench.lines.join("\n"));
}

#[format_output]
fn format_without_options(rows: &[Ticket]) -> &[Ticket] {
    rows
}

#[format_output(max_chars = 500, empty_message = "No ticket matched.")]
fn format_with_options(rows: &[Ticket]) -> &[Ticket] {
    rows
}

fn format_csv(rows: &[Ticket]) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.serialize(row).expect("the row is flat");
    }
    let bytes = writer.into_inner().expect("writing to a Vec succeeds");
    String::from_utf8(bytes).expect("the CSV is UTF-8")
}

impl Bench {
    /// Reads the files with `extension` in all input directories.
    fn read_inputs(&self, extension: &str) -> Vec<(String, String)> {
        let read = |directory| read_files(directory, extension).expect("the directory is readable");
        self.directories.iter().flat_map(read).collect()
    }

    fn start_table(&mut self, title: &str, columns: &[&str]) {
        self.lines.push(format!(
            "\n## {title}\n\n|{}|\n|{}",
            columns.join("|"),
            "-|".repeat(columns.len())
        ));
    }

    fn add_row(&mut self, name: &str, ratios: &[f64]) {
        let ratios: Vec<String> = ratios
            .iter()
            .map(|ratio| format!("{ratio:.*}", if *ratio < 0.1 { 3 } else { 2 }))
            .collect();
        self.lines.push(format!("|{name}|{}|", ratios.join("|")));
    }

    fn add_mean_row<const N: usize>(&mut self, name: &str, rows: &[[f64; N]]) {
        if rows.is_empty() {
            return;
        }
        self.add_row(
            name,
            &std::array::from_fn::<_, N, _>(|column| {
                compute_geometric_mean(rows.iter().map(|row| row[column]))
            }),
        );
    }

    /// Returns the times of this library and of each peer format relative to serde_json, followed
    /// by the fastest peer's time relative to this library. `as_value` provides the `Value` that
    /// GCF requires.
    fn compare_with_peers<T: Serialize, V: std::borrow::Borrow<Value>>(
        &mut self,
        value: &T,
        as_value: impl Fn() -> V,
    ) -> [f64; 5] {
        let [json, ours, toon, serde_toon, gcf] = self.timer.measure_all([
            &|| consume_value(serde_json::to_string(value)),
            &|| consume_value(format_tool_output(value)),
            &|| consume_value(toon_format::encode_default(value).expect("TOON encodes")),
            &|| consume_value(serde_toon::to_string(value).expect("TOON encodes")),
            &|| consume_value(gcf::encode_generic(as_value().borrow()).expect("GCF encodes")),
        ]);
        [
            ours / json,
            toon / json,
            serde_toon / json,
            gcf / json,
            toon.min(serde_toon).min(gcf) / ours,
        ]
    }

    fn add_comparison_row<T: Serialize>(&mut self, name: &str, value: &T) -> [f64; 5] {
        let ratios = self.compare_with_peers(value, || {
            serde_json::to_value(value).expect("the data serializes")
        });
        self.add_row(name, &ratios);
        ratios
    }

    fn run_shapes(&mut self) {
        let columns = [
            "data",
            "ours",
            "toon-format",
            "serde_toon",
            "gcf",
            "fastest of these / ours",
        ];
        self.start_table("Time / serde_json::to_string", &columns);
        let tickets = ROW_COUNTS.map(|count| {
            self.add_comparison_row(&format!("{count} tickets"), &data::generate_tickets(count))
        });
        self.add_mean_row("tickets, geometric mean", &tickets);
        let users = ROW_COUNTS.map(|count| {
            self.add_comparison_row(&format!("{count} users"), &data::generate_users(count))
        });
        self.add_mean_row("users, geometric mean", &users);
        let stations = ROW_COUNTS.map(|count| {
            self.add_comparison_row(
                &format!("{count} stations"),
                &data::generate_stations(count),
            )
        });
        self.add_mean_row("stations, geometric mean", &stations);
        self.add_comparison_row("200 rows of long text", &data::generate_articles(200, 20));
        self.add_comparison_row(
            "200 non-ASCII rows",
            &data::generate_non_ascii_articles(200),
        );
        self.add_comparison_row("200 nested rows", &data::generate_orders(200));
        self.add_comparison_row("200 rows of 60 columns", &data::generate_wide_rows(200, 60));
    }

    fn run_files(&mut self) {
        let columns = [
            "file",
            "ours",
            "toon-format",
            "serde_toon",
            "gcf",
            "fastest of these / ours",
            "at max_chars(2000)",
            "JsonText / from_str",
        ];
        self.start_table("Files as Values: time / serde_json::to_string", &columns);
        let budgeted = ToolOutputFormat::new().max_chars(2000);
        let mut results = Vec::new();
        for (name, json) in self.read_inputs("json") {
            let value: Value = serde_json::from_str(&json).expect("the data is valid JSON");
            let [ours, toon, serde_toon, gcf, speedup] = self.compare_with_peers(&value, || &value);
            let truncated = self
                .timer
                .measure_ratio(&|| consume_value(budgeted.auto_format(&value)), &|| {
                    consume_value(serde_json::to_string(&value))
                });
            let json_text = self.timer.measure_ratio(
                &|| consume_value(format_tool_output(&JsonText(&json))),
                &|| consume_value(serde_json::from_str::<Value>(&json)),
            );
            results.push([ours, toon, serde_toon, gcf, speedup, truncated, json_text]);
            self.add_row(&name, &results[results.len() - 1]);
        }
        self.add_mean_row("files, geometric mean", &results);
    }

    fn run_logs(&mut self) {
        let title = "Logs as `{exit_code, stdout}`: time / serde_json::to_string of the text";
        self.start_table(title, &["log", "at max_chars(2000)", "at max_tokens(2000)"]);
        let formats = [
            ToolOutputFormat::new().max_chars(2000),
            ToolOutputFormat::new().max_tokens(2000),
        ];
        let mut results = Vec::new();
        for (name, log) in self.read_inputs("log") {
            let truncate = |format: &ToolOutputFormat| {
                consume_value(format.auto_format(&data::build_failed_command(&log)))
            };
            let [json, chars, tokens] = self.timer.measure_all([
                &|| consume_value(serde_json::to_string(&log)),
                &|| truncate(&formats[0]),
                &|| truncate(&formats[1]),
            ]);
            results.push([chars / json, tokens / json]);
            self.add_row(&name, &results[results.len() - 1]);
        }
        self.add_mean_row("logs, geometric mean", &results);
    }

    fn run_exclude(&mut self) {
        self.start_table(
            "`exclude` with five names and globs",
            &["data", "time / ours without it"],
        );
        for count in ROW_COUNTS {
            let overhead = self.measure_exclude_overhead(&data::generate_tickets(count));
            self.add_row(&format!("{count} tickets"), &overhead);
        }
        let overhead = self.measure_exclude_overhead(&data::generate_orders(200));
        self.add_row("200 nested rows", &overhead);
        let overhead = self.measure_exclude_overhead(&data::generate_articles(200, 20));
        self.add_row("200 rows of long text", &overhead);
        let parse = |(_, json): (_, String)| {
            serde_json::from_str::<Value>(&json).expect("the data is valid JSON")
        };
        let values = self.read_inputs("json").into_iter().map(parse);
        let overheads: Vec<_> = values
            .map(|value| self.measure_exclude_overhead(&value))
            .collect();
        self.add_mean_row("files, geometric mean", &overheads);
    }

    fn measure_exclude_overhead(&mut self, value: &impl Serialize) -> [f64; 1] {
        let plain = ToolOutputFormat::new();
        let excluding = ToolOutputFormat::new().exclude(data::EXCLUDE_PATTERNS);
        [self
            .timer
            .measure_ratio(&|| consume_value(excluding.auto_format(value)), &|| {
                consume_value(plain.auto_format(value))
            })]
    }

    fn run_character_runs(&mut self) {
        const INPUT_BYTES: usize = 3_000_000;
        self.start_table(
            "3 MB of one character at `max_tokens(25000)`",
            &["character", "time / that of prose"],
        );
        let format = ToolOutputFormat::new().max_tokens(25_000);
        let prose = data::generate_prose(INPUT_BYTES);
        for character in ['-', '=', ' ', '\n', 'a', '─'] {
            let run = character
                .to_string()
                .repeat(INPUT_BYTES / character.len_utf8());
            let ratio = self
                .timer
                .measure_ratio(&|| consume_value(format.auto_format(&run)), &|| {
                    consume_value(format.auto_format(&prose))
                });
            self.add_row(&format!("`{character:?}`"), &[ratio]);
        }
    }

    fn run_store(&mut self) {
        let title = format!("`read_result` on {} tickets", store::ROW_COUNT);
        self.start_table(
            &title,
            &[
                "query",
                "time / `from_str` to a `Value`",
                "time / `from_str` to structs",
            ],
        );
        for (query, ratio) in store::measure_queries(&mut self.timer) {
            self.add_row(&format!("`{query}`"), &ratio);
        }
    }

    fn run_interfaces(&mut self) {
        self.start_table(
            "Each interface on tickets: time / serde_json::to_string",
            &["interface", "5", "200", "20,000"],
        );
        let inputs = ROW_COUNTS.map(|size| {
            let rows = data::generate_tickets(size);
            (
                serde_json::to_string(&rows).expect("the data is valid JSON"),
                rows,
            )
        });
        let mut measure_interface = |name: &str, workload: &dyn Fn(&[Ticket], &str) -> String| {
            let ratios = inputs.each_ref().map(|(json, rows)| {
                self.timer
                    .measure_ratio(&|| consume_value(workload(rows, json)), &|| {
                        consume_value(serde_json::to_string(rows))
                    })
            });
            self.add_row(name, &ratios);
        };
        let registry = Registry::new();
        registry.register_formatter("typed", |rows: &Vec<Ticket>| rows.len().to_string());
        registry.register_formatter("untyped", |rows: &Value| rows[0]["id"].to_string());
        let template = "{% for row in value %}- {{ row.id }}: {{ row.subject }} ({{ row.state }})\n{% endfor %}";
        registry
            .register_template("template", template)
            .expect("the template is valid");
        let new_format = || ToolOutputFormat::new().registry(registry.clone());
        let plain = new_format();

        measure_interface("`#[format_output]`", &|rows, _| {
            format_without_options(rows)
        });
        measure_interface("`format_table`", &|rows, _| plain.format_table(rows));
        measure_interface("`format_list`", &|rows, _| plain.format_list(rows));
        measure_interface("`format_dict`", &|rows, _| plain.format_dict(rows));
        measure_interface("`format_json`", &|rows, _| plain.format_json(rows));
        measure_interface("`JsonText`", &|_, json| plain.auto_format(&JsonText(json)));
        measure_interface("typed closure", &|rows, _| {
            plain.format_for_tool("typed", rows)
        });
        measure_interface("untyped closure", &|rows, _| {
            plain.format_for_tool("untyped", rows)
        });
        measure_interface("template", &|rows, _| {
            plain.format_for_tool("template", rows)
        });
        for (name, format) in [
            ("`Aligned`", new_format().table_style(TableStyle::Aligned)),
            ("HTML", new_format().table_style(TableStyle::Html)),
            ("`exclude`", new_format().exclude(["owner"])),
            ("`max_rows(20)`", new_format().max_rows(20)),
            ("`max_chars(2000)`", new_format().max_chars(2000)),
            (
                "`max_chars(2000)`, `Keep::Head`",
                new_format().max_chars(2000).keep(Keep::Head),
            ),
            (
                "`max_chars(2000)`, `Keep::Tail`",
                new_format().max_chars(2000).keep(Keep::Tail),
            ),
            (
                "`max_by(2000, str::len)`",
                new_format().max_by(2000, str::len),
            ),
            ("`max_tokens(500)`", new_format().max_tokens(500)),
        ] {
            format.auto_format("This loads the tokenizer.");
            measure_interface(name, &|rows, _| format.auto_format(rows));
        }
        measure_interface("peer: `csv`", &|rows, _| format_csv(rows));
        measure_interface("peer: `tabled`", &|rows, _| {
            tabled::Table::new(rows)
                .with(tabled::settings::Style::markdown())
                .to_string()
        });
        let slowdown = inputs.map(|(.., rows)| adapter::measure_slowdown(&mut self.timer, rows));
        self.add_row("rmcp call with the adapter / without it", &slowdown);
    }

    fn run_macro_overhead(&mut self) {
        self.start_table("The macro on 5 rows", &["comparison", "ratio"]);
        // These differences are small relative to the machine's noise, so use more rounds.
        let default_round_count = std::mem::replace(&mut self.timer.round_count, 40);
        tool_output_format::register_formatter("another_tool", |_: &Value| String::new());
        let rows = data::generate_tickets(5);
        let direct = ToolOutputFormat::new()
            .max_chars(500)
            .empty_message("No ticket matched.");
        let ratio = self
            .timer
            .measure_ratio(&|| consume_value(format_without_options(&rows)), &|| {
                consume_value(format_tool_output(&rows))
            });
        self.add_row("bare macro / direct call", &[ratio]);
        let ratio = self
            .timer
            .measure_ratio(&|| consume_value(format_with_options(&rows)), &|| {
                consume_value(direct.auto_format(&rows))
            });
        self.add_row("macro with options / direct call", &[ratio]);

        // Two threads also contend for the CPU cache and clock speed, so the baseline is the direct
        // call on two threads.
        let workloads = [format_without_options, format_tool_output::<[Ticket]>];
        let [through_registry, direct] =
            self.timer.measure_all_with(workloads, |bencher, workload| {
                bencher.iter_custom(|calls| {
                    let start = Instant::now();
                    let repeat = || (0..calls).for_each(|_| consume_value(workload(&rows)));
                    std::thread::scope(|scope| {
                        [scope.spawn(repeat), scope.spawn(repeat)].map(drop)
                    });
                    start.elapsed()
                });
            });
        self.add_row(
            "on two threads at once, macro / direct call",
            &[through_registry / direct],
        );
        self.timer.round_count = default_round_count;
    }

    fn run_growth(&mut self) {
        self.start_table(
            "Ten times the input",
            &["input", "our time", "serde_json's time"],
        );
        growth::for_each_case(|name, workload_pairs| {
            let ratios = workload_pairs.map(|[small, large]| {
                self.timer
                    .measure_ratio(&|| consume_value(large()), &|| consume_value(small()))
            });
            self.add_row(name, &ratios);
        });
    }
}
