use tool_output_format::format_output;

#[format_output(raw = list_numbers_raw)]
fn list_numbers() -> Vec<u32> {
    let first = ;
    vec![first]
}

fn main() {}
