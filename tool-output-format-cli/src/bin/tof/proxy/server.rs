//! The server's process, and everything that it starts.
//!
//! Launchers such as `npx` and `uvx` run the real server as a child of their own, so the proxy
//! terminates a whole process group, or on Windows a job.

use std::ffi::OsString;
use std::io;
use std::process::{
    Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitCode, ExitStatus, Stdio,
};

use anyhow::{Context, Result};
use process_wrap::std::{ChildWrapper, CommandWrap};

/// A running server. Dropping it kills the remaining processes of its group.
pub struct Server {
    child: Box<dyn ChildWrapper>,
    watchdog: Option<Child>,
}

impl Server {
    /// Starts `command`, which is not empty. Unless `pipes_stderr` is set, the server's standard error is
    /// the proxy's.
    pub fn spawn(
        command: &[OsString],
        pipes_stderr: bool,
    ) -> Result<(Self, ChildStdin, ChildStdout)> {
        let program = &command[0];
        let describe_failure = || format!("cannot start {}", program.display());
        // `npx` is `npx.cmd` there, which `Command` does not look for.
        #[cfg(windows)]
        let program = which::which(program).with_context(describe_failure)?;

        let mut process = Command::new(program);
        process.args(&command[1..]);
        process.stdin(Stdio::piped()).stdout(Stdio::piped());
        if pipes_stderr {
            process.stderr(Stdio::piped());
        }
        let mut wrapped = CommandWrap::from(process);
        #[cfg(unix)]
        wrapped.wrap(process_wrap::std::ProcessGroup::leader());
        // If the proxy is killed, this terminates only its direct child. The watchdog terminates the group.
        #[cfg(target_os = "linux")]
        wrapped.wrap(process_wrap::std::PropagateThreadDeath::default());
        // With `KillOnDrop`, Windows ends the job when the proxy's handle closes, also if it is killed.
        #[cfg(windows)]
        wrapped
            .wrap(process_wrap::std::JobObject)
            .wrap(process_wrap::std::KillOnDrop);

        let mut child = wrapped.spawn().with_context(describe_failure)?;
        let pipes = child.stdin().take().zip(child.stdout().take());
        let (input, output) = pipes.with_context(describe_failure)?;
        #[cfg(unix)]
        let watchdog = spawn_watchdog(child.id()).ok();
        #[cfg(not(unix))]
        let watchdog = None;
        Ok((Self { child, watchdog }, input, output))
    }

    /// The server's standard error, if it is piped.
    pub fn take_stderr(&mut self) -> Option<ChildStderr> {
        self.child.stderr().take()
    }

    /// The server's status as the proxy's own, if it has exited.
    pub fn poll_exit_code(&mut self) -> io::Result<Option<ExitCode>> {
        Ok(self.child.try_wait()?.map(convert_exit_status))
    }

    /// Sends `SIGTERM` to the process group. It does nothing on Windows.
    pub fn terminate_group(&mut self) {
        // The only error is that the group has ended already.
        #[cfg(unix)]
        {
            const SIGTERM: i32 = 15;
            let _ = self.child.signal(SIGTERM);
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // The only error is that the group has ended already.
        let _ = self.child.kill();
        if let Some(watchdog) = &mut self.watchdog {
            let _ = watchdog.kill().and_then(|()| watchdog.wait());
        }
    }
}

/// Starts a shell that terminates the process group `group_id` when its input closes. The proxy holds
/// that pipe open, so this covers a proxy that is killed with no chance to clean up.
#[cfg(unix)]
fn spawn_watchdog(group_id: u32) -> io::Result<Child> {
    use std::os::unix::process::CommandExt;

    const SCRIPT: &str = r#"read line; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1""#;
    Command::new("/bin/sh")
        .args(["-c", SCRIPT, "tof-watchdog", &group_id.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        // A signal to the proxy's group must not reach it.
        .process_group(0)
        .spawn()
}

fn convert_exit_status(status: ExitStatus) -> ExitCode {
    let code = status.code();
    // This is how shells report a signal.
    #[cfg(unix)]
    let code = code.or(std::os::unix::process::ExitStatusExt::signal(&status).map(|n| 128 + n));
    let code = code.and_then(|code| u8::try_from(code).ok());
    code.map_or(ExitCode::FAILURE, ExitCode::from)
}
