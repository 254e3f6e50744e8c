//! Writes a plan to the cluster, and follows it until the plugin is Ready.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use pintle_api::Plugin;
use pintle_api::status::{self, READY, RUNNING, STALLED};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use super::check;
use super::plan::{GRANTED_ON_REQUEST, Plan, Stage};
use crate::cluster::{Answer, Cluster, Detail, Mode, Patch, Resource};
use crate::output::one_line;
use crate::roles;

const POLL: Duration = Duration::from_millis(200);

/// A Plugin as we last saw it.
pub struct Written {
    metadata: Value,
    spec: Value,
}

impl Written {
    pub fn of(plan: &Plan) -> Option<Self> {
        plan.installed
            .as_ref()
            .map(|plugin| Self { metadata: json!(plugin.metadata), spec: json!(plugin.spec) })
    }
}

pub async fn run(cluster: &Cluster, plan: &Plan, timeout: Duration) -> Result<()> {
    let stale = check::run(cluster, plan).await?;
    let (name, deadline) = (plan.name(), Instant::now() + timeout.min(Duration::from_secs(1 << 30)));
    let unfinished = || format!("the install of {name} stopped part-way; run it again");

    apply(cluster, &plan.during.objects).await.with_context(unfinished)?;
    let written = write_plugin(cluster, name, Written::of(plan).as_ref(), &plan.during, Mode::Real).await;
    let written = written.with_context(unfinished)?;
    until_ready(cluster, name, &written, deadline).await?;

    if plan.after != plan.during {
        let written = write_plugin(cluster, name, Some(&written), &plan.after, Mode::Real).await;
        until_ready(cluster, name, &written.with_context(unfinished)?, deadline).await?;
        apply(cluster, &plan.after.objects).await.with_context(unfinished)?;
    }
    for target in &stale {
        cluster.delete(target, Mode::Real).await.with_context(unfinished)?;
    }
    Ok(())
}

async fn apply(cluster: &Cluster, objects: &[Value]) -> Result<()> {
    for object in objects {
        cluster.patch(&roles::target(object)?, Patch::Apply(object), Mode::Real).await?;
    }
    Ok(())
}

/// Changes only the fields that differ from `old`, and only if nobody has edited the spec since.
pub async fn write_plugin(
    cluster: &Cluster,
    name: &str,
    old: Option<&Written>,
    stage: &Stage,
    mode: Mode,
) -> Answer<Written> {
    let (spec, annotations) = (json!(stage.spec), json!({GRANTED_ON_REQUEST: stage.granted_on_request}));
    let Some(old) = old else {
        let mut plugin = json!(Plugin::new(name, stage.spec.clone()));
        plugin["metadata"]["annotations"] = annotations;
        let mut created = cluster.create(&Resource::plugins(), &plugin, mode).await?;
        return Ok(Written { metadata: created["metadata"].take(), spec });
    };
    let test = |field: &str| json!({"op": "test", "path": format!("/metadata/{field}"), "value": old.metadata[field]});
    let set = |path: String, value: &Value| json!({"op": "add", "path": path, "value": value});
    let mut steps = vec![test("uid"), test("generation")];
    steps.push(match old.metadata["annotations"].is_object() {
        true => set(
            format!("/metadata/annotations/{}", GRANTED_ON_REQUEST.replace('/', "~1")),
            &annotations[GRANTED_ON_REQUEST],
        ),
        false => set("/metadata/annotations".into(), &annotations),
    });
    let fields: BTreeSet<_> =
        [&old.spec, &spec].into_iter().filter_map(Value::as_object).flat_map(|spec| spec.keys()).collect();
    let changed = fields.into_iter().filter(|&field| old.spec[field] != spec[field]);
    steps.extend(changed.map(|field| match &spec[field] {
        Value::Null => json!({"op": "remove", "path": format!("/spec/{field}")}),
        value => set(format!("/spec/{field}"), value),
    }));
    let target = Resource::plugins().named(None, name);
    let mut patched =
        cluster.patch(&target, Patch::Json(&steps.into()), mode).await.map_err(|mut error| {
            if error.code == 422 && error.about.is_empty() {
                error.message =
                    format!("someone else has just changed the Plugin {name} ({})", error.message);
            }
            error
        })?;
    Ok(Written { metadata: patched["metadata"].take(), spec })
}

async fn until_ready(cluster: &Cluster, name: &str, written: &Written, deadline: Instant) -> Result<()> {
    let mut news = String::from("the cluster has not answered");
    let target = Resource::plugins().named(None, name);
    let watch = async {
        loop {
            match cluster.get(&target, Detail::Whole).await {
                Ok(plugin) => match progress(name, plugin, written, &cluster.host_namespace)? {
                    Some(message) => news = message,
                    None => return Ok(()),
                },
                Err(error) => news = error.message,
            }
            sleep(POLL).await;
        }
    };
    match timeout_at(deadline, watch).await {
        Ok(outcome) => outcome,
        Err(_) => bail!("the plugin {name} is installed, but was not Ready in time: {}", one_line(&news)),
    }
}

/// What the plugin is waiting for, or `None` once it is Ready.
fn progress(
    name: &str,
    plugin: Option<Value>,
    written: &Written,
    host_namespace: &str,
) -> Result<Option<String>> {
    let plugin = plugin.with_context(|| format!("someone else deleted the Plugin {name}"))?;
    let is_ours =
        ["uid", "generation"].iter().all(|field| plugin["metadata"][field] == written.metadata[field]);
    ensure!(
        is_ours,
        "someone else changed the Plugin {name} during the install; look at it, then run this again"
    );
    let plugin: Plugin = serde_json::from_value(plugin)?;
    let status =
        plugin.status.filter(|status| Some(status.observed_generation) == plugin.metadata.generation);
    let Some(status) = status else {
        return Ok(Some(format!("no host has looked at it; check that one runs in {host_namespace}")));
    };
    let holding = |type_| status::find(&status.conditions, type_).filter(|condition| condition.holds());
    if let Some(stalled) = holding(STALLED) {
        let running = holding(RUNNING).and(status.version.as_ref());
        let running =
            running.map(|version| format!("\nVersion {version} keeps running.")).unwrap_or_default();
        bail!("the plugin {name} cannot start ({}): {}{running}", stalled.reason, one_line(&stalled.message));
    }
    Ok(match status::find(&status.conditions, READY) {
        Some(ready) if ready.holds() => None,
        Some(ready) => Some(format!("{}: {}", ready.reason, ready.message)),
        None => Some("it has no Ready condition".into()),
    })
}
