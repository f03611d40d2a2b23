use tool_output_format::format_output;

trait Tool {
    fn run(&self) -> String;
}

impl Tool for u32 {
    #[format_output(raw = run_raw)]
    fn run(&self) -> u32 {
        *self
    }
}

fn main() {}
