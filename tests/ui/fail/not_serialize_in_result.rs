use tool_output_format::format_output;

struct Ticket;

#[format_output]
async fn get_ticket() -> Result<Ticket, String> {
    Ok(Ticket)
}

fn main() {}
