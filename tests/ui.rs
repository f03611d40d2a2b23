//! Compile tests of `#[format_output]`: valid uses have no warnings, and invalid uses produce the
//! diagnostics in the `.stderr` files.
//!
//! After changing a message, run `TRYBUILD=overwrite cargo test --test ui`, also with
//! `--no-default-features`, and read the changed `.stderr` files.

#[test]
fn valid_uses_compile_and_invalid_uses_match_their_stderr_files() {
    let cases = trybuild::TestCases::new();
    cases.pass("tests/ui/pass/*.rs");
    cases.compile_fail("tests/ui/fail/*.rs");
    #[cfg(not(feature = "tokens"))]
    cases.compile_fail("tests/ui/fail/without_tokens/*.rs");
}
