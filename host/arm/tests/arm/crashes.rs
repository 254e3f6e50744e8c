//! The host dies at each step of a resource's life, and another carries on from the record.
//!
//! Each write to Azure lies between two writes of the record, so dying before and after each of those covers
//! dying before and after each request too.

use jiff::SignedDuration;
use pintle_api::azure::{Origin, Record};
use pintle_api::{Error, ErrorKind};
use pintle_arm::ensure::Desired;
use pintle_arm::{Job, Ledger, Policy, delete};
use serde_json::json;
use tokio::task::{LocalSet, spawn_local};

use crate::rig::{Rig, SERVER, STORAGE, VERSION, desired, finish, id, server, storage};

#[derive(Default)]
struct Mortal {
    record: Option<Record>,
    /// With none, it never dies.
    steps_left: Option<usize>,
}

impl Mortal {
    fn is_dead(&self) -> bool {
        self.steps_left == Some(0)
    }

    fn step(&mut self) -> Result<(), Error> {
        self.steps_left = self.steps_left.map(|left| left.saturating_sub(1));
        self.may_write()
    }

    fn store(&mut self, record: Option<Record>) -> Result<(), Error> {
        self.step()?;
        self.record = record;
        self.step()
    }
}

#[async_trait::async_trait]
impl Ledger for Mortal {
    fn record(&self) -> Option<&Record> {
        self.record.as_ref()
    }

    async fn save(&mut self, record: Record) -> Result<(), Error> {
        self.store(Some(record))
    }

    async fn release(&mut self) -> Result<(), Error> {
        self.store(None)
    }

    fn may_write(&self) -> Result<(), Error> {
        if self.is_dead() { Err(Error::new(ErrorKind::Other, "Dead", "")) } else { Ok(()) }
    }

    async fn claims_below(&self) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }
}

/// What happens while the host is down.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Meanwhile {
    Nothing,
    ObjectIsDeleted,
    /// And someone else creates a resource with the id, if Pintle has not.
    IdIsTaken,
}

/// One stage of a life: a body to bring about, or with none the deletion.
async fn attain(rig: &Rig, rest: &str, ledger: &mut Mortal, stage: Option<&Desired>) -> Result<(), Error> {
    let (id, options) = (id(rest), delete::Options::default());
    finish(async || {
        let is_ours =
            ledger.record().is_none_or(|record| delete::is_ours(record, Policy::default(), &options));
        let mut job = Job::new(&rig.client, &rig.key, &id, VERSION, ledger);
        match stage {
            Some(desired) => job.ensure(desired).await.map(drop),
            None if is_ours => job.delete(&options, false).await,
            None => job.ledger.release().await,
        }
    })
    .await
}

/// Returns whether the host died before the life was over.
async fn live(rest: &str, first: Desired, steps: usize, meanwhile: Meanwhile) -> bool {
    let rig = Rig::start().await;
    let tagged = |tag: &str| {
        let mut desired = first.clone();
        desired.body["tags"] = json!({"a": tag});
        desired
    };
    let stages = [Some(tagged("1")), Some(tagged("2")), None];
    let mut ledger = Mortal { record: None, steps_left: Some(steps) };
    let mut stage = 0;
    while stage < stages.len() && attain(&rig, rest, &mut ledger, stages[stage].as_ref()).await.is_ok() {
        stage += 1;
    }
    let case = format!("step {steps}, in stage {stage}, and then {meanwhile:?}");
    if stage == stages.len() {
        return false;
    }
    assert!(ledger.is_dead(), "{case}");

    ledger.steps_left = None;
    let operations = ledger.record.iter_mut().flat_map(|record| &mut record.operation);
    operations.for_each(|operation| operation.started -= SignedDuration::from_mins(1));
    let is_taken = meanwhile == Meanwhile::IdIsTaken && rig.sent("PUT", rest).is_empty();
    if is_taken {
        rig.create(rest, &tagged("theirs")).await;
    }
    for desired in stages[stage..].iter().flatten().filter(|_| meanwhile == Meanwhile::Nothing) {
        attain(&rig, rest, &mut ledger, Some(desired)).await.expect(&case);
        assert_eq!(rig.shown(rest).expect(&case)["tags"], desired.body["tags"], "{case}");
        assert_eq!(ledger.record().expect(&case).origin, Origin::Created, "{case}");
    }
    assert!(stage == 2 || rig.sent("DELETE", rest).is_empty(), "{case}");
    attain(&rig, rest, &mut ledger, None).await.expect(&case);
    assert_eq!((rig.shown(rest).is_some(), ledger.record()), (is_taken, None), "{case}");
    let taken = |request: &&serde_json::Value| request["method"] == "PUT" && request["status"] != 409;
    // The group, two stages, and the one that was in doubt.
    assert!(rig.emulator.requests().iter().filter(taken).count() <= 4, "{case}");
    true
}

async fn sweep(rest: &'static str, first: Desired) {
    const STEPS: usize = 22;
    let lives = async {
        for meanwhile in [Meanwhile::Nothing, Meanwhile::ObjectIsDeleted, Meanwhile::IdIsTaken] {
            let steps = if meanwhile == Meanwhile::IdIsTaken { 3 } else { STEPS };
            let lives: Vec<_> =
                (1..=steps).map(|steps| spawn_local(live(rest, first.clone(), steps, meanwhile))).collect();
            let mut deaths = 0;
            for life in lives {
                deaths += usize::from(life.await.unwrap());
            }
            assert!(steps < STEPS || (12..STEPS).contains(&deaths), "{deaths} deaths do not span one life");
        }
    };
    LocalSet::new().run_until(lives).await;
}

#[tokio::test]
async fn no_death_harms_a_resource_whose_operations_have_a_location() {
    sweep(STORAGE, storage()).await;
}

#[tokio::test]
async fn no_death_harms_a_resource_that_is_invisible_while_it_is_created() {
    sweep(SERVER, server("hunter22")).await;
}

#[tokio::test]
async fn no_death_harms_a_resource_that_shows_its_own_progress() {
    let search = desired(json!({"location": "westus", "sku": {"name": "basic"}}));
    sweep("/providers/Microsoft.Search/searchServices/search", search).await;
}
