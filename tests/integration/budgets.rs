//! Output stays within its limits, matches the input, and reports exact omission counts.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::common::budget::assert_truncation_invariants;
use crate::common::generate::ValueGenerator;
use crate::common::gfm::{self, Block};
use crate::common::tree::Tree;
use crate::common::{KEEP_MODES, get_seeds, reader};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use tool_output_format::{Keep, Layout, Registry, TableStyle, ToolOutputFormat};

fn build_rows(row_count: usize) -> Vec<Value> {
    (0..row_count)
        .map(|id| json!({"id": id, "name": format!("item-{id}")}))
        .collect()
}

#[test]
fn output_fits_its_limits_for_any_value_and_layout() {
    for seed in get_seeds(500) {
        let mut generator = ValueGenerator::new(seed);
        assert_truncation_invariants(&generator.generate_value().to_string(), &mut generator);
    }
}

#[test]
fn output_is_valid_markdown_within_every_small_max_chars() {
    let values = [
        json!(build_rows(30)),
        json!({"items": build_rows(9), "next": "c"}),
        json!("word ".repeat(60)),
        json!("a = 1;\n".repeat(40)),
        json!([]),
        json!(12345),
    ];
    for value in &values {
        for max_chars in 0..320 {
            let format = ToolOutputFormat::new()
                .title("Title")
                .truncation_hint("Ask for less.")
                .keep(KEEP_MODES[max_chars % KEEP_MODES.len()])
                .max_chars(max_chars);
            for text in [
                format.auto_format(value),
                format.format_list(value),
                format.format_error(value, Some("tool")),
            ] {
                assert!(
                    text.chars().count() <= max_chars && text.is_empty() == (max_chars == 0),
                    "{max_chars}: {text}"
                );
                gfm::parse_blocks(&text).unwrap();
            }
        }
    }
}

/// What truncation omitted from the rows that it kept.
#[derive(Default)]
struct Omissions {
    char_count: usize,
    item_count: usize,
    /// The paths of the omitted fields, without array indexes.
    field_paths: BTreeSet<String>,
}

/// Returns `N` if `item` is the gap marker `… N left out`.
fn parse_gap_marker(item: &Value) -> Option<usize> {
    item.as_str()?
        .strip_prefix("… ")?
        .strip_suffix(" left out")?
        .parse()
        .ok()
}

impl Omissions {
    /// Adds what `shown` omits from `original`. Returns `None` if `shown` is not a truncation of
    /// `original`, or if a marker in it has the wrong count.
    fn add_difference(&mut self, shown: &Value, original: &Value, path: &str) -> Option<()> {
        match (shown, original) {
            _ if shown == original => {}
            (Value::String(shown), Value::String(original)) => {
                let (head, rest) = shown.split_once("…[")?;
                let (count, tail) = rest.split_once(" characters cut]")?;
                let omitted = original.strip_prefix(head)?.strip_suffix(tail)?;
                self.char_count += count
                    .parse::<usize>()
                    .ok()
                    .filter(|&count| count == omitted.chars().count())?;
            }
            (Value::Array(shown), Value::Array(original)) => {
                let mut original_items = original.iter();
                for item in shown {
                    match parse_gap_marker(item) {
                        Some(count) => {
                            self.item_count += original_items.nth(count - 1).map(|_| count)?
                        }
                        None => self.add_difference(item, original_items.next()?, path)?,
                    }
                }
                if original_items.next().is_some() {
                    return None;
                }
            }
            (Value::Object(shown), Value::Object(original)) => {
                if !shown
                    .keys()
                    .all(|key| original.contains_key(key) || key.starts_with('…'))
                {
                    return None;
                }
                for (key, original) in original {
                    let path = format!("{path}/{key:?}");
                    // A gap marker's key may collide with a key of the input.
                    match shown
                        .get(key)
                        .filter(|shown| parse_gap_marker(shown).is_none())
                    {
                        Some(shown) => self.add_difference(shown, original, &path)?,
                        None => _ = self.field_paths.insert(path),
                    }
                }
            }
            _ => return None,
        }
        Some(())
    }
}

