//! `#[format_output]` on each kind of function. The pedantic lints also check its expansion.
#![warn(clippy::pedantic)]

use std::cell::Cell;
use std::error::Error;
use std::fmt::{self, Display};
use std::io;
use std::num::ParseIntError;
use std::pin::Pin;
use std::sync::LazyLock;

use anyhow::Context;
use serde::Serialize;
use tokio::task::yield_now;
use tool_output_format::{
    Keep, Labels, Layout, Registry, TableStyle, ToolOutputFormat, format_output,
    format_tool_output, register_formatter,
};

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Ticket {
    id: u32,
    subject: &'static str,
    priority: f64,
}

impl Ticket {
    fn new(id: u32, subject: &'static str, priority: f64) -> Self {
        Self {
            id,
            subject,
            priority,
        }
    }
}

fn build_tickets() -> Vec<Ticket> {
    vec![
        Ticket::new(1, "Printer offline", 0.925),
        Ticket::new(2, "Cannot log in", 0.4),
        Ticket::new(3, "Disk full", 0.75),
    ]
}

fn format_tickets(format: &ToolOutputFormat) -> String {
    format.auto_format(&build_tickets())
}

fn format_tickets_with_defaults() -> String {
    format_tool_output(&build_tickets())
}

fn assert_send<F: Future + Send>(future: F) -> F {
    future
}

struct Page {
    offset: usize,
}

mod options {
    use super::*;

    #[test]
    fn attribute_without_arguments_uses_the_default_format() {
        #[format_output]
        fn list_without_parentheses() -> Vec<Ticket> {
            build_tickets()
        }
        #[format_output()]
        fn list_with_empty_parentheses() -> Vec<Ticket> {
            build_tickets()
        }

        assert!(list_without_parentheses().contains("Printer offline"));
        assert_eq!(list_without_parentheses(), format_tickets_with_defaults());
        assert_eq!(
            list_with_empty_parentheses(),
            format_tickets_with_defaults()
        );
    }

    #[test]
    fn each_option_is_equivalent_to_its_builder_method() {
        const MAX_CHARS: usize = 500;

        #[format_output(
            title = "Tickets",
            fields = ["subject", "priority", "id"],
            exclude = ["id"],
            empty_message = "None.",
            item_label = "Ticket",
            layout = Layout::Table,
            table_style = TableStyle::Spaced,
            labels = Labels::TitleCase,
            precision = 1,
            factor = false,
            max_chars = MAX_CHARS,
            max_rows = 1,
            max_by = (20, |text: &str| text.lines().count()),
            keep = Keep::Head,
            low_priority = ["priority"],
            offset = 1,
            truncation_hint = "Ask for the next page.",
            redact = |text| text.replace("Printer", "Device").into(),
            exact_text = true,
            registry = Registry::new(),
        )]
        fn list_with_all_options() -> Vec<Ticket> {
            build_tickets()
        }

        let format = ToolOutputFormat::new()
            .title("Tickets")
            .fields(["subject", "priority"])
            .layout(Layout::Table)
            .table_style(TableStyle::Spaced)
            .labels(Labels::TitleCase)
            .precision(1)
            .factor(false)
            .max_rows(1)
            .low_priority(["priority"])
            .offset(1)
            .truncation_hint("Ask for the next page.")
            .redact(|text| text.replace("Printer", "Device").into())
            .exact_text(true);
        assert!(list_with_all_options().contains("Cannot log in"));
        assert_eq!(list_with_all_options(), format_tickets(&format));
    }

    #[test]
    fn max_by_takes_a_limit_and_a_measure() {
        #[format_output(max_by = (120, str::len))]
        fn list_many_tickets() -> Vec<Ticket> {
            vec![build_tickets(); 20].concat()
        }

        assert!((1..=120).contains(&list_many_tickets().len()));
    }

    #[cfg(feature = "tokens")]
    #[test]
    fn max_tokens_limits_the_token_count() {
        #[format_output(max_tokens = 40)]
        fn list_numbers() -> Vec<u32> {
            (0..1000).collect()
        }

        assert!((1..=40).contains(&bpe_openai::o200k_base().count(list_numbers().as_str())));
    }

    #[test]
    fn options_can_use_parameters_that_the_body_moves() {
        #[format_output(offset = offset, title = format!("About {topic}"))]
        fn get_page(Page { offset }: Page, topic: String) -> Vec<Ticket> {
            drop(topic);
            build_tickets()
        }

        for offset in 0..2 {
            let format = ToolOutputFormat::new().offset(offset).title("About IT");
            assert_eq!(
                get_page(Page { offset }, "IT".into()),
                format_tickets(&format)
            );
        }
    }

    #[test]
    fn base_accepts_a_value_a_reference_or_a_static() {
        static BASE_FORMAT: LazyLock<ToolOutputFormat> = LazyLock::new(build_base_format);
        fn build_base_format() -> ToolOutputFormat {
            ToolOutputFormat::new().title("Tickets").max_rows(1)
        }
        #[format_output(max_rows = 2, base = build_base_format())]
        fn list_with_base_value() -> Vec<Ticket> {
            build_tickets()
        }
        #[format_output(base = format, max_rows = 2)]
        fn list_with_base_reference(format: &ToolOutputFormat) -> Vec<Ticket> {
            build_tickets()
        }
        #[format_output(base = BASE_FORMAT, max_rows = 2)]
        fn list_with_base_static() -> Vec<Ticket> {
            build_tickets()
        }
        #[format_output(base = &BASE_FORMAT, max_rows = 2)]
        fn list_with_base_borrowed_static() -> Vec<Ticket> {
            build_tickets()
        }

        let expected = format_tickets(&build_base_format().max_rows(2));
        assert_eq!(list_with_base_value(), expected);
        assert_eq!(list_with_base_reference(&build_base_format()), expected);
        assert_eq!(list_with_base_static(), expected);
        assert_eq!(list_with_base_borrowed_static(), expected);
    }
}

