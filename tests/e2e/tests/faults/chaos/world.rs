//! The users' side of the chaos test: what they ask for, and whether they got it.

use std::collections::BTreeMap;

use pintle_api::names;
use pintle_cluster::{ApiError, Patch, Target};
use pintle_e2e::{Cluster, condition, object};
use serde_json::{Value, json};

use crate::support::{apply, grants, numbered, object_of};

pub const PLUGINS: usize = 5;
const NAMES: usize = 8;
const MOST_CHILDREN: usize = 4;
const HOME: &str = "default";
const ABROAD: &str = "abroad";

/// The even plugins have clean-up, and a child in another namespace.
fn has_cleanup(plugin: usize) -> bool {
    plugin.is_multiple_of(2)
}

fn script(plugin: usize) -> Value {
    // The keys follow the spec too, so an old one shows.
    let data =
        json!({"value": "${object/spec/value}", "${object/spec/shape}": "", "uid": "${object/metadata/uid}"});
    let child = |namespace: &str, suffix: &str| {
        let mut step = apply("", data.clone());
        step["object"]["metadata"] =
            json!({"namespace": namespace, "name": format!("${{object/metadata/name}}-{suffix}")});
        step
    };
    let mut steps = vec![
        json!({"do": "repeat", "times": {"$ref": "object/spec/count"}, "steps": [child(HOME, "${object/spec/shape}-${i}")]}),
        json!({"do": "sleep", "ms": 100}),
        child(HOME, "fixed"),
    ];
    steps.extend(has_cleanup(plugin).then(|| child(ABROAD, "${object/spec/shape}")));
    json!({"steps": steps, "finalize": [{"do": "sleep", "ms": 100}], "results": false})
}

pub struct World {
    slots: Vec<Slot>,
    pub creates: usize,
    pub edits: usize,
    pub deletes: usize,
}

/// A name that an object may have.
struct Slot {
    plugin: usize,
    target: Target,
    /// The last wish, which is repeated until the API server has taken it.
    spec: Option<Value>,
    delivered: bool,
}

impl World {
    pub async fn install(cluster: &Cluster) -> Self {
        cluster.create_namespace(ABROAD).await;
        let install = async |plugin| {
            let build = numbered(plugin).with(json!({"cleanup": has_cleanup(plugin)}));
            cluster.install(&build, grants()).await;
            let installed = object(names::API_VERSION, "Plugin", build.name(), json!({}));
            cluster.patch(&installed, json!({"spec": {"config": script(plugin)}})).await;
            cluster.until_ready(&installed).await;
        };
        futures::future::join_all((0..PLUGINS).map(install)).await;
        cluster.refresh_garbage_collector().unwrap();
        let mut slots = Vec::new();
        for (plugin, index) in (0..PLUGINS).flat_map(|plugin| (0..NAMES).map(move |index| (plugin, index))) {
            let target = cluster.target(&object_of(plugin, &format!("p{plugin}-{index}"), json!({}))).await;
            slots.push(Slot { plugin, target, spec: None, delivered: true });
        }
        Self { slots, creates: 0, edits: 0, deletes: 0 }
    }

    pub fn shuffle(&mut self, random: &mut fastrand::Rng) {
        random.shuffle(&mut self.slots);
    }

    /// Creates, edits or deletes one object. As `progress` nears 1, more and more are left alone, so that no
    /// later edit repairs what a fault did to them.
    pub async fn stir(&mut self, cluster: &Cluster, random: &mut fastrand::Rng, progress: f64) {
        let index = random.usize(..(self.slots.len() as f64 * (1.0 - progress).max(0.2)) as usize);
        let slot = &mut self.slots[index];
        // Few values, so that a spec often changes back.
        let spec = json!({"count": random.usize(..=MOST_CHILDREN), "shape": random.char('a'..='c'), "value": random.char('x'..='y')});
        let wish = Some(spec).filter(|_| random.u8(..5) > 0 || slot.spec.is_none());
        *match (&slot.spec, &wish) {
            (None, _) => &mut self.creates,
            (_, Some(_)) => &mut self.edits,
            (_, None) => &mut self.deletes,
        } += 1;
        slot.spec = wish;
        slot.deliver(cluster).await;
    }