fn is_truncation_of(shown: &Value, original: &Value) -> bool {
    Omissions::default()
        .add_difference(shown, original, "")
        .is_some()
}

/// Parses the number before `noun` in the `Left out:` list of `notice`. Returns 0 if it is absent.
fn parse_omitted_count(notice: &str, noun: &str) -> usize {
    let (_, omissions) = notice.rsplit_once("Left out:").unwrap_or_default();
    let prefix = omissions.split_once(noun).map_or("0", |(prefix, _)| prefix);
    prefix
        .trim_end()
        .rsplit(' ')
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

/// Returns the rows of each JSON code block in `blocks`, without gap markers.
fn parse_row_groups(blocks: &[Block]) -> Vec<Vec<Value>> {
    let mut row_groups = Vec::new();
    for block in blocks {
        if let Block::Code(json) = block {
            let mut rows: Vec<Value> = serde_json::from_str(json).unwrap();
            rows.retain(|row| parse_gap_marker(row).is_none());
            row_groups.push(rows);
        }
    }
    row_groups
}

/// Asserts that the rows of `row_groups` are truncations of `original_rows`, in order. The first
/// group must be a prefix. Later groups contain anomalous rows, which may be any subsequence.
fn compute_omissions(
    row_groups: &[Vec<Value>],
    original_rows: &[Value],
    output: &str,
) -> Omissions {
    let mut omissions = Omissions::default();
    let mut remaining_rows = original_rows.iter();
    for (group_index, rows) in row_groups.iter().enumerate() {
        for row in rows {
            let is_match = remaining_rows
                .find(|original| group_index == 0 || is_truncation_of(row, original))
                .and_then(|original| omissions.add_difference(row, original, ""))
                .is_some();
            assert!(is_match, "{row} does not match the input:\n{output}");
        }
    }
    omissions
}

/// Uses `Layout::Json`, which has no layout rules to reverse, so that every truncation is checked.
#[test]
fn truncated_output_matches_the_input_and_reports_exact_counts() {
    let mut cases_with_omitted_chars = 0;
    let mut cases_with_omitted_items = 0;
    let mut cases_with_omitted_fields = 0;
    for seed in get_seeds(1100) {
        let mut generator = ValueGenerator::new(seed);
        let value = generator.generate_value();
        let Some(original_rows) = value.as_array().filter(|rows| rows.len() >= 2) else {
            continue;
        };
        // In JSON, a gap marker cannot be distinguished from an equal string of the input.
        if value.to_string().contains("left out") {
            continue;
        }
        let keep = generator.pick_one(&[Keep::Auto, Keep::Head]);
        let format = ToolOutputFormat::new()
            .layout(Layout::Json)
            .keep(keep)
            .max_chars(generator.0.usize(300..3000));
        let page = format.try_format(&value).unwrap();
        let blocks = gfm::parse_blocks(page.text()).unwrap();
        let [Block::Code(_), .., Block::Paragraph(notice)] = &blocks[..] else {
            assert!(!page.is_truncated() || page.rows_shown() == 0, "{page}");
            continue;
        };
        let row_groups = parse_row_groups(&blocks);
        let omissions = compute_omissions(&row_groups, original_rows, page.text());

        let total_count = page.rows_total();
        let shown_count: usize = row_groups.iter().map(Vec::len).sum();
        let leading_count = row_groups[0].len();
        let anomalous_count = row_groups.last().unwrap().len();
        assert_eq!(leading_count, page.rows_shown());
        let expected_prefixes = [
            format!("Showing {shown_count} of {total_count} rows"),
            format!(
                "Showing the first {leading_count} of {total_count} rows, and {anomalous_count} that"
            ),
        ];
        assert_eq!(
            expected_prefixes
                .iter()
                .any(|prefix| notice.starts_with(prefix)),
            leading_count < total_count,
            "{page}"
        );

        // The rows of a tree are counted separately from other nested items.
        let reported_item_count = parse_omitted_count(notice, "nested item");
        if notice.contains("At all depths: ") {
            assert!(reported_item_count <= omissions.item_count, "{page}");
        } else {
            assert_eq!(reported_item_count, omissions.item_count, "{page}");
        }
        assert_eq!(
            parse_omitted_count(notice, "character"),
            omissions.char_count,
            "{page}"
        );
        // The notice also counts the fields that occur only in omitted rows.
        let reports_fields =
            notice.contains("Fields left out") || parse_omitted_count(notice, "field") > 0;
        assert!(reports_fields || omissions.field_paths.is_empty(), "{page}");

        cases_with_omitted_chars += usize::from(omissions.char_count > 0);
        cases_with_omitted_items += usize::from(omissions.item_count > 0);
        cases_with_omitted_fields += usize::from(!omissions.field_paths.is_empty());
    }
    assert!(cases_with_omitted_chars >= 5, "{cases_with_omitted_chars}");
    assert!(cases_with_omitted_items >= 5, "{cases_with_omitted_items}");
    assert!(
        cases_with_omitted_fields >= 5,
        "{cases_with_omitted_fields}"
    );
}

#[test]
fn untruncated_rows_of_a_page_round_trip() {
    let mut checked_count = 0;
    for seed in get_seeds(500) {
        let mut generator = ValueGenerator::new(seed);
        let Value::Array(items) = generator.generate_value() else {
            continue;
        };
        let format = ToolOutputFormat::new()
            .exact_text(true)
            .offset(0)
            .max_chars(generator.0.usize(200..6000));
        let page = format.try_format(&items).unwrap();
        let Some((body, notice)) = page
            .text()
            .rsplit_once("\n\nShowing ")
            .filter(|_| items.len() > 1)
        else {
            continue;
        };
        if page.rows_shown() > 1 {
            assert!(!notice.contains("Left out"), "{page}");
            let expected = Tree::parse(&json!(items[..page.rows_shown()]).to_string()).unwrap();
            assert!(
                reader::read(body).is_ok_and(|actual| actual == expected),
                "{page}"
            );
            checked_count += 1;
        }
    }
    assert!(checked_count > 20, "{checked_count}");
}

/// A sequence that is serialized without a length hint.
struct UnknownLengthList<'a>(&'a [Value]);

