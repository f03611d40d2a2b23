use tool_output_format::format_output;

#[format_output]
struct Ticket;

fn main() {
    let _ = Ticket;
}
