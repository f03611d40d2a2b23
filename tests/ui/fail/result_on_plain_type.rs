use tool_output_format::format_output;

#[format_output(result)]
fn list_numbers() -> Vec<u32> {
    vec![1, 2]
}

fn main() {}