mod signatures {
    use super::*;

    struct TicketQueue {
        tickets: Vec<Ticket>,
    }

    impl TicketQueue {
        fn new() -> Self {
            Self {
                tickets: build_tickets(),
            }
        }

        #[format_output]
        fn close_first(&mut self) -> &[Ticket] {
            self.tickets.remove(0);
            &self.tickets
        }

        #[format_output(max_rows = self.tickets.len() + 1)]
        async fn reopen(&mut self, ticket: Ticket) -> &mut Vec<Ticket> {
            yield_now().await;
            self.tickets.insert(0, ticket);
            &mut self.tickets
        }

        #[format_output]
        fn into_tickets(self) -> Vec<Ticket> {
            self.tickets
        }
    }

    #[tokio::test]
    async fn methods_return_borrows_of_self() {
        let mut queue = TicketQueue::new();
        assert_eq!(
            queue.close_first(),
            format_tool_output(&build_tickets()[1..])
        );
        assert_eq!(
            assert_send(queue.reopen(build_tickets().remove(0))).await,
            format_tickets_with_defaults()
        );
        assert_eq!(queue.into_tickets(), format_tickets_with_defaults());
    }

    #[test]
    fn signature_can_have_generics_lifetimes_and_impl_trait() {
        #[format_output]
        fn get_first<T, const N: usize>(items: &[T; N]) -> Option<&T>
        where
            T: Serialize,
        {
            items.first()
        }
        #[format_output]
        fn get_longer<'a>(left: &'a str, right: &'a str) -> &'a str {
            if left.len() > right.len() {
                return left;
            }
            right
        }
        #[format_output]
        fn take_tickets(count: impl Into<usize>) -> impl Serialize {
            build_tickets()[..count.into()].to_vec()
        }

        assert_eq!(get_first(&[7, 8]), "7");
        assert_eq!(get_longer("three", "two"), "three");
        assert_eq!(take_tickets(3_u8), format_tickets_with_defaults());
    }

    #[test]
    fn omitted_return_type_is_formatted_as_unit() {
        #[format_output]
        fn increment(call_count: &mut u32) {
            *call_count += 1;
        }
        #[format_output]
        fn validate_number(text: &str) -> Result<(), ParseIntError> {
            text.parse::<u32>().map(drop)
        }

        let mut call_count = 0;
        assert_eq!(Ok(increment(&mut call_count)), validate_number("1"));
        assert_eq!(call_count, 1);
    }

    #[tokio::test]
    async fn a_future_stays_send_with_an_argument_that_is_not_sync() {
        #[format_output(title = "Count")]
        async fn get_count(counter: Cell<u32>) -> u32 {
            yield_now().await;
            counter.get()
        }

        assert!(assert_send(get_count(Cell::new(7))).await.ends_with('7'));
    }

