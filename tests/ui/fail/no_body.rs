use tool_output_format::format_output;

trait Tool {
    #[format_output]
    fn list_numbers(&self) -> Vec<u32>;
}

fn main() {}
