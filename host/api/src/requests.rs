//! Counts of HTTP requests, by method and status.

use std::sync::atomic::{AtomicU64, Ordering};

const METHODS: [&str; 6] = ["GET", "POST", "PUT", "PATCH", "DELETE", "OTHER"];
const STATUSES: usize = 600;

/// Counting neither locks nor allocates.
pub struct RequestCounts(Box<[AtomicU64]>);

impl Default for RequestCounts {
    fn default() -> Self {
        Self((0..METHODS.len() * STATUSES).map(|_| AtomicU64::new(0)).collect())
    }
}

impl RequestCounts {
    pub fn begin(&self, method: &str) -> Tally<'_> {
        let method = METHODS.iter().position(|known| *known == method).unwrap_or(METHODS.len() - 1);
        Tally { by_status: &self.0[method * STATUSES..][..STATUSES], status: 0 }
    }

    /// Each method and status that has occurred, and how often. `None` is no answer.
    pub fn all(&self) -> impl Iterator<Item = (&'static str, Option<u16>, u64)> {
        let counts = self.0.iter().map(|count| count.load(Ordering::Relaxed)).enumerate();
        counts.filter(|(_, count)| *count > 0).map(|(index, count)| {
            let status = (index % STATUSES) as u16;
            (METHODS[index / STATUSES], (status > 0).then_some(status), count)
        })
    }
}

/// Counts its request when it is dropped, so that one which times out counts too.
pub struct Tally<'a> {
    by_status: &'a [AtomicU64],
    status: usize,
}

impl Tally<'_> {
    /// A status that HTTP does not define counts as no answer.
    pub fn answered(mut self, status: u16) {
        if usize::from(status) < STATUSES {
            self.status = status.into();
        }
    }
}

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        self.by_status[self.status].fetch_add(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_method_and_status_is_counted_within_fixed_bounds() {
        let counts = RequestCounts::default();
        drop(counts.begin("GET"));
        for (method, status) in [("PUT", 599), ("BREW", 999), ("PUT", 599)] {
            counts.begin(method).answered(status);
        }
        let all: Vec<_> = counts.all().collect();
        assert_eq!(all, [("GET", None, 1), ("PUT", Some(599), 2), ("OTHER", None, 1)]);
    }
}