    #[tokio::test]
    async fn function_that_returns_a_future_runs_its_body_eagerly() {
        #[format_output]
        fn load_opaque(started: &mut bool) -> impl Future<Output = Vec<Ticket>> + Send + use<> {
            *started = true;
            async { build_tickets() }
        }
        #[format_output]
        fn echo_boxed(text: &str) -> Pin<Box<dyn Future<Output = io::Result<&str>> + Send + '_>> {
            if text.is_empty() {
                return Box::pin(async { Err(io::Error::other("empty")) });
            }
            Box::pin(async move { Ok(text) })
        }

        let mut started = false;
        let future = load_opaque(&mut started);
        assert!(started);
        assert_eq!(future.await, format_tickets_with_defaults());
        assert_eq!(echo_boxed("word").await.unwrap(), "word");
        assert_eq!(echo_boxed("").await.unwrap_err().to_string(), "empty");
    }

    #[tokio::test]
    async fn attribute_applies_to_trait_impls_and_default_methods() {
        trait Tool {
            fn list(&self) -> String;
            async fn load(&self) -> io::Result<String>;

            #[format_output]
            fn get_version(&self) -> u32 {
                2
            }
        }

        impl Tool for TicketQueue {
            #[format_output]
            fn list(&self) -> &[Ticket] {
                &self.tickets
            }

            #[format_output]
            async fn load(&self) -> io::Result<&[Ticket]> {
                Ok(&self.tickets)
            }
        }

        assert_eq!(TicketQueue::new().list(), format_tickets_with_defaults());
        assert_eq!(
            TicketQueue::new().load().await.unwrap(),
            format_tickets_with_defaults()
        );
        assert_eq!(TicketQueue::new().get_version(), "2");
    }

    #[tokio::test]
    async fn option_can_use_a_destructured_async_trait_parameter() {
        #[async_trait::async_trait]
        trait Tool {
            async fn get_page(&self, page: Page, count: &str) -> anyhow::Result<String>;
        }

        #[async_trait::async_trait]
        impl Tool for TicketQueue {
            #[format_output(offset = offset, max_rows = self.tickets.len())]
            async fn get_page(
                &self,
                Page { offset }: Page,
                count: &str,
            ) -> anyhow::Result<&[Ticket]> {
                yield_now().await;
                Ok(&self.tickets[..count.parse()?])
            }
        }

        let tool: &dyn Tool = &TicketQueue::new();
        let text = assert_send(tool.get_page(Page { offset: 1 }, "3"))
            .await
            .unwrap();
        assert_eq!(text, format_tickets(&ToolOutputFormat::new().offset(1)));
        assert!(tool.get_page(Page { offset: 0 }, "many").await.is_err());
    }
}

mod results {
    use super::*;

    #[derive(Debug)]
    struct ErrorWithSource {
        message: &'static str,
        cause: io::Error,
    }

    impl ErrorWithSource {
        fn new(message: &'static str) -> Self {
            Self {
                message,
                cause: io::Error::other("disk full"),
            }
        }
    }

