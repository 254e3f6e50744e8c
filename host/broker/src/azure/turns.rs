//! Writes under one parent take turns, each for the whole of its long operation.
//!
//! Nothing waits here. A write whose turn has not come fails as `pending`, and its object is woken when it has.
//! A turn lapses unless it is renewed, so one whose object never runs again holds nobody up for long.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pintle_api::azure::ArmId;
use pintle_api::{Error, ErrorKind};
use pintle_cluster::Waker;

pub(super) const WAITING: &str = "WaitingForTurn";
/// For a call to end, or for an object that is due to get its run.
pub(super) const GRACE: Duration = Duration::from_secs(30);
/// Those who wait also look by themselves, in case a turn has lapsed: each this much after the one before.
const STAGGER: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Turns(Mutex<HashMap<String, Line>>);

struct Line {
    holder: String,
    until: Instant,
    waiting: VecDeque<(String, Waker)>,
}

/// The outermost resource of the same provider that holds `id`, or else `id`. A group is nobody's parent.
pub(super) fn parent(id: &ArmId) -> ArmId {
    let is_outermost = |id: &ArmId| id.is_group() || id.resource_type().matches('/').count() == 1;
    id.lineage().find(is_outermost).unwrap_or_else(|| id.clone())
}

impl Turns {
    /// Takes the turn at all of `parents` for `span`, or at none, so that no two writers wait for each other.
    pub fn take(
        &self,
        parents: &[ArmId],
        writer: &str,
        waker: &Waker,
        span: Duration,
        now: Instant,
    ) -> Result<(), Error> {
        let mut lines = self.0.lock();
        let is_taken = |line: &Line| line.holder != writer && now < line.until;
        let Some(busy) = parents.iter().find(|parent| lines.get(parent.key()).is_some_and(is_taken)) else {
            for parent in parents {
                let mut waiting = lines.remove(parent.key()).map(|line| line.waiting).unwrap_or_default();
                waiting.retain(|(other, _)| other != writer);
                lines.insert(
                    parent.key().to_owned(),
                    Line { holder: writer.to_owned(), until: now + span, waiting },
                );
            }
            return Ok(());
        };
        let mut wait = Duration::ZERO;
        if let Some(line) = lines.get_mut(busy.key()) {
            let place = line.waiting.iter().position(|(other, _)| other == writer).unwrap_or_else(|| {
                line.waiting.push_back((writer.to_owned(), waker.clone()));
                line.waiting.len() - 1
            });
            wait = line.until - now + STAGGER * place as u32;
        }
        let next = pass_on(&mut lines, parents, writer, now);
        drop(lines);
        next.iter().for_each(|waker| waker.wake(0));
        let message =
            format!("another write to {busy}, or to something in it, is running; this one is queued");
        Err(Error::new(ErrorKind::Pending, WAITING, message).retry_after(wait))
    }

    /// Ends the turns of `writer`. One that is `done` also leaves the lines.
    pub fn end(&self, parents: &[ArmId], writer: &str, done: bool, now: Instant) {
        let mut lines = self.0.lock();
        for parent in parents.iter().filter(|_| done) {
            lines
                .get_mut(parent.key())
                .into_iter()
                .for_each(|line| line.waiting.retain(|(other, _)| other != writer));
        }
        let next = pass_on(&mut lines, parents, writer, now);
        drop(lines);
        next.iter().for_each(|waker| waker.wake(0));
    }
}

/// Gives each turn of `writer` to the first in its line, and returns whom to wake.
fn pass_on(lines: &mut HashMap<String, Line>, parents: &[ArmId], writer: &str, now: Instant) -> Vec<Waker> {
    let mut woken = Vec::new();
    for parent in parents {
        let Some(line) = lines.get_mut(parent.key()).filter(|line| line.holder == writer) else { continue };
        match line.waiting.pop_front() {
            Some((next, waker)) => {
                (line.holder, line.until) = (next, now + GRACE);
                woken.push(waker);
            }
            None => drop(lines.remove(parent.key())),
        }
    }
    woken
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use pintle_cluster::{ObjectKey, Wake};

    use super::*;

    #[derive(Default)]
    struct Woken(Mutex<Vec<String>>);

    impl Wake for Woken {
        fn wake(&self, object: &ObjectKey, _: u64) {
            self.0.lock().push(object.key.to_string());
        }
    }

    fn id(rest: &str) -> ArmId {
        let group = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/g";
        ArmId::parse(&format!("{group}{rest}")).unwrap()
    }

    #[test]
    fn a_parent_is_the_outermost_resource_of_the_same_provider() {
        let (network, role) =
            ("/providers/N.S/networks/n", "/providers/N.S/networks/n/providers/A.B/roles/r");
        assert_eq!(parent(&id(&format!("{network}/subnets/s/parts/p"))), id(network));
        for own in ["", network, role] {
            assert_eq!(parent(&id(own)), id(own));
        }
    }

    #[test]
    fn turns_pass_in_order_are_taken_whole_and_lapse() {
        let (turns, woken, now) = (Turns::default(), Arc::new(Woken::default()), Instant::now());
        let both = [id("/providers/N.S/t/a"), id("/providers/N.S/t/b")];
        let (a, b) = both.split_at(1);
        let take = |parents, name: &str, now| {
            let object = ObjectKey { kind: 0, key: name.into() };
            turns
                .take(parents, name, &Waker { queue: Arc::downgrade(&woken) as _, object }, GRACE, now)
                .is_ok()
        };
        assert!(take(a, "first", now) && take(a, "first", now));
        assert!(!take(&both, "wide", now) && !take(a, "gone", now) && !take(a, "last", now));
        assert!(take(b, "other", now));

        turns.end(a, "first", true, now);
        assert!(!take(a, "last", now) && !take(&both, "wide", now));
        assert_eq!(*woken.0.lock(), ["wide", "gone"]);
        assert!(!take(a, "last", now) && take(a, "last", now + GRACE));

        turns.end(a, "last", true, now);
        turns.end(&both, "wide", true, now);
        turns.end(b, "other", true, now);
        assert!(turns.0.lock().is_empty());
    }
}
