//! The memory limit of a run, summed over its memories and tables.

use wasmtime::ResourceLimiter;

use crate::engine::{MAX_CORE_INSTANCES, MAX_TABLE_ELEMENTS};
use crate::outcome::Exceeded;

pub struct MemoryBudget {
    left: usize,
}

impl MemoryBudget {
    pub fn new(bytes: usize) -> Self {
        Self { left: bytes }
    }

    /// Ends the run rather than refusing the growth, which guests report as a crash of their own.
    fn charge(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.left = self.left.checked_sub(bytes).ok_or(Exceeded::Memory)?;
        Ok(true)
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(&mut self, now: usize, wanted: usize, most: Option<usize>) -> wasmtime::Result<bool> {
        let bytes = wanted.saturating_sub(now);
        if bytes <= self.left && most.is_some_and(|most| wanted > most) {
            return Ok(false);
        }
        self.charge(bytes)
    }

    fn table_growing(&mut self, now: usize, wanted: usize, most: Option<usize>) -> wasmtime::Result<bool> {
        if wanted > most.unwrap_or(usize::MAX).min(MAX_TABLE_ELEMENTS) {
            return Ok(false);
        }
        self.charge(wanted.saturating_sub(now) * size_of::<usize>())
    }

    fn instances(&self) -> usize {
        MAX_CORE_INSTANCES as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memories_and_tables_share_one_limit() {
        let mut budget = MemoryBudget::new(1000);
        assert!(budget.memory_growing(0, 400, None).unwrap());
        assert!(budget.memory_growing(0, 520, None).unwrap());
        assert!(budget.table_growing(0, 10, None).unwrap());
        assert!(budget.memory_growing(400, 401, None).unwrap_err().is::<Exceeded>());
    }

    #[test]
    fn growth_past_a_maximum_is_refused_and_costs_nothing() {
        let mut budget = MemoryBudget::new(1000);
        assert!(!budget.memory_growing(0, 900, Some(100)).unwrap());
        assert!(!budget.table_growing(0, MAX_TABLE_ELEMENTS + 1, None).unwrap());
        assert!(budget.memory_growing(0, 1000, None).unwrap());
    }
}