impl Serialize for UnknownLengthList<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().filter(|_| true))
    }
}

/// Returns the `N` of each `item-N` in `text`.
fn extract_item_ids(text: &str) -> impl Iterator<Item = usize> {
    text.split("item-").skip(1).map(|rest| {
        let digits = rest.split(|c: char| !c.is_ascii_digit()).next().unwrap();
        digits.parse().unwrap()
    })
}

/// Asserts that the pages of `value` show each id in `0..row_count` exactly once, under each kind
/// of limit and each `Keep` mode.
fn assert_pages_show_each_row_once<T: Serialize>(value: &T, row_count: usize) {
    let formats = [
        ToolOutputFormat::new().max_rows(7),
        ToolOutputFormat::new().max_chars(330),
        ToolOutputFormat::new().max_by(12, |text| text.lines().count()),
    ];
    for format in formats
        .iter()
        .flat_map(|format| KEEP_MODES.map(|keep| format.clone().keep(keep)))
    {
        let mut offset = 0;
        let mut shown_ids = Vec::new();
        loop {
            let page = format.clone().offset(offset).try_format(value).unwrap();
            shown_ids.extend(extract_item_ids(page.text()));
            offset += page.rows_shown();
            assert_eq!(shown_ids.len(), offset, "{page}");
            assert_eq!(page.rows_total(), row_count, "{page}");
            assert_eq!(page.is_truncated(), offset < row_count, "{page}");
            assert!(page.rows_shown() > 0, "{page}");
            if !page.is_truncated() {
                break;
            }
        }
        shown_ids.sort_unstable();
        assert_eq!(shown_ids, Vec::from_iter(0..row_count));
    }
}

