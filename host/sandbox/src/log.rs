//! A guest's stdout and stderr.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use pintle_api::json::shorten;
use pintle_api::plugin::Limits;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

const TAIL_BYTES: usize = 4096;
const LAST_WORDS_BYTES: usize = 1024;
const WRITE_BYTES: usize = 64 << 10;

/// Writes never fail or block, since a guest would take that for a reason to crash.
#[derive(Clone, Default)]
pub struct Log {
    kept: Arc<Mutex<Kept>>,
    is_stderr: bool,
}

#[derive(Default)]
struct Kept {
    /// One byte more than the limit, which shows that some were dropped.
    head: Vec<u8>,
    /// The end of stderr, so that a panic is seen however much came before it.
    tail: Vec<u8>,
}

impl Log {
    pub fn stderr(&self) -> Self {
        Self { kept: self.kept.clone(), is_stderr: true }
    }

    pub fn text(&self) -> String {
        printable(&String::from_utf8_lossy(&self.kept.lock().head), Limits::LOG_BYTES)
    }

    /// What a crashed guest said about it, on one line.
    pub fn last_words(&self) -> String {
        let tail = String::from_utf8_lossy(&self.kept.lock().tail).into_owned();
        // Rust and Go put the cause first; other languages put it last.
        let start = tail.rfind("panicked at ").or_else(|| tail.rfind("panic: "));
        let start =
            start.unwrap_or_else(|| tail.ceil_char_boundary(tail.len().saturating_sub(LAST_WORDS_BYTES)));
        let lines = tail[start..].lines().filter(|line| !line.contains("RUST_BACKTRACE"));
        printable(&lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "), LAST_WORDS_BYTES)
    }
}

/// At most `bytes` of `text`, with nothing that a terminal would act on.
pub fn printable(text: &str, bytes: usize) -> String {
    let safe = |letter: char| match letter {
        '\n' | '\t' => letter,
        _ if letter.is_control() => char::REPLACEMENT_CHARACTER,
        _ => letter,
    };
    let mut text: String = text.chars().filter(|&letter| letter != '\r').take(bytes + 1).map(safe).collect();
    shorten(&mut text, bytes);
    text
}

impl OutputStream for Log {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let Kept { head, tail } = &mut *self.kept.lock();
        head.extend_from_slice(&bytes[..bytes.len().min(Limits::LOG_BYTES + 1 - head.len())]);
        if self.is_stderr {
            tail.extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        }
        Ok(())
    }

    /// The guest chooses `count` freely, so it must not size an allocation.
    fn write_zeroes(&mut self, count: usize) -> StreamResult<()> {
        self.write(vec![0; count.min(WRITE_BYTES)].into())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_BYTES)
    }
}

#[async_trait::async_trait]
impl Pollable for Log {
    async fn ready(&mut self) {}
}

impl IsTerminal for Log {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Log {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 writes here, and it is not linked.
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}
