use tool_output_format::format_output;

fn to_uppercase(text: &str) -> String {
    text.to_uppercase()
}

#[format_output(with = to_uppercase)]
fn get_number() -> u32 {
    42
}

fn main() {}