    impl Display for ErrorWithSource {
        fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str(self.message)
        }
    }

    impl Error for ErrorWithSource {
        fn source(&self) -> Option<&(dyn Error + 'static)> {
            Some(&self.cause)
        }
    }

    fn build_expected_error(tool: &str, message: &str) -> Result<String, String> {
        Err(format!("**Error in {tool}:** {message}"))
    }

    #[tokio::test]
    async fn errors_are_propagated_and_coerced_to_the_declared_type() {
        #[format_output]
        fn parse(text: &str) -> Result<u32, ParseIntError> {
            Ok(text.parse::<u32>()? + 1)
        }
        #[format_output]
        async fn parse_boxed(text: &str) -> Result<u32, Box<dyn Error + Send + Sync>> {
            if text.is_empty() {
                return Err(Box::new(ErrorWithSource::new("empty")));
            }
            yield_now().await;
            Ok(text.parse()?)
        }

        assert_eq!(parse("6"), Ok("7".to_owned()));
        assert_eq!(parse("six"), Err("six".parse::<u32>().unwrap_err()));
        assert_eq!(assert_send(parse_boxed("7")).await.unwrap(), "7");
        assert!(parse_boxed("").await.unwrap_err().is::<ErrorWithSource>());
        assert!(parse_boxed("six").await.unwrap_err().is::<ParseIntError>());
    }

    #[test]
    fn result_aliases_keep_their_error_type() {
        type Listing<E, T> = Result<Vec<T>, E>;

        #[format_output(result)]
        fn list_tickets(online: bool) -> Listing<u16, Ticket> {
            online.then(build_tickets).ok_or(503)
        }
        #[format_output]
        fn parse_opaque(text: &str) -> anyhow::Result<impl Serialize> {
            Ok(text.parse::<u32>()?)
        }

        assert_eq!(list_tickets(true), Ok(format_tickets_with_defaults()));
        assert_eq!(list_tickets(false), Err(503));
        assert_eq!(parse_opaque("7").unwrap(), "7");
        assert!(parse_opaque("six").unwrap_err().is::<ParseIntError>());
    }

    #[test]
    fn type_whose_name_only_ends_in_result_is_formatted_as_data() {
        #[derive(Serialize)]
        struct SearchResult {
            hits: u32,
        }

        #[format_output]
        fn search() -> SearchResult {
            SearchResult { hits: 3 }
        }

        assert_eq!(search(), format_tool_output(&SearchResult { hits: 3 }));
    }

    #[test]
    fn format_errors_prints_the_causes_of_each_kind_of_error() {
        #[format_output(format_errors)]
        fn fail_concrete() -> Result<u32, ErrorWithSource> {
            Err(ErrorWithSource::new("cannot save"))
        }
        #[format_output(format_errors)]
        fn fail_boxed() -> Result<u32, Box<dyn Error>> {
            Err(ErrorWithSource::new("cannot save").into())
        }
        #[format_output(format_errors, name = "export")]
        fn fail_with_context() -> anyhow::Result<u32> {
            Err(ErrorWithSource::new("cannot save")).context("no export")
        }
        #[format_output(format_errors)]
        fn require_id(id: Option<u32>) -> Result<u32, &'static str> {
            id.ok_or("no such user")
        }

        assert_eq!(
            fail_concrete(),
            build_expected_error("fail_concrete", "cannot save: disk full")
        );
        assert_eq!(
            fail_boxed(),
            build_expected_error("fail_boxed", "cannot save: disk full")
        );
        assert_eq!(
            fail_with_context(),
            build_expected_error("export", "no export: cannot save: disk full")
        );
        assert_eq!(
            require_id(None),
            build_expected_error("require_id", "no such user")
        );
        assert_eq!(require_id(Some(7)), Ok("7".to_owned()));
    }

    #[test]
    fn format_errors_does_not_repeat_a_printed_cause() {
        #[format_output(format_errors)]
        fn save() -> Result<u32, ErrorWithSource> {
            Err(ErrorWithSource::new("cannot save: disk full"))
        }

        assert_eq!(
            save(),
            build_expected_error("save", "cannot save: disk full")
        );
    }
}

mod formatters {
    use super::*;

    fn format_ticket_count(tickets: &[Ticket]) -> String {
        format!("{} open", tickets.len())
    }

    fn register_stub_formatter(name: &'static str) {
        register_formatter(name, move |_: &serde_json::Value| {
            format!("registered {name}")
        });
    }

    #[test]
    fn registered_formatter_overrides_the_with_argument() {
        #[format_output(with = format_ticket_count)]
        fn get_summary() -> Vec<Ticket> {
            build_tickets()
        }
        #[format_output(with = |tickets| tickets[0].subject.to_owned())]
        fn get_headline() -> Vec<Ticket> {
            build_tickets()
        }

        assert_eq!(get_summary(), "3 open");
        assert_eq!(get_headline(), "Printer offline");
        register_stub_formatter("get_summary");
        assert_eq!(get_summary(), "registered get_summary");
    }

    #[test]
    fn max_chars_limits_the_output_of_the_with_argument() {
        #[format_output(with = |count| "word ".repeat(*count), max_chars = 100)]
        fn count_words() -> usize {
            500
        }

        assert!(count_words().starts_with("word"));
        assert!(count_words().chars().count() <= 100);
    }

    #[test]
    fn registry_key_is_the_name_argument_or_the_function_name_without_raw_prefix() {
        struct Tools(u32);

        impl Tools {
            #[format_output]
            fn r#move(&self) -> u32 {
                self.0
            }
        }

