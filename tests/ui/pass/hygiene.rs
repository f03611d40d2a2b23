//! The expansion neither depends on nor shadows a name in the user's scope.
#![no_implicit_prelude]
#![allow(dead_code)]

use ::tool_output_format as renamed;

struct String;
struct Box;
struct Ok;
struct Some;
mod std {}
mod core {}

struct Tools;

impl Tools {
    #[renamed::format_output(crate = renamed, max_chars = __call, format_errors)]
    fn echo(&self, __call: usize, __output: u32) -> ::core::result::Result<u32, &'static str> {
        ::core::result::Result::Ok(__output)
    }

    #[renamed::format_output(crate = crate::renamed)]
    async fn echo_async(&self, __never: u32) -> u32 {
        __never
    }
}

macro_rules! define_tool {
    ($name:ident, $return_type:ty, $body:block) => {
        #[renamed::format_output]
        fn $name() -> $return_type $body
    };
}

define_tool!(get_number, ::std::io::Result<u32>, { ::core::result::Result::Ok(7) });

fn main() {
    ::std::assert_eq!(Tools.echo(100, 7).unwrap(), "7");
    ::std::assert_eq!(get_number().unwrap(), "7");
}
