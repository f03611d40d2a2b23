use tool_output_format::format_output;

type Lookup<T> = Result<T, std::io::Error>;

#[format_output]
async fn list_numbers() -> Lookup<Vec<u32>> {
    Ok(vec![1, 2])
}

fn main() {}
