//! Users create, edit and delete at random while replicas and the API server fail.
//!
//! `PINTLE_CHAOS_FAULTS` and `PINTLE_CHAOS_SEED` choose the run. The seed fixes the faults, though not how they
//! interleave with the users' wishes.

mod world;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::join_all;
use pintle_e2e::proxy::Fault;
use pintle_e2e::{Cluster, eventually, settle};
use pintle_stack::Signal;
use tokio::sync::Mutex;
use tokio::time::sleep;

use self::world::World;
use crate::judge::judge;
use crate::support::{Replica, empty_cluster};

const REPLICAS: usize = 3;
/// Shorter than most faults last, so that they overlap.
const FAULT_EVERY_MS: std::ops::Range<u64> = 3000..6000;
/// Everything is checked after each round.
const FAULTS_PER_ROUND: usize = 10;
const WISH_EVERY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mishap {
    Kill,
    Pause,
    BlockLeases,
    CutOff,
    LoseAnswers,
    RestartApiServer,
    Freeze,
    Terminate,
    DelayWatches,
}

const MISHAPS: [Mishap; 9] = {
    use Mishap::*;
    [Kill, Pause, BlockLeases, CutOff, LoseAnswers, RestartApiServer, Freeze, Terminate, DelayWatches]
};

struct Fleet<'a> {
    cluster: &'a Cluster,
    /// A replica suffers one fault at a time.
    seats: [Mutex<Replica>; REPLICAS],
    api_server: Mutex<()>,
    retired: RefCell<Vec<Replica>>,
}

impl Fleet<'_> {
    /// Returns when the last of these faults has ended.
    async fn storm(&self, mishaps: &[Mishap], world: &mut World, random: &mut fastrand::Rng) {
        let (start, mut last) = (Instant::now(), Duration::ZERO);
        let faults = join_all(mishaps.iter().map(|&mishap| {
            last += Duration::from_millis(random.u64(FAULT_EVERY_MS));
            // From shorter than a replica may write to longer than its lease.
            let time = Duration::from_millis(random.u64(6000..24_000));
            let (due, seat) = (last, random.usize(..REPLICAS));
            async move {
                sleep(due).await;
                self.suffer(mishap, seat, time).await;
            }
        }));
        // Their own, since the number of wishes depends on the machine.
        let (mut wishes, over) = (random.fork(), Cell::new(false));
        world.shuffle(&mut wishes);
        let users = async {
            while !over.get() {
                world.stir(self.cluster, &mut wishes, start.elapsed().div_duration_f64(last) * 0.8).await;
                sleep(WISH_EVERY).await;
            }
        };
        tokio::join!(users, faults.map(|_| over.set(true)));
    }

    async fn suffer(&self, mishap: Mishap, seat: usize, time: Duration) {
        if mishap == Mishap::RestartApiServer {
            let _alone = self.api_server.lock().await;
            return self.cluster.restart_api_server().await.unwrap();
        }
        let free = (0..REPLICAS).find_map(|next| self.seats[(seat + next) % REPLICAS].try_lock().ok());
        let mut replica = match free {
            Some(replica) => replica,
            None => self.seats[seat].lock().await,
        };
        let Replica { host, proxy } = &*replica;
        host.check().unwrap();
        match mishap {
            Mishap::Kill | Mishap::Terminate => {
                match mishap {
                    Mishap::Kill => host.kill(),
                    _ => assert!(host.terminate().await.unwrap().success()),
                }
                sleep(time / 10).await;
                let heir = Replica::start(self.cluster, &format!("heir-{}", self.retired.borrow().len()));
                self.retired.borrow_mut().push(std::mem::replace(&mut *replica, heir));
            }
            Mishap::Pause => {
                host.signal(Signal::STOP);
                sleep(time).await;
                host.signal(Signal::CONT);
            }
            Mishap::BlockLeases | Mishap::CutOff => {
                let _rule = proxy.always(Fault::Drop, move |request| {
                    mishap == Mishap::CutOff || request.is_about("leases")
                });
                proxy.cut();
                sleep(time).await;
            }
            Mishap::LoseAnswers => {
                let random = parking_lot::Mutex::new(fastrand::Rng::with_seed(time.as_millis() as u64));
                let _rule = proxy.always(Fault::DropAnswer, move |_| random.lock().u8(..3) == 0);
                sleep(time / 2).await;
            }
            Mishap::Freeze => {
                proxy.freeze();
                sleep(time).await;
                proxy.thaw();
            }
            Mishap::DelayWatches => {
                proxy.delay_watches(Duration::from_secs(3));
                sleep(time / 2).await;
                proxy.delay_watches(Duration::ZERO);
            }
            Mishap::RestartApiServer => unreachable!(),
        }
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name)
        .map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[tokio::test]
async fn everything_comes_right_and_no_write_outlives_its_lease() {
    let (faults, seed) = (setting("PINTLE_CHAOS_FAULTS", 6), setting("PINTLE_CHAOS_SEED", 1));
    let mut random = fastrand::Rng::with_seed(seed);
    let cluster = empty_cluster().await;
    let seats = std::array::from_fn(|seat| Mutex::new(Replica::start(&cluster, &format!("replica-{seat}"))));
    let fleet = Fleet { cluster: &cluster, seats, api_server: Mutex::default(), retired: RefCell::default() };
    let mut world = World::install(&cluster).await;

    let mut mishaps: Vec<_> = MISHAPS.into_iter().cycle().take(faults as usize).collect();
    random.shuffle(&mut mishaps);
    let (start, mut slowest, mut objects, mut children) = (Instant::now(), Duration::ZERO, 0, 0);
    for round in mishaps.chunks(FAULTS_PER_ROUND) {
        fleet.storm(round, &mut world, &mut random).await;
        let calm = Instant::now();
        // The garbage collector backs off for long after the API server has been away.
        cluster.refresh_garbage_collector().unwrap();
        eventually("everything come right", async || world.check(&cluster).await).await;
        slowest = slowest.max(calm.elapsed());
        settle().await;
        let right = world.check(&cluster).await.expect("it stays right");
        (objects, children) = (objects + right.0, children + right.1);
    }
    let mut counts = BTreeMap::<_, usize>::new();
    mishaps.iter().for_each(|mishap| *counts.entry(mishap).or_default() += 1);

    let mut replicas = Vec::from(fleet.seats.map(Mutex::into_inner));
    replicas.iter().for_each(|replica| replica.host.check().unwrap());
    replicas.extend(fleet.retired.take());
    assert!(replicas.iter().all(|replica| !replica.host.log().contains("panicked")));
    let verdict = judge(replicas.iter().map(|replica| &replica.proxy));
    let said = |message| replicas.iter().map(|replica| replica.said(message)).sum::<usize>();
    println!("seed {seed}: {faults} faults in {:.0?}: {counts:?}", start.elapsed());
    println!("{} creates, {} edits, {} deletes", world.creates, world.edits, world.deletes);
    println!(
        "{} processes, {} expelled, {} plugin starts",
        replicas.len(),
        said("a replica stopped renewing its lease"),
        said("started")
    );
    println!("{objects} objects and {children} children right in all, at most {slowest:.1?} after a round");
    println!(
        "{} writes, {} without the right; the latest {:.2?} after a renewal",
        verdict.judged,
        verdict.violations.len(),
        verdict.oldest_lease
    );
    assert!(
        verdict.judged > 0 && verdict.violations.is_empty(),
        "{:#?}",
        &verdict.violations[..verdict.violations.len().min(10)]
    );
}