#[test]
fn pagination_shows_every_row_exactly_once() {
    let rows = build_rows(401);
    assert_pages_show_each_row_once(&rows, 401);
    assert_pages_show_each_row_once(&UnknownLengthList(&rows), 401);

    let envelope = json!({"data": {"items": rows, "tags": ["a", "b"]}, "next": "c"});
    assert_pages_show_each_row_once(&envelope, 401);

    let rows_by_id: Value = rows
        .iter()
        .map(|row| (format!("k{}", row["id"]), row.clone()))
        .collect();
    assert_pages_show_each_row_once(&rows_by_id, 401);

    let names_by_id: Value = rows
        .iter()
        .map(|row| (format!("k{}", row["id"]), row["name"].clone()))
        .collect();
    assert_pages_show_each_row_once(&json!({"names": names_by_id}), 401);

    let source_code: String = (0..90).map(|id| format!("x = item-{id};\n")).collect();
    assert_pages_show_each_row_once(&source_code, 90);
}

fn format_last_line(format: ToolOutputFormat, value: Value) -> String {
    let output = format.auto_format(&value);
    output.lines().last().unwrap().to_owned()
}

#[test]
fn notice_reports_the_ranges_and_counts_of_rows() {
    assert_eq!(
        format_last_line(ToolOutputFormat::new().max_rows(10), json!(build_rows(10))),
        "|9|item-9|"
    );
    assert_eq!(
        format_last_line(
            ToolOutputFormat::new()
                .max_rows(10)
                .truncation_hint("Use `offset`."),
            json!(build_rows(11))
        ),
        "Showing 10 of 11 rows (1 left out). Use `offset`."
    );
    assert_eq!(
        format_last_line(
            ToolOutputFormat::new().max_rows(5).keep(Keep::Ends),
            json!(build_rows(80))
        ),
        "Showing 5 of 80 rows (rows 1-3 and 79-80; 75 left out)."
    );
    assert_eq!(
        format_last_line(
            ToolOutputFormat::new()
                .offset(78)
                .truncation_hint("Unsaid."),
            json!(build_rows(80))
        ),
        "Showing 2 of 80 rows (rows 79-80). This is the end."
    );
    assert_eq!(
        format_last_line(
            ToolOutputFormat::new().max_rows(5),
            json!({"items": build_rows(40), "next": "c"})
        ),
        "Showing 5 of 40 rows in items (35 left out of this page)."
    );
    assert_eq!(
        ToolOutputFormat::new()
            .offset(80)
            .auto_format(&build_rows(80)),
        "Offset 80 is past the end: there are 80 rows."
    );
    assert_eq!(
        ToolOutputFormat::new().offset(5).auto_format("a\nb"),
        "Offset 5 is past the end: there are 2 lines."
    );
    assert_eq!(
        ToolOutputFormat::new()
            .max_rows(0)
            .auto_format(&build_rows(3)),
        "Showing 0 of 3 rows (3 left out)."
    );
    assert_eq!(
        ToolOutputFormat::new()
            .max_chars(3)
            .auto_format(&build_rows(80)),
        "…"
    );
}

#[test]
fn rows_total_counts_a_list_after_many_fields_under_a_small_budget() {
    let mut record: serde_json::Map<_, _> = (0..100).map(|n| (format!("k{n}"), json!(n))).collect();
    record.insert("rows".to_owned(), json!(build_rows(3)));
    assert_eq!(
        ToolOutputFormat::new()
            .max_chars(10)
            .try_format(&record)
            .unwrap()
            .rows_total(),
        3
    );
}

#[test]
fn notice_is_shortened_before_small_fields_are_dropped() {
    let value = json!({"items": build_rows(80), "next_cursor": "abc", "total": 80});
    assert_eq!(
        ToolOutputFormat::new().max_chars(120).auto_format(&value),
        "- next_cursor: abc\n- total: 80\n\n## items (2 of 80)\n|id|name|\n|-|-|\n|0|item-0|\n|1|item-1|\n\nShowing 2 of 80 rows."
    );
}

