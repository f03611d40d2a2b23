//! Scaling benchmarks: pairs of inputs in which the second is ten times the size of the first.

use serde::Serialize;
use serde_json::{Map, Value, json};
use tool_output_format::ToolOutputFormat;

use crate::data::{self, EXCLUDE_PATTERNS};

/// Closures that format the small and the large input.
pub type WorkloadPair<'a> = [&'a dyn Fn() -> String; 2];

struct CaseRunner<F>(F);

impl<F: FnMut(&str, [WorkloadPair<'_>; 2])> CaseRunner<F> {
    fn run_case<T: Serialize>(
        &mut self,
        name: &str,
        format: &ToolOutputFormat,
        [small, large]: [T; 2],
    ) {
        let to_markdown = |input| format.auto_format(input);
        let to_json = |input| serde_json::to_string(input).expect("the data is valid JSON");
        self.0(
            name,
            [
                [&|| to_markdown(&small), &|| to_markdown(&large)],
                [&|| to_json(&small), &|| to_json(&large)],
            ],
        );
    }
}

fn generate_tickets_by_id(row_count: usize) -> Map<String, Value> {
    data::generate_tickets(row_count)
        .into_iter()
        .map(|ticket| (ticket.id.to_string(), json!(ticket)))
        .collect()
}

/// Calls `compare` with the name of each case, and its workloads for this library and for
/// serde_json.
pub fn for_each_case(compare: impl FnMut(&str, [WorkloadPair<'_>; 2])) {
    let mut runner = CaseRunner(compare);
    let wide = |columns| data::generate_wide_rows(20, columns);
    let articles = |lines| data::generate_articles(10, lines);
    let command_result = |bytes| json!(data::build_failed_command(&data::generate_log(bytes)));
    let embedded_json = |rows| json!({"body": json!(data::generate_tickets(rows)).to_string()});

    let unlimited = &ToolOutputFormat::new();
    runner.run_case(
        "2,000 to 20,000 rows",
        unlimited,
        [2_000, 20_000].map(data::generate_tickets),
    );
    runner.run_case(
        "20,000 to 200,000 rows",
        unlimited,
        [20_000, 200_000].map(data::generate_tickets),
    );
    runner.run_case(
        "100,000 to 1,000,000 rows",
        unlimited,
        [100_000, 1_000_000].map(data::generate_tickets),
    );
    runner.run_case(
        "2,000 to 20,000 nested rows",
        unlimited,
        [2_000, 20_000].map(data::generate_orders),
    );
    runner.run_case("200 to 2,000 columns", unlimited, [200, 2_000].map(wide));
    runner.run_case(
        "200 to 2,000 lines a text",
        unlimited,
        [200, 2_000].map(articles),
    );
    runner.run_case(
        "1 to 10 MB of coloured log",
        unlimited,
        [1_000_000, 10_000_000].map(command_result),
    );

    let truncating = &ToolOutputFormat::new().max_chars(2000);
    runner.run_case(
        "truncated: 5,000 to 50,000 rows",
        truncating,
        [5_000, 50_000].map(data::generate_tickets),
    );
    runner.run_case(
        "truncated: 2,000 to 20,000 nested rows",
        truncating,
        [2_000, 20_000].map(data::generate_orders),
    );
    runner.run_case(
        "truncated: 200 to 2,000 columns",
        truncating,
        [200, 2_000].map(wide),
    );
    runner.run_case(
        "truncated: 2,000 to 20,000 entries of a map",
        truncating,
        [2_000, 20_000].map(generate_tickets_by_id),
    );
    runner.run_case(
        "truncated: 2,000 to 20,000 rows in a string",
        truncating,
        [2_000, 20_000].map(embedded_json),
    );
    runner.run_case(
        "truncated: 1 to 10 MB of log",
        truncating,
        [1_000_000, 10_000_000].map(command_result),
    );

    let excluding = &ToolOutputFormat::new()
        .exclude(EXCLUDE_PATTERNS)
        .exclude(["owner", "login"]);
    runner.run_case(
        "`exclude`: 2,000 to 20,000 nested rows",
        excluding,
        [2_000, 20_000].map(data::generate_orders),
    );
    runner.run_case(
        "`exclude`: 2,000 to 20,000 rows in a string",
        excluding,
        [2_000, 20_000].map(embedded_json),
    );
}
