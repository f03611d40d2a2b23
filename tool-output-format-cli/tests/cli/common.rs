//! Runs the binary.

use std::io::Write;
use std::process::{Child, Command, Output, Stdio};
use std::thread;

pub fn spawn_tof(arguments: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tof"));
    command.args(arguments).stdin(Stdio::piped());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

/// Writes all of `input`, closes it, and waits until the child and its children have closed
/// their output.
pub fn wait_with_input(mut child: Child, input: &[u8]) -> Output {
    let mut pipe = child.stdin.take().unwrap();
    thread::scope(|scope| {
        // A run that fails early reads no input.
        scope.spawn(move || pipe.write_all(input));
        child.wait_with_output().unwrap()
    })
}

pub fn run_tof(arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    wait_with_input(spawn_tof(arguments), input.as_ref())
}

/// What a successful run printed.
pub fn get_stdout(output: &Output) -> &str {
    assert!(output.status.success(), "{}", get_stderr(output));
    str::from_utf8(&output.stdout).unwrap()
}

pub fn get_stderr(output: &Output) -> &str {
    str::from_utf8(&output.stderr).unwrap()
}

/// Writes a file into `directory`, and returns its path.
pub fn write_file(directory: &tempfile::TempDir, name: &str, bytes: impl AsRef<[u8]>) -> String {
    let path = directory.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    path.to_str().unwrap().to_owned()
}
