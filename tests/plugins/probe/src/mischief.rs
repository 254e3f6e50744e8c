//! Steps that test the sandbox rather than the gate.

use std::hint::black_box;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{env, fs, io, mem, process, thread};

use pintle_sdk::{ErrorKind, Value};

use crate::arguments::{Arguments, Result, bad_script, error};

static COUNTER: AtomicU32 = AtomicU32::new(0);

pub fn act(name: &str, with: &Arguments) -> Result {
    let refused = |cause: io::Error| error(ErrorKind::Other, "Io", cause);
    Ok(match name {
        "value" => with.or_default("value")?,
        "text" => "x".repeat(with.get("bytes")?).into(),
        "spin" => spin(with.optional("ms")?.map(Duration::from_millis)),
        "sleep" => {
            thread::sleep(Duration::from_millis(with.get("ms")?));
            Value::Null
        }
        "allocate" => {
            for _ in 0..with.optional("mib")?.unwrap_or(u64::MAX) {
                black_box(vec![1u8; 1 << 20].leak());
            }
            Value::Null
        }
        "trap" => match with.optional::<String>("message")? {
            Some(message) => panic!("{message}"),
            None => process::abort(),
        },
        "recurse" => recurse(0).into(),
        "hoard" => {
            for _ in 0..with.get::<u64>("count")? {
                mem::forget(wasip2::clocks::monotonic_clock::subscribe_duration(u64::MAX));
            }
            Value::Null
        }
        "print" => {
            let (text, stderr) = (with.text("text")?, with.or_default("stderr")?);
            for _ in 0..with.optional("times")?.unwrap_or(1u64) {
                if stderr { eprintln!("{text}") } else { println!("{text}") }
            }
            Value::Null
        }
        "random" => {
            let bytes = wasip2::random::random::get_random_bytes(with.optional("bytes")?.unwrap_or(8));
            bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()
        }
        "now" => (UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64).into(),
        "counter" => (COUNTER.fetch_add(1, Ordering::Relaxed) + 1).into(),
        "env" => env::vars().map(|(name, value)| format!("{name}={value}")).chain(env::args()).collect(),
        "file" => fs::read_to_string(with.text("path")?).map_err(refused)?.into(),
        "connect" => {
            TcpStream::connect(with.get::<SocketAddr>("address")?).map(drop).map_err(refused)?.into()
        }
        "resolve" => {
            let found = (with.text("name")?, 0).to_socket_addrs().map_err(refused)?;
            found.map(|address| address.ip().to_string()).collect()
        }
        "scan" => scan(with.text("reversed")?.as_bytes()).into(),
        _ => return Err(bad_script(format!("{name} is no step"))),
    })
}

/// Without a time it never leaves the guest, not even for the clock.
fn spin(time: Option<Duration>) -> Value {
    let start = Instant::now();
    while time.is_none_or(|time| start.elapsed() < time) {
        for turn in 0..10_000 {
            black_box(turn);
        }
    }
    Value::Null
}

/// It keeps nothing in linear memory, so that it is the host's stack that runs out.
fn recurse(depth: u32) -> u32 {
    static NEXT: fn(u32) -> u32 = recurse;
    // SAFETY: it reads a static. Being volatile, the read keeps the recursion from becoming a loop.
    unsafe { (&raw const NEXT).read_volatile()(depth + 1) ^ depth }
}

/// Looks at freed memory too, and never spells the marker forwards.
fn scan(reversed: &[u8]) -> usize {
    #[cfg(target_arch = "wasm32")]
    let end = core::arch::wasm32::memory_size(0) << 16;
    #[cfg(not(target_arch = "wasm32"))]
    let end = 0usize;
    // SAFETY: every address of a linear memory can be read.
    let byte_at = |address| unsafe { std::ptr::with_exposed_provenance::<u8>(address).read_volatile() };
    let is_hit = |&start: &usize| reversed.iter().rev().zip(start..).all(|(&byte, at)| byte_at(at) == byte);
    (1..=end.saturating_sub(reversed.len())).filter(is_hit).count()
}
