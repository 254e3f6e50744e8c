//! The objects of one plugin that have to run, and when. An object at rest has no entry here unless it
//! is not ready, or depends on something other than its children.

mod census;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use parking_lot::Mutex;
use pintle_cluster::{ObjectKey, Wake};
use tokio::sync::Notify;
use tokio::time::Instant;

use self::census::Totals;
pub use self::census::{Census, Results, Trouble};
use crate::object::Memory;

/// Every so many runs go to the oldest entry whatever its priority, so that the backlog always moves.
const OLDEST_EVERY: u64 = 8;
/// An object may write in this many runs in a row, unedited, before the brake comes on.
const FREE_STREAK: u32 = 20;
const FIRST_BRAKE: Duration = Duration::from_millis(100);
const HARDEST_BRAKE: Duration = Duration::from_secs(10);
/// A streak ends when this long passes, beyond the brake, without a write.
const CALM: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// Someone changed the spec, or asked for a run. It resets backoff and the brake.
    Edit,
    /// Something that the object depends on changed, or a delay ended.
    Change,
    /// A resync, or the first run after a start.
    Backlog,
}

/// What a run leaves for the queue.
#[derive(Default)]
pub struct Done {
    pub memory: Memory,
    pub again: Option<(Duration, Priority)>,
    pub wrote: bool,
    pub trouble: Option<Trouble>,
    /// The versions of its own writes that must not wake it.
    pub quiet_writes: Vec<u64>,
    /// Those that may, though never as edits.
    pub waking_writes: Vec<u64>,
}

#[derive(Default)]
pub struct Queue {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    items: HashMap<ObjectKey, Box<Item>>,
    /// For each priority, by order of arrival.
    ready: [BTreeMap<u64, ObjectKey>; 3],
    timers: BTreeSet<(Instant, ObjectKey)>,
    arrivals: u64,
    taken: u64,
    totals: Totals,
}

#[derive(Default)]
struct Item {
    phase: Phase,
    /// When it was queued, or when its run began.
    since: Option<Instant>,
    trouble: Option<Trouble>,
    timer: Option<(Instant, Priority)>,
    memory: Memory,
    /// How many runs in a row have written, and when the last one ended.
    streak: Option<(u32, Instant)>,
    /// Those of the last run. A watch may report one a moment after the run has ended.
    quiet_writes: Vec<u64>,
}

#[derive(Default)]
enum Phase {
    #[default]
    Idle,
    Ready(Priority, u64),
    /// With the wake-ups that came meanwhile.
    Running(Vec<(u64, Priority)>),
}

impl Item {
    fn age(&self, now: Instant) -> Duration {
        self.since.map_or(Duration::ZERO, |since| now - since)
    }

    fn brake(&self) -> Option<Instant> {
        let (runs, last) = self.streak?;
        let hardness = runs.checked_sub(FREE_STREAK)?.min(16);
        Some(last + HARDEST_BRAKE.min(FIRST_BRAKE * (1 << hardness)))
    }

    fn is_calm(&self, now: Instant) -> bool {
        self.streak.is_none_or(|(_, last)| now > self.brake().unwrap_or(last) + CALM)
    }
}

impl Wake for Queue {
    fn wake(&self, object: &ObjectKey, version: u64) {
        self.add(object, version, Priority::Change);
    }
}

impl Queue {
    /// `version` is that of the change behind this, or 0.
    pub fn add(&self, object: &ObjectKey, version: u64, priority: Priority) {
        if self.state.lock().add(object, version, priority) {
            self.changed.notify_one();
        }
    }

    /// Waits until some object is ready to run. Only one task may wait.
    pub async fn until_ready(&self) {
        loop {
            let next_timer = {
                let mut state = self.state.lock();
                state.fire_timers();
                if state.ready.iter().any(|ready| !ready.is_empty()) {
                    return;
                }
                state.timers.first().map(|(due, _)| *due)
            };
            match next_timer {
                Some(due) => drop(tokio::time::timeout_at(due, self.changed.notified()).await),
                None => self.changed.notified().await,
            }
        }
    }