        #[format_output]
        fn r#match() -> u32 {
            1
        }
        #[format_output(name = "renamed")]
        fn get_number() -> u32 {
            1
        }

        ["move", "match", "renamed"]
            .into_iter()
            .for_each(register_stub_formatter);
        assert_eq!(Tools(1).r#move(), "registered move");
        assert_eq!(r#match(), "registered match");
        assert_eq!(get_number(), "registered renamed");
    }

    #[cfg(feature = "rmcp")]
    #[tokio::test]
    async fn registry_key_is_the_name_in_the_rmcp_tool_attribute() {
        struct Server;

        impl Server {
            #[format_output(raw = count_above_raw)]
            #[rmcp::tool(description = "Counts", name = "upper")]
            async fn count_above(&self) -> u32 {
                yield_now().await;
                1
            }

            #[rmcp::tool(name = "lower")]
            #[format_output]
            async fn count_below(&self) -> u32 {
                1
            }
        }

        ["upper", "lower"]
            .into_iter()
            .for_each(register_stub_formatter);
        assert_eq!(Server::count_above_tool_attr().name, "upper");
        assert_eq!(Server.count_above().await, "registered upper");
        assert_eq!(Server.count_below().await, "registered lower");
        assert_eq!(Server.count_above_raw().await, 1);
    }
}

mod raw {
    use super::*;

    struct TicketQueue(Vec<Ticket>);

    impl TicketQueue {
        #[format_output(raw = list_raw)]
        async fn list(&self) -> &[Ticket] {
            yield_now().await;
            &self.0
        }

        #[format_output(raw = list_samples_raw)]
        fn list_samples() -> Vec<Ticket> {
            Self(build_tickets()).0
        }
    }

    #[tokio::test]
    async fn raw_copies_free_functions_methods_and_associated_functions() {
        #[format_output(raw = get_page_raw, offset = offset)]
        fn get_page(Page { offset }: Page) -> Vec<Ticket> {
            let tickets: Vec<Ticket> = build_tickets();
            let _: &'static str = tickets[0].subject;
            tickets
        }

        assert_eq!(get_page_raw(Page { offset: 0 }), build_tickets());
        assert_eq!(get_page(Page { offset: 0 }), format_tickets_with_defaults());
        assert_eq!(
            TicketQueue(build_tickets()).list_raw().await,
            build_tickets()
        );
        assert_eq!(
            TicketQueue(build_tickets()).list().await,
            format_tickets_with_defaults()
        );
        assert_eq!(TicketQueue::list_samples_raw(), build_tickets());
        assert_eq!(TicketQueue::list_samples(), format_tickets_with_defaults());
    }
}

#[cfg(feature = "store")]
#[test]
fn result_store_argument_adds_a_read_result_call() {
    #[format_output(max_chars = 200, result_store = store.clone())]
    fn list_numbers(store: &tool_output_format::ResultStore) -> Vec<u32> {
        (0..500).collect()
    }
    assert!(list_numbers(&tool_output_format::ResultStore::new()).contains("read_result {"));
}

#[test]
fn returned_iterator_is_formatted_as_its_items() {
    #[format_output]
    fn list_ids() -> impl Iterator<Item = u32> {
        0..3
    }
    #[format_output(format_errors)]
    fn parse_ids(text: &str) -> Result<impl ExactSizeIterator<Item = u32>, String> {
        let ids: Vec<&str> = text.split(',').collect();
        Ok(ids.into_iter().map(|id| id.parse().unwrap()))
    }
    #[format_output(empty_message = "No word.")]
    fn list_words(text: &str) -> Box<dyn Iterator<Item = &str> + '_> {
        Box::new(text.split_whitespace())
    }
    #[format_output(with = |ids| format!("{} ids", ids.len()))]
    fn count_ids() -> impl IntoIterator<Item = u32> {
        0..3
    }

    assert_eq!(list_ids(), "- 0\n- 1\n- 2");
    assert_eq!(parse_ids("4,5").unwrap(), "- 4\n- 5");
    assert_eq!(list_words("a b"), "- a\n- b");
    assert_eq!(list_words(" "), "No word.");
    assert_eq!(count_ids(), "3 ids");
}

#[test]
fn returned_iterator_is_read_lazily() {
    #[format_output(max_rows = 2, keep = Keep::Head)]
    fn list_ids(read_count: &Cell<u32>) -> impl Iterator<Item = u32> {
        (0..1_000_000_000).inspect(|_| read_count.set(read_count.get() + 1))
    }

    let read_count = Cell::new(0);
    assert!(list_ids(&read_count).starts_with("- 0\n- 1\n\nShowing 2 of 1000000000 rows"));
    assert!(read_count.get() < 100, "{read_count:?}");
}
