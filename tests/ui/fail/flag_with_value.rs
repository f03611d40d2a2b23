use tool_output_format::format_output;

#[format_output(format_errors = true)]
fn parse_number(text: &str) -> Result<u32, std::num::ParseIntError> {
    text.parse()
}

fn main() {}
