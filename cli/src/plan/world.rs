//! Runs one object as the host would, against a cluster that only rehearses.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::Result;
use pintle_api::call::State;
use pintle_api::plugin::{Limits, PluginSpec};
use pintle_api::selector::Selector;
use pintle_api::status::{self, Child, HOST_FIELDS};
use pintle_api::{Error, Manifest, Outcome, manifest::KindInfo, names};
use pintle_broker::forecast::Intent;
use pintle_broker::{Broker, Gate, Principal, Setup, Subject};
use pintle_cluster::{Client, Fence, Object, ObjectKey, Rehearsal, Rehearsed, Target, Wake, Waker, merge};
use pintle_sandbox::{Entry, Input, Program, Sandbox};
use serde_json::{Value, json};

use crate::source::Loaded;

/// A plan holds no lease, so its fence need only outlast it.
const LONGEST_PLAN: Duration = Duration::from_secs(7 * 24 * 3600);

/// One version of a plugin, ready to run.
pub struct Version {
    pub name: String,
    pub kinds: Vec<KindInfo>,
    pub spec: PluginSpec,
    manifest: Manifest,
    limits: Limits,
    program: Program,
}

impl Version {
    pub async fn load(sandbox: &Sandbox, name: &str, loaded: Loaded, spec: PluginSpec) -> Result<Arc<Self>> {
        let Loaded { manifest, kinds, code } = loaded;
        let (limits, program) = (spec.check().map_err(anyhow::Error::msg)?, sandbox.load(code).await?);
        Ok(Arc::new(Self { name: name.to_owned(), kinds, spec, manifest, limits, program }))
    }
}

/// What one run did.
pub struct Visit {
    pub result: Result<Outcome, Error>,
    pub inventory: Vec<Child>,
    pub writes: Vec<Rehearsed>,
    pub intents: Vec<Intent>,
    /// Why calls failed only because this is a plan.
    pub gaps: Vec<String>,
    /// It was given a guess at what Azure shows.
    pub guessed: bool,
}

pub struct World {
    pub client: Client,
    broker: Arc<Broker>,
    principals: HashMap<String, Arc<Principal>>,
}

struct Nobody;

impl Wake for Nobody {
    fn wake(&self, _: &ObjectKey, _: u64) {}
}

/// What the client's writes since the last call would do.
pub fn journal(client: &Client) -> Vec<Rehearsed> {
    client.rehearsal().map(Rehearsal::take_journal).unwrap_or_default()
}