#[test]
fn omitting_only_a_line_break_counts_as_truncation() {
    assert!(
        ToolOutputFormat::new()
            .max_chars(5)
            .try_format("Done\n\n")
            .unwrap()
            .is_truncated()
    );
}

#[test]
fn last_page_is_shown_even_if_a_shorter_page_with_the_hint_exceeds_the_limit() {
    let format = ToolOutputFormat::new()
        .offset(1)
        .truncation_hint("A long hint. ".repeat(9));
    let text = "one two\nthree\nfour\nfive\nsix";
    let last_page = format.auto_format(text);
    assert_eq!(
        format.max_chars(last_page.len()).auto_format(text),
        last_page
    );
}

#[test]
fn low_priority_fields_are_dropped_first_and_only_when_over_budget() {
    let rows: Vec<_> = (0..3)
        .map(|id| json!({"id": id, "raw": format!("{id}{}", "x".repeat(60)), "tag": id}))
        .collect();
    let format = ToolOutputFormat::new().low_priority(["raw", "tag"]);
    assert_eq!(
        format.clone().max_chars(1000).auto_format(&rows),
        ToolOutputFormat::new().auto_format(&rows)
    );
    assert_eq!(
        format.max_chars(100).auto_format(&rows),
        "|id|tag|\n|-|-|\n|0|0|\n|1|1|\n|2|2|\n\nFields given up: raw."
    );
}

#[test]
fn oversized_first_row_is_truncated_so_that_later_rows_fit() {
    for large_value in [
        json!("word ".repeat(5000)),
        json!(build_rows(5000)),
        json!(format!("https://example.com/{}", "a".repeat(5000))),
    ] {
        let mut rows = build_rows(8);
        rows[0]["extra"] = large_value;
        let page = ToolOutputFormat::new()
            .max_chars(900)
            .try_format(&rows)
            .unwrap();
        assert_eq!(page.rows_shown(), 8, "{page}");
    }
}

#[test]
fn cursors_and_urls_are_not_truncated_and_lists_share_the_budget() {
    let url = format!("https://example.com/{}", "p".repeat(300));
    let cursor = "c".repeat(400);
    let value = json!({"asks": build_rows(500), "bids": build_rows(500), "body": "word ".repeat(900), "next_cursor": cursor, "url": url});
    let text = ToolOutputFormat::new()
        .max_chars(1600)
        .keep(Keep::Head)
        .auto_format(&value);
    assert!(
        text.contains(&url) && text.contains(&cursor) && text.matches("|5|item-5|").count() == 2,
        "{text}"
    );
    assert!(text.chars().count() > 1550, "{text}");
}

#[test]
fn truncation_never_splits_a_grapheme() {
    let grapheme = "👨‍👩‍👧‍👦";
    for (max_chars, keep) in (0..200).flat_map(|max_chars| KEEP_MODES.map(|keep| (max_chars, keep)))
    {
        for value in [
            json!(grapheme.repeat(99)),
            json!({"a": grapheme.repeat(99)}),
        ] {
            let text = ToolOutputFormat::new()
                .max_chars(max_chars)
                .keep(keep)
                .auto_format(&value);
            assert!(
                !text
                    .replace(grapheme, "")
                    .contains(['👨', '👩', '👧', '👦', '\u{200d}']),
                "{text}"
            );
        }
    }
}

