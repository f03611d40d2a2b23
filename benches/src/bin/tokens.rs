//! Counts the tokens of each JSON file in the given directories, in this format and in peer
//! formats.
//!
//! Usage: `tokens [--chart FILE.svg] DIRECTORY...`. The chart covers the first directory.

use std::error::Error;
use std::fmt::Write;

use bpe_openai::{Tokenizer, cl100k_base, o200k_base};
use serde_json::Value;
use tool_output_format::{JsonText, ToolOutputFormat};
use tool_output_format_benches::{compute_geometric_mean, read_files};

#[derive(Clone, Copy)]
struct TokenCounts {
    ours: f64,
    compact: f64,
    pretty: f64,
    toon: f64,
    gcf: f64,
}

impl TokenCounts {
    fn count_texts(texts: &[String; 5], tokenizer: &Tokenizer) -> Self {
        let [ours, compact, pretty, toon, gcf] = texts
            .each_ref()
            .map(|text| tokenizer.count(text.as_str()) as f64);
        Self {
            ours,
            compact,
            pretty,
            toon,
            gcf,
        }
    }

    fn get_min_peer_count(self) -> f64 {
        self.compact.min(self.toon).min(self.gcf)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut directories: Vec<String> = std::env::args().skip(1).collect();
    let mut chart_path = match directories.as_slice() {
        [flag, _, _, ..] if flag == "--chart" => directories.drain(..2).nth(1),
        [] => return Err("usage: tokens [--chart FILE.svg] DIRECTORY...".into()),
        _ => None,
    };
    for directory in directories {
        let mut o200k = Vec::new();
        let mut cl100k = Vec::new();
        println!(
            "\n## {directory}\n\n|file|ours|compact JSON|pretty JSON|TOON|GCF|ours / best peer|ours / compact|\n|-|-|-|-|-|-|-|-|"
        );
        for (name, json) in read_files(&directory, "json")? {
            let value: Value = serde_json::from_str(&json)?;
            // Every format gets the same parsed value.
            let texts = [
                ToolOutputFormat::new()
                    .try_format(&JsonText(value.to_string()))?
                    .into_text(),
                value.to_string(),
                serde_json::to_string_pretty(&value)?,
                toon_format::encode_default(&value)?,
                gcf::encode_generic(&value)?,
            ];
            let counts @ TokenCounts {
                ours,
                compact,
                pretty,
                toon,
                gcf,
            } = TokenCounts::count_texts(&texts, o200k_base());
            println!(
                "|{name}|{ours}|{compact}|{pretty}|{toon}|{gcf}|{:.2}|{:.2}|",
                ours / counts.get_min_peer_count(),
                ours / compact
            );
            o200k.push((name, counts));
            cl100k.push(TokenCounts::count_texts(&texts, cl100k_base()));
        }
        println!(
            "\n|tokenizer|ours|compact JSON|pretty JSON|TOON|GCF|geometric mean / best peer|sum / sum of best peers|\n|-|-|-|-|-|-|-|-|"
        );
        print_totals(
            "o200k",
            &o200k.iter().map(|(_, counts)| *counts).collect::<Vec<_>>(),
        );
        print_totals("cl100k", &cl100k);
        if let Some(path) = chart_path.take() {
            std::fs::write(path, render_chart(o200k)?)?;
        }
    }
    Ok(())
}

fn print_totals(tokenizer: &str, files: &[TokenCounts]) {
    let sum = |get_count: fn(TokenCounts) -> f64| files.iter().copied().map(get_count).sum::<f64>();
    let mean = compute_geometric_mean(
        files
            .iter()
            .map(|counts| counts.ours / counts.get_min_peer_count()),
    );
    println!(
        "|{tokenizer}|{}|{}|{}|{}|{}|{mean:.3}|{:.3}|",
        sum(|counts| counts.ours),
        sum(|counts| counts.compact),
        sum(|counts| counts.pretty),
        sum(|counts| counts.toon),
        sum(|counts| counts.gcf),
        sum(|counts| counts.ours) / sum(TokenCounts::get_min_peer_count),
    );
}

/// Draws each file's tokens relative to compact JSON: a bar for this library and a dot for each
/// peer.
fn render_chart(mut files: Vec<(String, TokenCounts)>) -> Result<String, std::fmt::Error> {
    const LEFT_MARGIN_PX: f64 = 215.0;
    const FULL_BAR_WIDTH_PX: f64 = 370.0;
    files.sort_by(|(_, a), (_, b)| (a.ours / a.compact).total_cmp(&(b.ours / b.compact)));
    let bottom = 62 + 18 * files.len();
    let mut svg = String::new();
    writeln!(
        svg,
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{}" font-family="sans-serif" font-size="12">"##,
        bottom + 28
    )?;
    writeln!(svg, r##"<rect width="100%" height="100%" fill="#fff"/>"##)?;
    writeln!(
        svg,
        r##"<text x="12" y="22" font-size="15" font-weight="bold">o200k tokens as a share of compact JSON (less is better)</text>"##
    )?;
    writeln!(
        svg,
        r##"<text x="{LEFT_MARGIN_PX}" y="46"><tspan fill="#2b6cb0">■ tool-output-format</tspan><tspan dx="18" fill="#c05621">● TOON</tspan><tspan dx="18">○ GCF</tspan></text>"##
    )?;
    for percent in (0..=125).step_by(25) {
        let x = LEFT_MARGIN_PX + FULL_BAR_WIDTH_PX * f64::from(percent) / 100.0;
        let stroke = if percent == 100 { "#555" } else { "#ddd" };
        writeln!(
            svg,
            r#"<path d="M{x} 56V{bottom}" stroke="{stroke}"/><text x="{x}" y="{}" text-anchor="middle">{percent}%</text>"#,
            bottom + 16
        )?;
    }
    for (row, (name, counts)) in files.iter().enumerate() {
        let y = 70 + 18 * row;
        let width = |tokens: f64| FULL_BAR_WIDTH_PX * tokens / counts.compact;
        let name = name.replace('&', "&amp;").replace('<', "&lt;");
        writeln!(
            svg,
            r#"<text x="{}" y="{}" text-anchor="end">{name}</text>"#,
            LEFT_MARGIN_PX - 8.0,
            y + 4
        )?;
        writeln!(
            svg,
            r##"<rect x="{LEFT_MARGIN_PX}" y="{}" width="{:.1}" height="12" fill="#2b6cb0"/>"##,
            y - 6,
            width(counts.ours)
        )?;
        writeln!(
            svg,
            r##"<circle cx="{:.1}" cy="{y}" r="4" fill="#c05621"/>"##,
            LEFT_MARGIN_PX + width(counts.toon)
        )?;
        writeln!(
            svg,
            r##"<circle cx="{:.1}" cy="{y}" r="4" fill="#fff" stroke="#000"/>"##,
            LEFT_MARGIN_PX + width(counts.gcf)
        )?;
    }
    Ok(svg + "</svg>\n")
}
