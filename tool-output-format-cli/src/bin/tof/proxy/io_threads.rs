//! The four threads that move lines between the client, the relay and the server.
//!
//! The client's reader only fills two queues, each with a writer thread, so it keeps reading while
//! either peer is slow. The server's reader writes to the client directly, so that a slow client
//! applies backpressure and large results do not accumulate in memory.

use std::io::{self, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};

use tool_output_format_cli::{Relay, Routed, Side};

use super::lines::{InputLine, MAX_LINE_MIB, read_lines};
use crate::stderr;

/// The client's reader blocks when a queue has this many lines.
const MAX_QUEUED_LINES: usize = 1024;

/// The state that the I/O threads share with the supervisor.
pub struct ProxyIoState {
    relay: Mutex<Relay>,
    /// The lines for the client that are being formatted, queued or written.
    unsent_count: AtomicUsize,
    is_client_closed: AtomicBool,
    is_server_closed: AtomicBool,
    /// Is unparked when a peer closes.
    supervisor: Thread,
}

/// Takes a line for the server, or `None` to close its input.
type ServerQueue = SyncSender<Option<Vec<u8>>>;

impl ProxyIoState {
    pub fn spawn_threads(relay: Relay, mut input: ChildStdin, output: ChildStdout) -> Arc<Self> {
        let state = Arc::new(Self {
            relay: Mutex::new(relay),
            unsent_count: AtomicUsize::new(0),
            is_client_closed: AtomicBool::new(false),
            is_server_closed: AtomicBool::new(false),
            supervisor: thread::current(),
        });
        let (server_queue, server_lines): (ServerQueue, _) = sync_channel(MAX_QUEUED_LINES);
        let (client_queue, client_lines) = sync_channel::<Vec<u8>>(MAX_QUEUED_LINES);

        thread::spawn(move || {
            let mut lines = server_lines.iter().map_while(|line| line);
            lines.try_for_each(|line| input.write_all(&line))
        });
        let shared = Arc::clone(&state);
        thread::spawn(move || {
            for line in client_lines {
                let _guard = DecrementGuard(&shared.unsent_count);
                shared.write_to_client(&line);
            }
        });
        let shared = Arc::clone(&state);
        let queue = server_queue.clone();
        thread::spawn(move || shared.read_client(&queue, &client_queue));
        let shared = Arc::clone(&state);
        thread::spawn(move || shared.read_server(output, &server_queue));
        state
    }

    /// Whether the client has closed the proxy's input or its output.
    pub fn is_client_closed(&self) -> bool {
        self.is_client_closed.load(SeqCst)
    }

    /// Whether the server's output has reached its end.
    pub fn is_server_closed(&self) -> bool {
        self.is_server_closed.load(SeqCst)
    }

    pub fn has_unsent_lines(&self) -> bool {
        self.unsent_count.load(SeqCst) > 0
    }

    pub fn count_pending_requests(&self) -> usize {
        self.lock_relay().count_pending_requests()
    }

    fn read_client(&self, server_queue: &ServerQueue, client_queue: &SyncSender<Vec<u8>>) {
        let guard = CloseGuard(self, &self.is_client_closed);
        for line in read_lines(io::stdin()) {
            let Routed { onward, back } = self.route_line(Side::Client, &line);
            // A send fails only if the writer has exited, which the supervisor detects too.
            if let Some(line) = onward {
                let _ = server_queue.send(Some(line.into_owned()));
            }
            if let Some(line) = back {
                self.unsent_count.fetch_add(1, SeqCst);
                let _ = client_queue.send(line);
            }
        }
        drop(guard);
        let _ = server_queue.send(None);
    }

    fn read_server(&self, output: ChildStdout, server_queue: &ServerQueue) {
        let _guard = CloseGuard(self, &self.is_server_closed);
        for line in read_lines(output) {
            self.unsent_count.fetch_add(1, SeqCst);
            let _guard = DecrementGuard(&self.unsent_count);
            let Routed { onward, back } = self.route_line(Side::Server, &line);
            if let Some(line) = onward {
                self.write_to_client(&line);
            }
            if let Some(line) = back {
                // Blocking would deadlock with a server that is waiting for this thread to read.
                let _ = server_queue.try_send(Some(line));
            }
        }
    }

    fn route_line<'a>(&self, sender: Side, line: &'a InputLine) -> Routed<'a> {
        let mut relay = self.lock_relay();
        match line {
            InputLine::Complete(line) => {
                let routed = relay.route(sender, line);
                relay
                    .take_warnings()
                    .into_iter()
                    .for_each(stderr::print_line);
                routed
            }
            InputLine::TooLong(headers) => {
                let name = match sender {
                    Side::Client => "client",
                    Side::Server => "server",
                };
                let reason = format!(
                    "the {name} sent a message that exceeds the line limit of {MAX_LINE_MIB} MiB"
                );
                stderr::print_line(&reason);
                relay.reject_line(sender, headers, &reason)
            }
        }
    }

    fn write_to_client(&self, line: &[u8]) {
        let mut output = io::stdout().lock();
        let outcome = output.write_all(line).and_then(|()| output.flush());
        if outcome.is_err() {
            drop(CloseGuard(self, &self.is_client_closed));
        }
    }

    /// A reader that panics ends the session, and the other reader may continue until then.
    fn lock_relay(&self) -> MutexGuard<'_, Relay> {
        self.relay.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Sets a peer's closed flag on drop, so also when its reader panics.
struct CloseGuard<'a>(&'a ProxyIoState, &'a AtomicBool);

impl Drop for CloseGuard<'_> {
    fn drop(&mut self) {
        self.1.store(true, SeqCst);
        self.0.supervisor.unpark();
    }
}

struct DecrementGuard<'a>(&'a AtomicUsize);

impl Drop for DecrementGuard<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}
