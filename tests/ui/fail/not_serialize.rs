use tool_output_format::format_output;

struct Ticket;

#[format_output]
fn list_tickets() -> Vec<Ticket> {
    vec![Ticket]
}

fn main() {}
