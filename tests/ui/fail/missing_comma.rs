use tool_output_format::format_output;

#[format_output(max_chars = 500 max_rows = 5)]
fn list_numbers() -> Vec<u32> {
    vec![1, 2]
}

fn main() {
    let _: String = list_numbers();
}
