//! The expansion adds no warning, and keeps docs and visibility.
#![deny(warnings, missing_docs, unused, unused_qualifications, unused_results)]
#![deny(rust_2018_idioms, single_use_lifetimes, unused_lifetimes)]

/// Tools.
pub mod tools {
    use std::convert::Infallible;

    use tool_output_format::format_output;

    /// A body on one line.
    #[format_output]
    pub async fn return_on_one_line() -> u32 { 1 }

    /// A diverging body.
    #[format_output]
    pub fn diverge() -> Vec<u32> {
        unimplemented!()
    }

    /// A diverging body, with no type to infer for `impl Trait`.
    #[format_output]
    pub fn diverge_opaque() -> impl serde::Serialize {
        unimplemented!()
    }

    /// A diverging body in an `async fn`.
    #[format_output]
    pub async fn diverge_async() -> Result<u32, String> {
        unimplemented!()
    }

    /// An uninhabited error type.
    #[format_output(format_errors)]
    pub fn return_infallible() -> Result<u32, Infallible> {
        Ok(1)
    }

    /// An argument that only an option uses.
    #[format_output(max_rows = limit, raw = list_numbers_raw)]
    pub fn list_numbers(limit: usize) -> [u32; 2] {
        [1, 2]
    }

    /// An inner attribute.
    #[format_output]
    pub fn allow_unused_variable() -> u32 {
        #![allow(unused_variables)]
        let unused = 2;
        1
    }

    /// A method whose name is not in snake case once it has a suffix.
    pub trait Move {
        /// Moves.
        #[format_output]
        fn move_(&self) -> bool {
            true
        }
    }
}

fn main() {
    assert_eq!(tools::list_numbers_raw(1), [1, 2]);
    assert_eq!(tools::return_infallible(), Ok("1".to_owned()));
}
