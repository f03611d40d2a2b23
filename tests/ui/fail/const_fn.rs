use tool_output_format::format_output;

#[format_output]
const fn get_number() -> u32 {
    42
}

fn main() {
    let _: String = get_number();
}