pub fn is_set(object: &Object, annotation: &str) -> bool {
    object.meta().annotation(annotation).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

pub fn is_selected(kind: &KindInfo, object: &Object) -> bool {
    Selector::parse(&kind.selector).unwrap_or_default().matches(|key| object.meta().label(key))
}

impl World {
    pub fn new(client: Client, host_namespace: &str) -> Self {
        Self { broker: Broker::new(client.clone(), host_namespace, None), client, principals: HashMap::new() }
    }

    fn principal(&mut self, version: &Version) -> Result<Arc<Principal>> {
        let Version { name, manifest, kinds, spec, .. } = version;
        let (fence, queue) = (Fence::until(Instant::now() + LONGEST_PLAN), Weak::<Nobody>::new());
        let setup = Setup { name, digest: "", manifest, kinds, spec, fence, queue };
        Ok(match self.principals.entry(name.clone()) {
            Occupied(known) => known.get().clone(),
            Vacant(place) => place.insert(Principal::new(&self.broker, setup)?).clone(),
        })
    }

    /// `inventory` is that of an earlier visit.
    pub async fn visit(
        &mut self,
        version: &Version,
        (kind, target): (usize, &Target),
        object: &Object,
        inventory: Option<Vec<Child>>,
    ) -> Result<Visit> {
        let (info, declared) = (&version.kinds[kind], &version.manifest.kinds[kind]);
        let mut document: Value = object.parse()?;
        declared.crd.iter().for_each(|crd| {
            add_defaults(&mut document, &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"], true)
        });
        let object = Object::from_answer(&target.resource, document.to_string().as_bytes())?;
        let meta = object.meta();
        let stored = match meta.annotation(&names::inventory_annotation(&version.name)) {
            Some(text) if !info.defined => serde_json::from_str(text),
            _ => serde_json::from_value(document["status"]["inventory"].clone()),
        };
        let waker =
            Waker { queue: Weak::<Nobody>::new(), object: ObjectKey { kind, key: target.key().into() } };
        let subject = Subject { object: object.clone(), target: target.clone(), waker, routine: None };
        let gate =
            Gate::new(self.principal(version)?, subject, inventory.or(stored.ok()).unwrap_or_default());

        let leaving = meta.is_deleting() || !is_selected(info, &object);
        let abandoned = leaving && is_set(&object, names::ABANDON);
        let cleans_up = version.manifest.cleanup && meta.has_finalizer(&names::finalizer(&version.name));
        let mut result = Ok(Outcome::new(State::Ready, "", ""));
        if !leaving || (cleans_up && !abandoned) {
            let context = json!({"config": version.spec.config, "data": declared.data}).to_string().into();
            let entry = if leaving { Entry::Finalize } else { Entry::Reconcile };
            let input = Input { entry, object: object.json.clone(), context };
            result = version.program.run(input, &version.limits, gate.clone()).await.result;
        }
        let forecast = self.broker.forecast.clone().unwrap_or_default();
        let gaps = forecast.take_gaps();
        if is_ready(&result) && gaps.is_empty() && !abandoned {
            let pruned = if meta.is_deleting() { Ok(()) } else { gate.prune().await };
            let swept = if leaving && pruned.is_ok() { gate.sweep().await } else { pruned };
            result = swept.and(result);
        }
        let (effects, intents) = (gate.finish().await, forecast.take_intents());
        let guessed = forecast.take_guessed();
        let visit = Visit {
            result,
            inventory: effects.inventory,
            writes: journal(&self.client),
            intents,
            gaps,
            guessed,
        };
        if let Some(rehearsal) = self.client.rehearsal().filter(|_| info.defined && !leaving) {
            rehearsal.assume_status(target, visit.status(document["status"].take(), meta.generation));
        }
        Ok(visit)
    }
}

fn is_ready(result: &Result<Outcome, Error>) -> bool {
    result.as_ref().is_ok_and(|outcome| outcome.state == State::Ready)
}

impl Visit {
    pub fn is_ready(&self) -> bool {
        is_ready(&self.result)
    }

    /// What objects that wait for this one are to see. Where a plan cannot know, it expects success.
    fn status(&self, mut status: Value, generation: i64) -> Value {
        let given = self.result.as_ref().ok().and_then(|outcome| outcome.status.as_deref());
        if let Some(mut given @ Value::Object(_)) = given.and_then(|text| serde_json::from_str(text).ok()) {
            pintle_api::json::normalize(&mut given);
            if let Some(fields) = status.as_object_mut().filter(|_| !self.guessed) {
                fields.retain(|key, _| HOST_FIELDS.contains(&key.as_str()));
            }
            merge(&mut status, &given);
        }
        let state = if self.is_ready() || !self.gaps.is_empty() { State::Ready } else { State::Waiting };
        let mut conditions = status::conditions_for(state, "", "");
        status::stamp(&mut conditions, &[], generation);
        merge(&mut status, &json!({"observedGeneration": generation, "conditions": conditions}));
        status
    }
}

/// Once a new version's CRD is installed, the API server shows its defaults in every object.
fn add_defaults(value: &mut Value, schema: &Value, is_root: bool) {
    match value {
        Value::Object(fields) => {
            for (key, schema) in schema["properties"].as_object().into_iter().flatten() {
                if is_root && key == "status" {
                    continue;
                }
                if let Some(default) = schema.get("default") {
                    fields.entry(key).or_insert_with(|| default.clone());
                }
                fields.get_mut(key).into_iter().for_each(|field| add_defaults(field, schema, false));
            }
            fields.values_mut().for_each(|field| add_defaults(field, &schema["additionalProperties"], false));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| add_defaults(item, &schema["items"], false)),
        _ => {}
    }
}
