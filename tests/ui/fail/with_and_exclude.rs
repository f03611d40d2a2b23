use tool_output_format::format_output;

#[format_output(with = u8::to_string, exclude = ["pin"])]
fn get_card() -> u8 {
    1
}

#[format_output(fields = ["name"], with = u8::to_string)]
fn get_user() -> u8 {
    1
}

fn main() {}