#[test]
fn truncated_formatter_output_has_valid_tables_fences_and_code_spans() {
    let registry = Registry::new();
    let markdown = format!(
        "## Page\n\n|a|b|\n|-|-|\n{}\n```sh\n{}```\n\n{}",
        "|1|2|\n".repeat(12),
        "# <b>\n".repeat(12),
        "see `<b> and <i>` ".repeat(20)
    );
    registry.register_formatter("tool", move |_: &u8| markdown.clone());
    for (max_chars, keep) in (0..560).flat_map(|max_chars| KEEP_MODES.map(|keep| (max_chars, keep)))
    {
        let text = ToolOutputFormat::new()
            .registry(registry.clone())
            .max_chars(max_chars)
            .keep(keep)
            .format_for_tool("tool", &1);
        assert!(text.chars().count() <= max_chars);
        for block in gfm::parse_blocks(&text).unwrap_or_else(|error| panic!("{error}\n{text}")) {
            match block {
                Block::Table(lines) => assert!(
                    lines[0] == ["a", "b"] && lines[1..].iter().all(|row| *row == ["1", "2"]),
                    "{text}"
                ),
                Block::Paragraph(line) => assert!(!line.contains(['|', '`']), "{text}"),
                _ => {}
            }
        }
    }
}

#[test]
fn truncation_work_is_bounded_by_the_budget_not_the_input_size() {
    struct CountingRow<'a> {
        id: usize,
        serialize_count: &'a AtomicUsize,
    }

    impl Serialize for CountingRow<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            self.serialize_count.fetch_add(1, Relaxed);
            json!({"id": self.id, "text": "some words"}).serialize(serializer)
        }
    }

    #[derive(Debug, Default)]
    struct MeasureStats {
        call_count: AtomicUsize,
        max_text_bytes: AtomicUsize,
    }

    impl MeasureStats {
        fn measure_bytes(&self, text: &str) -> usize {
            self.call_count.fetch_add(1, Relaxed);
            self.max_text_bytes.fetch_max(text.len(), Relaxed);
            text.len()
        }
    }

    for keep in KEEP_MODES {
        let serialize_count = &AtomicUsize::new(0);
        let rows: Vec<_> = (0..300_000)
            .map(|id| CountingRow {
                id,
                serialize_count,
            })
            .collect();
        let stats = Arc::new(MeasureStats::default());
        let shared_stats = Arc::clone(&stats);
        let page = ToolOutputFormat::new()
            .max_by(2000, move |text| shared_stats.measure_bytes(text))
            .keep(keep)
            .offset(100_000)
            .try_format(&rows)
            .unwrap();
        assert_eq!(page.rows_total(), 300_000);
        assert!(serialize_count.load(Relaxed) < 1100, "{serialize_count:?}");
        assert!(stats.call_count.load(Relaxed) < 40, "{stats:?}");
        assert!(stats.max_text_bytes.load(Relaxed) < 4200, "{stats:?}");
    }
}

#[cfg(feature = "tokens")]
#[test]
fn max_tokens_uses_the_exact_token_count() {
    let count_tokens = |text: &str| bpe_openai::o200k_base().count(text);
    for value in [
        json!(build_rows(300)),
        json!("東京の天気は晴れです。".repeat(60)),
        json!(vec!["<|endoftext|>"; 200]),
    ] {
        for max_tokens in [0, 1, 20, 100, 400] {
            let token_count = count_tokens(
                &ToolOutputFormat::new()
                    .max_tokens(max_tokens)
                    .auto_format(&value),
            );
            assert!(
                token_count <= max_tokens
                    && (max_tokens < 100 || token_count * 10 > max_tokens * 9),
                "{token_count} of {max_tokens}"
            );
        }
        let untruncated = ToolOutputFormat::new().auto_format(&value);
        assert_eq!(
            ToolOutputFormat::new()
                .max_tokens(count_tokens(&untruncated))
                .auto_format(&value),
            untruncated
        );
    }
}

#[test]
fn truncated_json_layout_is_valid_json() {
    let value = json!({"items": build_rows(50), "text": "word ".repeat(200)});
    let text = ToolOutputFormat::new()
        .layout(Layout::Json)
        .table_style(TableStyle::Aligned)
        .max_chars(600)
        .auto_format(&value);
    let [Block::Code(json), Block::Paragraph(_)] = &gfm::parse_blocks(&text).unwrap()[..] else {
        panic!("{text}")
    };
    assert_eq!(
        serde_json::from_str::<Value>(json).unwrap()["items"][1],
        value["items"][1]
    );
}
