//! A tool with custom output: a typed result, and a format function that builds a `Report`.
//!
//! `cargo run --example liquidity_report`

use serde::Serialize;
use tool_output_format::helpers::{fmt_slippage, fmt_timestamp, liquidity_badge};
use tool_output_format::{Report, format_output};

/// The order books of several markets at one instant.
#[derive(Serialize)]
pub struct Liquidity {
    /// ISO 8601, with any offset.
    pub updated_at: String,
    pub markets: Vec<Market>,
}

/// The best bid and ask of one market, and the slippage of larger orders.
#[derive(Serialize)]
pub struct Market {
    pub symbol: String,
    pub bid: f64,
    pub ask: f64,
    pub slippage: Vec<Slippage>,
}

/// The difference between the fill price and the mid price, in percent. It is `None` if the order
/// book cannot fill the order.
#[derive(Serialize)]
pub struct Slippage {
    pub size_usd: u64,
    pub buy_pct: Option<f64>,
    pub sell_pct: Option<f64>,
}

#[derive(Serialize)]
struct SlippageRow {
    #[serde(rename = "Order size")]
    size: String,
    #[serde(rename = "Buy slippage")]
    buy: String,
    #[serde(rename = "Sell slippage")]
    sell: String,
}

/// Formats the report. This is a pure function, so it can be tested without calling the tool.
pub fn format_liquidity(liquidity: &Liquidity) -> String {
    let mut report = Report::new()
        .heading(1, "Liquidity report")
        .note(format!("Updated: {}", fmt_timestamp(&liquidity.updated_at)));
    if liquidity.markets.is_empty() {
        report = report.line("No market is open.");
    }
    for (index, market) in liquidity.markets.iter().enumerate() {
        if index > 0 {
            report = report.rule();
        }
        report = add_market(report, market);
    }
    report.to_string()
}

fn add_market(report: Report, market: &Market) -> Report {
    let Market {
        symbol, bid, ask, ..
    } = market;
    let spread_pct = (ask - bid) / bid.midpoint(*ask) * 100.0;
    let badge = liquidity_badge(spread_pct);
    let rows: Vec<SlippageRow> = market.slippage.iter().map(format_slippage_row).collect();
    report
        .heading(2, format!("{symbol}: spread {spread_pct:.3}% {badge}"))
        .line(format!("Bid: {bid} · Ask: {ask}"))
        .table(&rows)
}

fn format_slippage_row(slippage: &Slippage) -> SlippageRow {
    SlippageRow {
        size: format!("${}", slippage.size_usd),
        buy: fmt_slippage(slippage.buy_pct),
        sell: fmt_slippage(slippage.sell_pct),
    }
}

/// Builds sample data. `slippage` has the buy and sell percentages for three order sizes.
fn build_sample_market(
    symbol: &str,
    bid: f64,
    ask: f64,
    slippage: [(Option<f64>, Option<f64>); 3],
) -> Market {
    Market {
        symbol: symbol.to_owned(),
        bid,
        ask,
        slippage: [1_000, 10_000, 100_000]
            .into_iter()
            .zip(slippage)
            .map(|(size_usd, (buy_pct, sell_pct))| Slippage {
                size_usd,
                buy_pct,
                sell_pct,
            })
            .collect(),
    }
}

#[format_output(with = format_liquidity, max_chars = 4000)]
fn get_liquidity() -> Liquidity {
    let liquid = [
        (Some(0.008), Some(-0.008)),
        (Some(0.019), Some(-0.021)),
        (Some(0.052), Some(-0.061)),
    ];
    let illiquid = [
        (Some(0.61), Some(-0.64)),
        (Some(2.35), Some(-3.1)),
        (Some(9.8), None),
    ];
    Liquidity {
        updated_at: "2026-04-13T17:10:33+02:00".to_owned(),
        markets: vec![
            build_sample_market("BTC-USD", 64_995.0, 65_005.0, liquid),
            build_sample_market("ORE-USD", 0.497, 0.503, illiquid),
        ],
    }
}

fn main() {
    println!("{}", get_liquidity());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_market(symbol: &str, bid: f64, ask: f64) -> Market {
        Market {
            symbol: symbol.to_owned(),
            bid,
            ask,
            slippage: vec![Slippage {
                size_usd: 1000,
                buy_pct: Some(0.052),
                sell_pct: None,
            }],
        }
    }

    fn format_markets(markets: Vec<Market>) -> String {
        let updated_at = "2026-04-13T17:10:33+02:00".to_owned();
        format_liquidity(&Liquidity {
            updated_at,
            markets,
        })
    }

    #[test]
    fn market_section_has_heading_prices_and_table() {
        let expected = "\
# Liquidity report

*Updated: 2026-04-13 15:10:33 UTC*

## A-USD: spread 1.000% 🟡

Bid: 99.5 · Ask: 100.5

|Order size|Buy slippage|Sell slippage|
|-|-|-|
|$1000|+0.052%|—|";
        assert_eq!(
            format_markets(vec![build_market("A-USD", 99.5, 100.5)]),
            expected
        );
    }

    #[test]
    fn horizontal_rules_appear_only_between_markets() {
        let text = format_markets(vec![
            build_market("A", 99.9, 100.1),
            build_market("B", 95.0, 105.0),
        ]);
        let sections: Vec<&str> = text.split("\n---\n").collect();
        assert_eq!(sections.len(), 2, "{text}");
        assert!(sections[0].contains("## A: spread 0.200% ✅"), "{text}");
        assert!(sections[1].contains("## B: spread 10.000% 🔴"), "{text}");
    }

    #[test]
    fn report_without_markets_shows_empty_message() {
        assert!(format_markets(Vec::new()).ends_with("No market is open."));
    }
}