    /// The next object to run. It is not given out again before [`Queue::finish`].
    pub fn take(&self) -> Option<(ObjectKey, Memory)> {
        let state = &mut *self.state.lock();
        state.taken += 1;
        let mut waiting = state.ready.iter_mut().filter(|ready| !ready.is_empty());
        let ready = match state.taken % OLDEST_EVERY {
            0 => waiting.min_by_key(|ready| ready.keys().next().copied()),
            _ => waiting.next(),
        };
        let (_, object) = ready?.pop_first()?;
        let item = state.items.get_mut(&object)?;
        item.memory.is_routine = matches!(item.phase, Phase::Ready(Priority::Backlog, _));
        item.phase = Phase::Running(Vec::new());
        let now = Instant::now();
        state.totals.waited.observe(item.age(now).as_secs_f64());
        item.since = Some(now);
        let memory = std::mem::take(&mut item.memory);
        if let Some((due, _)) = item.timer.take() {
            state.timers.remove(&(due, object.clone()));
        }
        Some((object, memory))
    }

    pub fn finish(&self, object: &ObjectKey, done: Done) {
        let now = Instant::now();
        let state = &mut *self.state.lock();
        let Some(item) = state.items.get_mut(object) else { return };
        let Phase::Running(wakes) = std::mem::take(&mut item.phase) else { return };
        state.totals.count_run(&done, item.age(now));
        (item.memory, item.trouble) = (done.memory, done.trouble);
        if done.wrote {
            let runs = item.streak.map_or(0, |(runs, _)| runs);
            item.streak = Some((runs.saturating_add(1), now));
        }
        if let Some((delay, priority)) = done.again {
            let due = item.brake().filter(|_| priority != Priority::Edit).unwrap_or(now).max(now + delay);
            state.set_timer(object, due, priority);
        }
        let wakes = wakes.into_iter().filter_map(|(version, priority)| match version {
            0 => Some(priority),
            _ if done.quiet_writes.contains(&version) => None,
            _ if done.waking_writes.contains(&version) => Some(Priority::Change),
            _ => Some(priority),
        });
        let woken = wakes.min();
        state.items.entry(object.clone()).and_modify(|item| item.quiet_writes = done.quiet_writes);
        match woken {
            Some(priority) => drop(state.add(object, 0, priority)),
            None if state.items.get(object).is_some_and(|item| is_at_rest(item, now)) => {
                drop(state.items.remove(object))
            }
            None => {}
        }
        self.changed.notify_one();
    }

    /// Forgets the objects that have come to rest.
    pub fn tidy(&self) {
        let now = Instant::now();
        let items = &mut self.state.lock().items;
        items.retain(|_, item| !is_at_rest(item, now));
        if items.capacity() > 4 * items.len() {
            items.shrink_to_fit();
        }
    }

    /// Whether some child is known only to this process.
    pub fn has_unsaved(&self) -> bool {
        self.state.lock().items.values().any(|item| item.memory.has_unsaved())
    }
}

fn is_at_rest(item: &Item, now: Instant) -> bool {
    matches!(item.phase, Phase::Idle)
        && item.timer.is_none()
        && item.trouble.is_none()
        && item.memory.is_empty()
        && item.is_calm(now)
}

