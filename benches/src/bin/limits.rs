//! Measures peak memory and time on very large and on adversarial input.

use std::cell::RefCell;
use std::hint::black_box;
use std::rc::Rc;
use std::time::Instant;

use peak_alloc::PeakAlloc;
use serde::{Serialize, Serializer};
use tool_output_format::{JsonText, Keep, TableStyle, ToolOutputFormat, format_tool_output};
use tool_output_format_benches::{data, growth};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const MIB: f64 = (1 << 20) as f64;

struct Measurement<T> {
    seconds: f64,
    /// The peak heap usage above the level at the start.
    peak_mib: f64,
    result: T,
}

fn measure_workload<T>(workload: impl FnOnce() -> T) -> Measurement<T> {
    // A capture error drops this thread's pooled buffers, so the workload must allocate its own.
    format_tool_output(&JsonText("["));
    HEAP.reset_peak_usage();
    let initial_bytes = HEAP.current_usage();
    let start = Instant::now();
    let result = black_box(workload());
    Measurement {
        seconds: start.elapsed().as_secs_f64(),
        peak_mib: (HEAP.peak_usage() - initial_bytes) as f64 / MIB,
        result,
    }
}

fn print_row(name: &str, workload: impl FnOnce() -> String) {
    let Measurement {
        seconds,
        peak_mib,
        result,
    } = measure_workload(workload);
    let output = if result.starts_with("**Error") {
        "refused".to_owned()
    } else {
        format!("{:.1} MiB", result.len() as f64 / MIB)
    };
    println!("|{name}|{seconds:.2} s|{peak_mib:.1} MiB|{output}|");
}

#[derive(Serialize)]
struct Reading {
    id: u64,
    sensor: &'static str,
    value: f64,
}

struct LazyRows<F>(F);

impl<F: Fn() -> I, I: Iterator<Item = Reading>> Serialize for LazyRows<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

fn print_lazy_rows(name: &str, rows: impl Serialize) {
    let json = measure_workload(|| serde_json::to_writer(std::io::sink(), &rows));
    for keep in [Keep::Auto, Keep::Head] {
        let format = ToolOutputFormat::new().max_chars(2000).keep(keep);
        let ours = measure_workload(|| format.auto_format(&rows));
        println!(
            "|{name}, `{keep:?}`|{:.4}|{:.2} MiB|",
            ours.seconds / json.seconds,
            ours.peak_mib
        );
    }
}

fn join_with_commas(count: usize, format_item: impl Fn(usize) -> String) -> String {
    (0..count).map(format_item).collect::<Vec<_>>().join(",")
}

fn generate_url_row(row_index: usize) -> String {
    let fields = join_with_commas(20_000, |n| {
        format!(r#""u{n}":"https://example.com/files/{n}/{row_index}""#)
    });
    format!("{{{fields}}}")
}

fn main() {
    print_lazy_input_table();
    print_peak_heap_tables();
    print_adversarial_input_table();
}

fn print_lazy_input_table() {
    println!(
        "|20 million lazy rows at `max_chars(2000)`|time / serde_json to a sink|peak heap|\n|-|-|-|"
    );
    let readings = || {
        (0..20_000_000).map(|id| Reading {
            id,
            sensor: "north",
            value: id as f64 / 8.0,
        })
    };
    print_lazy_rows("length known", LazyRows(readings));
    print_lazy_rows(
        "length unknown",
        LazyRows(|| readings().filter(|reading| black_box(reading.id) != u64::MAX)),
    );
}

fn print_peak_heap_tables() {
    println!("\n|peak heap|ratio|\n|-|-|");
    let rows = data::generate_tickets(1_000_000);
    let json = serde_json::to_string(&rows)
        .expect("the data is valid JSON")
        .len() as f64
        / MIB;
    println!(
        "|1 million rows / their compact JSON|{:.2}|",
        measure_workload(|| format_tool_output(&rows)).peak_mib / json
    );
    drop(rows);
    println!("\n|ten times the input|our peak heap|serde_json's|\n|-|-|-|");
    growth::for_each_case(|name, workload_pairs| {
        let [ours, json] = workload_pairs.map(|[small, large]| {
            measure_workload(large).peak_mib / measure_workload(small).peak_mib
        });
        println!("|{name}|{ours:.2}|{json:.2}|")
    });
}

fn print_adversarial_input_table() {
    println!("\n|hostile input|time|peak heap|output|\n|-|-|-|-|");
    #[derive(Serialize)]
    struct CyclicNode(RefCell<Vec<Rc<CyclicNode>>>);
    let node = Rc::new(CyclicNode(RefCell::default()));
    node.0.replace(vec![node.clone(), node.clone()]);
    print_row("a cycle that branches", || format_tool_output(&node));

    let sparse = format!(
        "[{}]",
        join_with_commas(50_000, |n| format!(r#"{{"k{n}":{n}}}"#))
    );
    print_row("50,000 rows with no key in common", || {
        format_tool_output(&JsonText(&sparse))
    });
    let urls = format!("[{}]", join_with_commas(3, generate_url_row));
    print_row("3 rows of 20,000 URL columns", || {
        format_tool_output(&JsonText(&urls))
    });

    for (name, character) in [("backticks", "`"), ("pipes", "|")] {
        let text = character.repeat(20_000_000);
        print_row(&format!("20 MB of {name}, alone"), || {
            format_tool_output(&text)
        });
        print_row(&format!("20 MB of {name}, in a cell"), || {
            ToolOutputFormat::new().format_table(&[[&text, "a"], ["b", "c"]])
        });
        print_row(&format!("20 MB of {name}, at `max_chars(2000)`"), || {
            ToolOutputFormat::new().max_chars(2000).auto_format(&text)
        });
    }
    for (name, text) in [
        ("10 MB of log", data::generate_log(10_000_000)),
        ("100 MB of log", data::generate_log(100_000_000)),
        (
            "20 MB of line breaks after an error",
            "error: lost".to_owned() + &"\n".repeat(20_000_000),
        ),
        (
            "20 MB of errors in one line",
            "start\n".to_owned() + &"error: a, ".repeat(2_000_000),
        ),
    ] {
        print_row(&format!("{name}, at `max_chars(2000)`"), || {
            ToolOutputFormat::new()
                .max_chars(2000)
                .auto_format(&data::build_failed_command(&text))
        });
    }
    let mut rows = data::generate_tickets(10_000);
    rows[0].subject = "word ".repeat(200_000);
    print_row("a 1 MB cell among 10,000 `Aligned` rows", || {
        ToolOutputFormat::new()
            .table_style(TableStyle::Aligned)
            .auto_format(&rows)
    });
}
