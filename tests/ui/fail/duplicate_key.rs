use tool_output_format::format_output;

#[format_output(max_chars = 500, title = "Numbers", max_chars = 600)]
fn list_numbers() -> Vec<u32> {
    vec![1, 2]
}

fn main() {
    let _: String = list_numbers();
}