impl State {
    /// Returns whether the waiting task has something new to look at.
    fn add(&mut self, object: &ObjectKey, version: u64, priority: Priority) -> bool {
        let now = Instant::now();
        let item = self.items.entry(object.clone()).or_default();
        if let Phase::Running(wakes) = &mut item.phase {
            wakes.push((version, priority));
            return false;
        }
        if version != 0 && item.quiet_writes.contains(&version) {
            return false;
        }
        if priority == Priority::Edit {
            item.memory.attempts = 0;
        }
        if priority == Priority::Edit || item.is_calm(now) {
            item.streak = None;
        }
        match (&item.phase, item.brake().filter(|until| *until > now)) {
            (Phase::Ready(queued, _), _) if *queued <= priority => return false,
            (Phase::Idle, Some(until)) => self.set_timer(object, until, priority),
            _ => {
                self.arrivals += 1;
                if let Phase::Ready(queued, place) =
                    std::mem::replace(&mut item.phase, Phase::Ready(priority, self.arrivals))
                {
                    self.ready[queued as usize].remove(&place);
                } else {
                    item.since = Some(now);
                    self.totals.adds += 1;
                }
                self.ready[priority as usize].insert(self.arrivals, object.clone());
            }
        }
        true
    }

    /// The earlier of two timers wins.
    fn set_timer(&mut self, object: &ObjectKey, due: Instant, priority: Priority) {
        let Some(item) =
            self.items.get_mut(object).filter(|item| item.timer.is_none_or(|(set, _)| due < set))
        else {
            return;
        };
        if let Some((later, _)) = item.timer.replace((due, priority)) {
            self.timers.remove(&(later, object.clone()));
        }
        self.timers.insert((due, object.clone()));
    }

    fn fire_timers(&mut self) {
        let now = Instant::now();
        while self.timers.first().is_some_and(|(due, _)| *due <= now)
            && let Some((_, object)) = self.timers.pop_first()
        {
            if let Some((_, priority)) = self.items.get_mut(&object).and_then(|item| item.timer.take()) {
                self.add(&object, 0, priority);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(name: &str) -> ObjectKey {
        ObjectKey { kind: 0, key: name.into() }
    }

    fn take(queue: &Queue) -> Option<String> {
        queue.take().map(|(object, _)| object.key.to_string())
    }

    #[test]
    fn an_object_never_runs_twice_at_once_and_misses_no_wake() {
        let queue = Queue::default();
        queue.wake(&key("a"), 1);
        queue.wake(&key("a"), 2);
        assert_eq!(take(&queue).as_deref(), Some("a"));
        queue.wake(&key("a"), 3);
        assert_eq!(take(&queue), None);
        queue.finish(&key("a"), Done::default());
        assert_eq!(take(&queue).as_deref(), Some("a"));
        queue.wake(&key("a"), 4);
        queue.finish(&key("a"), Done { quiet_writes: vec![4], ..Done::default() });
        assert_eq!(take(&queue), None);
        assert!(queue.state.lock().items.is_empty());
    }

    #[test]
    fn edits_go_first_and_the_backlog_still_moves() {
        let queue = Queue::default();
        queue.add(&key("old"), 0, Priority::Backlog);
        queue.add(&key("edited"), 0, Priority::Backlog);
        (0..20).for_each(|index| queue.wake(&key(&index.to_string()), 0));
        queue.add(&key("edited"), 0, Priority::Edit);
        let order: Vec<_> = std::iter::from_fn(|| take(&queue)).collect();
        assert_eq!((order.len(), &*order[0], &*order[7]), (22, "edited", "old"));
    }

    #[tokio::test(start_paused = true)]
    async fn an_object_that_keeps_waking_itself_is_braked_until_it_is_edited() {
        let (queue, start) = (Queue::default(), Instant::now());
        queue.wake(&key("a"), 0);
        let mut runs = 0;
        while start.elapsed() < Duration::from_secs(60) {
            queue.until_ready().await;
            queue.take().unwrap();
            runs += 1;
            queue.add(&key("a"), runs, Priority::Edit);
            queue.finish(&key("a"), Done { wrote: true, waking_writes: vec![runs], ..Done::default() });
            assert!(runs < 40);
        }
        assert_eq!(take(&queue), None);
        queue.add(&key("a"), 0, Priority::Edit);
        assert_eq!(take(&queue).as_deref(), Some("a"));
    }
}
