//! Divides the plugins among the replicas. A replica moves only plugins that are free, or its own and stopped.

use std::collections::{BTreeMap, BTreeSet};

/// From plugin to replica.
pub type Assignments = BTreeMap<String, String>;

/// What one replica knows.
pub struct View<'a> {
    pub me: &'a str,
    /// The other replicas that can take plugins.
    pub peers: &'a [String],
    pub plugins: &'a BTreeSet<String>,
    /// The plugins that have not stopped here.
    pub running: &'a BTreeSet<String>,
    pub leaving: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    pub assignments: Assignments,
    /// To start, once `assignments` is stored.
    pub start: Vec<String>,
    /// To stop, so that a later plan can hand them over.
    pub stop: Vec<String>,
}

/// `assignments` names no replica whose Lease is gone.
pub fn plan(mut assignments: Assignments, view: &View<'_>) -> Plan {
    let View { me, peers, plugins, running, leaving } = *view;
    assignments.retain(|plugin, holder| holder != me || plugins.contains(plugin) || running.contains(plugin));
    // A removed plugin is neither counted nor stopped: it stays only until it has released its objects.
    let held_by = |assignments: &Assignments, replica: &str| -> Vec<String> {
        let held =
            assignments.iter().filter(|(plugin, holder)| *holder == replica && plugins.contains(*plugin));
        held.map(|(plugin, _)| plugin.clone()).collect()
    };
    let count = |replica: &str| held_by(&assignments, replica).len();
    let mut mine = count(me);
    let mut loads: Vec<_> = peers.iter().map(|peer| (count(peer), peer)).collect();
    // Gives one more plugin to the least loaded peer, if that has fewer than `than`.
    let mut give = |than: usize| {
        let (load, peer) = loads.iter_mut().min().filter(|(load, _)| leaving || *load < than)?;
        *load += 1;
        Some(peer.to_string())
    };

    for plugin in plugins {
        if !assignments.contains_key(plugin) {
            let holder = give(mine).or_else(|| (!leaving).then(|| me.to_owned()));
            mine += usize::from(holder.as_deref() == Some(me));
            assignments.extend(holder.map(|holder| (plugin.clone(), holder)));
        }
    }

    let held = held_by(&assignments, me).into_iter();
    let (busy, stopped): (Vec<_>, Vec<_>) = held.partition(|plugin| running.contains(plugin));
    let mut plan = Plan { assignments, ..Plan::default() };
    for plugin in stopped {
        match give(mine - 1) {
            Some(peer) => drop(plan.assignments.insert(plugin, peer)),
            None if leaving => drop(plan.assignments.remove(&plugin)),
            None => {
                plan.start.push(plugin);
                continue;
            }
        }
        mine -= 1;
    }
    for plugin in busy {
        if leaving || give(mine - 1).is_some() {
            plan.stop.push(plugin);
            mine -= 1;
        }
    }
    plan
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replicas_settle_on_even_shares_and_never_share_a_plugin() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let plugins: BTreeSet<_> = (0..random.usize(..12)).map(|index| format!("p{index}")).collect();
            let replicas: Vec<_> = (0..random.usize(1..5)).map(|index| format!("r{index}")).collect();
            let mut running = vec![BTreeSet::new(); replicas.len()];
            let mut assignments = Assignments::new();
            for step in 0..400 {
                // They join one by one.
                let joined = replicas.len().min(step / 20 + 1);
                let index = random.usize(..joined);
                let me = &replicas[index];
                let peers: Vec<_> = replicas[..joined].iter().filter(|peer| *peer != me).cloned().collect();
                let view =
                    View { me, peers: &peers, plugins: &plugins, running: &running[index], leaving: false };
                let Plan { assignments: next, start, stop } = plan(assignments, &view);
                assert!(step < 300 || (start.is_empty() && stop.is_empty()), "seed {seed} never settles");
                assignments = next;
                running[index].extend(start);
                running[index].retain(|plugin| !stop.contains(plugin));
                for (replica, plugins) in replicas.iter().zip(&running) {
                    assert!(plugins.iter().all(|plugin| assignments[plugin] == *replica), "seed {seed}");
                }
            }
            let loads: Vec<_> = running.iter().map(BTreeSet::len).collect();
            assert_eq!(loads.iter().sum::<usize>(), plugins.len());
            assert!(loads.iter().max().unwrap() - loads.iter().min().unwrap() <= 1, "seed {seed}: {loads:?}");
        }
    }

    #[test]
    fn a_removed_plugin_is_left_to_release_its_objects() {
        let running = BTreeSet::from(["a".to_owned(), "b".to_owned()]);
        let held: Assignments = running.iter().map(|plugin| (plugin.clone(), "me".to_owned())).collect();
        let (peers, plugins) = (["idle".to_owned()], BTreeSet::new());
        let view = View { me: "me", peers: &peers, plugins: &plugins, running: &running, leaving: false };
        assert_eq!(plan(held.clone(), &view), Plan { assignments: held, ..Plan::default() });
    }

    #[test]
    fn a_leaving_replica_hands_over_what_has_stopped() {
        let plugins = BTreeSet::from(["a".to_owned(), "b".to_owned()]);
        let held: Assignments = plugins.iter().map(|plugin| (plugin.clone(), "me".to_owned())).collect();
        let running = BTreeSet::from(["b".to_owned()]);
        let view = View {
            me: "me",
            peers: &["peer".to_owned()],
            plugins: &plugins,
            running: &running,
            leaving: true,
        };
        let next = plan(held, &view);
        assert_eq!((&*next.assignments["a"], &*next.assignments["b"]), ("peer", "me"));
        assert_eq!((next.start, next.stop), (vec![], vec!["b".to_owned()]));
    }
}