    /// Returns how many objects and children there are, or else what is wrong.
    pub async fn check(&mut self, cluster: &Cluster) -> Result<(usize, usize), String> {
        for slot in self.slots.iter_mut().filter(|slot| !slot.delivered) {
            slot.deliver(cluster).await;
        }
        let (mut objects, mut wanted) = (0, BTreeMap::new());
        for slot in &self.slots {
            let stored = cluster.admin.get(&slot.target).await.map_err(|error| error.message)?;
            match (&slot.spec, stored.map(|stored| stored.parse::<Value>().unwrap())) {
                (None, None) if slot.delivered => {}
                (Some(spec), Some(stored)) if slot.is_right(spec, &stored) => {
                    objects += 1;
                    wanted.extend(slot.children(&stored));
                }
                (spec, stored) => {
                    return Err(format!("{} is {}, not {}", slot.target, json!(stored), json!(spec)));
                }
            }
        }
        let describe = |child: Value| {
            let metadata = &child["metadata"];
            let key =
                format!("{}/{}", metadata["namespace"].as_str().unwrap(), metadata["name"].as_str().unwrap());
            let owners: Vec<_> = metadata["ownerReferences"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|owner| &owner["uid"])
                .collect();
            (key, json!({"data": child["data"], "owners": owners}))
        };
        let found: BTreeMap<_, _> =
            cluster.list("v1", "ConfigMap", names::PLUGIN).await.into_iter().map(describe).collect();
        match found.keys().chain(wanted.keys()).find(|key| found.get(*key) != wanted.get(*key)) {
            Some(key) => {
                Err(format!("the child {key} is {}, not {}", json!(found.get(key)), json!(wanted.get(key))))
            }
            None => Ok((objects, found.len())),
        }
    }
}

impl Slot {
    async fn deliver(&mut self, cluster: &Cluster) {
        self.delivered = self.send(cluster).await.unwrap_or(false);
    }

    async fn send(&self, cluster: &Cluster) -> Result<bool, ApiError> {
        let (admin, target) = (&cluster.admin, &self.target);
        if let Some(spec) = &self.spec {
            let stored = admin
                .patch(target, Patch::Apply, &object_of(self.plugin, target.name(), spec.clone()))
                .await?;
            // Its predecessor may still be going.
            return Ok(!stored.meta().is_deleting());
        }
        if let Some(stored) = admin.get(target).await? {
            admin.delete(target, &stored, false).await?;
        }
        Ok(true)
    }

    fn is_right(&self, spec: &Value, stored: &Value) -> bool {
        let (metadata, status) = (&stored["metadata"], &stored["status"]);
        let finalizers = has_cleanup(self.plugin).then(|| [names::finalizer(&format!("p{}", self.plugin))]);
        self.delivered
            && stored["spec"] == *spec
            && condition(stored, "Ready")["status"] == "True"
            && status["observedGeneration"] == metadata["generation"]
            && metadata["finalizers"] == json!(finalizers)
            && status["inventory"].as_array().map(Vec::len) == Some(self.children(stored).len())
    }

    fn children(&self, stored: &Value) -> Vec<(String, Value)> {
        let (spec, uid, name) = (&stored["spec"], &stored["metadata"]["uid"], self.target.name());
        let shape = spec["shape"].as_str().unwrap();
        let data = json!({"value": spec["value"], shape: "", "uid": uid});
        let suffixes = (0..spec["count"].as_u64().unwrap())
            .map(|index| format!("{shape}-{index}"))
            .chain(["fixed".into()]);
        let near = suffixes
            .map(|suffix| (format!("{HOME}/{name}-{suffix}"), json!({"data": data, "owners": [uid]})));
        let far = has_cleanup(self.plugin)
            .then(|| (format!("{ABROAD}/{name}-{shape}"), json!({"data": data, "owners": []})));
        near.chain(far).collect()
    }
}
