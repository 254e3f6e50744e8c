//! A guest's clocks and randomness, in a form that can be given to another run.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use chacha20::ChaCha12Rng;
use parking_lot::Mutex;
use pintle_api::recording::Chance;
use rand::{SeedableRng, TryRng};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtxBuilder};

/// Of each clock.
const MAX_READINGS: usize = 20_000;

/// What one run draws on.
pub struct Sources {
    seed: [u8; 32],
    insecure_seed: [u8; 32],
    drew: AtomicBool,
    wall: Mutex<Clock>,
    monotonic: Mutex<Clock>,
}

struct Clock {
    /// Those of a recording, or those so far.
    steps: Vec<i64>,
    readings: usize,
    last: u64,
    /// In a replay, what it showed when its steps last moved it, and when that was.
    origin: Option<(u64, Instant)>,
}

impl Clock {
    fn new(steps: Vec<i64>, origin: Option<(u64, Instant)>) -> Mutex<Self> {
        Mutex::new(Self { steps, readings: 0, last: 0, origin })
    }

    /// Past the end of a recording, time goes on from its last reading.
    fn read(&mut self) -> u64 {
        let before = self.last;
        if let Some(&step) = self.steps.get(self.readings) {
            self.last = before.wrapping_add_signed(step);
            self.origin = Some((self.last, Instant::now()));
        } else {
            self.last = match self.origin {
                Some((shown, since)) => shown.saturating_add(since.elapsed().as_nanos() as u64),
                None => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64,
            };
            if self.readings < MAX_READINGS {
                self.steps.push(self.last.wrapping_sub(before) as i64);
            }
        }
        self.readings += 1;
        self.last
    }
}

impl Sources {
    pub fn fresh() -> Arc<Self> {
        Self::of(Chance { seed: rand::random(), insecure_seed: rand::random(), ..Chance::default() })
    }

    pub fn of(Chance { seed, insecure_seed, wall_clock, monotonic_clock }: Chance) -> Arc<Self> {
        let (wall, monotonic) =
            (Clock::new(wall_clock, None), Clock::new(monotonic_clock, Some((0, Instant::now()))));
        Arc::new(Self { seed, insecure_seed, drew: AtomicBool::new(false), wall, monotonic })
    }

    pub fn supply(self: &Arc<Self>, wasi: &mut WasiCtxBuilder) {
        let stream = |seed| Stream { seed, generator: None, sources: self.clone() };
        wasi.secure_random(stream(self.seed))
            .insecure_random(stream(self.insecure_seed))
            .insecure_random_seed(u128::from_le_bytes(std::array::from_fn(|at| self.insecure_seed[at])))
            .wall_clock(Clocks(self.clone()))
            .monotonic_clock(Clocks(self.clone()));
    }

    pub fn drew_randomness(&self) -> bool {
        self.drew.load(Ordering::Relaxed)
    }

    /// `None` if a clock was read too often.
    pub fn chance(&self) -> Option<Chance> {
        let steps = |clock: &Mutex<Clock>| {
            let clock = clock.lock();
            (clock.readings <= MAX_READINGS).then(|| clock.steps.clone())
        };
        let (wall_clock, monotonic_clock) = (steps(&self.wall)?, steps(&self.monotonic)?);
        Some(Chance { seed: self.seed, insecure_seed: self.insecure_seed, wall_clock, monotonic_clock })
    }
}

struct Clocks(Arc<Sources>);

impl HostWallClock for Clocks {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(self.0.wall.lock().read())
    }
}

impl HostMonotonicClock for Clocks {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        self.0.monotonic.lock().read()
    }
}

/// Most runs draw nothing, so the generator is made at the first draw.
struct Stream {
    seed: [u8; 32],
    generator: Option<Box<ChaCha12Rng>>,
    sources: Arc<Sources>,
}

impl Stream {
    fn generator(&mut self) -> &mut ChaCha12Rng {
        self.generator.get_or_insert_with(|| {
            self.sources.drew.store(true, Ordering::Relaxed);
            Box::new(ChaCha12Rng::from_seed(self.seed))
        })
    }
}

impl TryRng for Stream {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.generator().try_next_u32()
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.generator().try_next_u64()
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.generator().try_fill_bytes(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_repeats_its_recording_and_then_goes_on_from_there() {
        let mut clock = Clock::new(vec![5_000, -1_000], None).into_inner();
        assert_eq!([clock.read(), clock.read()], [5_000, 4_000]);
        assert!((4_000..3_600_000_000_000).contains(&clock.read()));
    }

    #[test]
    fn a_clock_that_is_read_without_end_keeps_no_more_and_gives_no_recording() {
        let sources = Sources::fresh();
        (0..=MAX_READINGS).for_each(|_| _ = sources.monotonic.lock().read());
        assert_eq!(sources.monotonic.lock().steps.len(), MAX_READINGS);
        assert_eq!(sources.chance(), None);
    }
}
