//! Annotated tools, and a formatter that overrides one of them.
//!
//! `cargo run --example quickstart`

use serde::{Deserialize, Serialize};
use tool_output_format::{format_output, register_formatter};

#[derive(Serialize, Deserialize)]
struct Ticket {
    id: String,
    subject: String,
    state: String,
}

#[derive(Serialize)]
struct Queue {
    name: &'static str,
    open: usize,
    median_wait_hours: f32,
}

/// The body returns `Vec<Ticket>`, which the macro converts to a markdown `String`.
#[format_output(max_chars = 500, empty_message = "No ticket matched.")]
fn find_tickets(query: &str) -> Vec<Ticket> {
    let tickets = [
        ("t_7", "Printer offline", "open"),
        ("t_8", "Printer out of toner", "closed"),
        ("t_9", "Cannot log in", "open"),
    ];
    tickets
        .into_iter()
        .filter(|(_, subject, _)| subject.contains(query))
        .map(|(id, subject, state)| Ticket {
            id: id.into(),
            subject: subject.into(),
            state: state.into(),
        })
        .collect()
}

/// The return type remains a `Result`, so the caller can still detect an error.
#[format_output(title = "Queue", format_errors)]
fn show_queue(name: &str) -> Result<Queue, String> {
    match name {
        "support" => Ok(Queue {
            name: "support",
            open: 2,
            median_wait_hours: 1.5,
        }),
        _ => Err(format!("there is no queue named {name}")),
    }
}

fn main() {
    print_section("A list of records is a table", &find_tickets("Printer"));
    print_section("An empty result says so", &find_tickets("Scanner"));

    let (Ok(text) | Err(text)) = show_queue("support");
    print_section("One record is bullets", &text);
    let (Ok(text) | Err(text)) = show_queue("sales");
    print_section("An error names its tool", &text);

    register_formatter("find_tickets", |tickets: &Vec<Ticket>| {
        let open = tickets.iter().filter(|ticket| ticket.state == "open");
        format!("{} found, {} open.", tickets.len(), open.count())
    });
    print_section("A registered formatter wins", &find_tickets("Printer"));
}

fn print_section(caption: &str, text: &str) {
    println!("=== {caption}\n{text}\n");
}
