//! Copies a Secret to the namespaces that it chooses and that accept it. The values stay in the host.

use std::collections::BTreeSet;

use pintle_sdk::kube::{self, ObjectRef};
use pintle_sdk::secrets::{self, SecretRef};
use pintle_sdk::{Context, Error, ErrorKind, Metadata, Object, Outcome, Result};
use serde::Deserialize;

/// On the source: names of namespaces.
const TO: &str = "replicator.pintle.dev/to";
/// On the source: a label selector for namespaces.
const TO_SELECTOR: &str = "replicator.pintle.dev/to-selector";
/// On a target namespace: the namespaces that it takes Secrets from, or `*`.
const ACCEPT_FROM: &str = "replicator.pintle.dev/accept-from";
const MAX_PROBLEMS_SHOWN: usize = 5;

#[derive(Deserialize)]
struct Namespace {
    metadata: Metadata,
}

/// Where the copies belong.
#[derive(Default)]
struct Targets {
    wanted: BTreeSet<String>,
    /// They could not be read, so any copy there stays as it is.
    unknown: BTreeSet<String>,
}

/// What went wrong in single namespaces. None of it stops the others.
#[derive(Default)]
struct Problems(Vec<Error>);

pintle_sdk::export!(reconcile, finalize);

fn reconcile(secret: Object, _: Context) -> Result<Outcome> {
    let mut problems = Problems::default();
    let Targets { wanted, unknown } = choose(&secret.metadata, &mut problems)?;
    let source = SecretRef::new(&secret.metadata.name);
    // Removal comes first, so that nothing can keep a copy in a namespace that has lost its right to it.
    remove_copies(|namespace| wanted.contains(namespace) || unknown.contains(namespace), &mut problems)?;
    for namespace in &wanted {
        problems.note(namespace, secrets::copy(&source, &source.clone().in_namespace(namespace)));
    }
    problems.or(Outcome::ready().message(format!("copies: {}", wanted.len())))
}

fn finalize(_: Object, _: Context) -> Result<Outcome> {
    let mut problems = Problems::default();
    remove_copies(|_| false, &mut problems)?;
    problems.or(Outcome::ready())
}

fn choose(source: &Metadata, problems: &mut Problems) -> Result<Targets> {
    let home = source.namespace.as_deref().unwrap_or_default();
    let named: BTreeSet<_> = names(source, TO).collect();
    // An empty selector would match every namespace, and is more likely a template's mistake.
    let selector = source.annotations.get(TO_SELECTOR).filter(|selector| !selector.trim().is_empty());
    if named.is_empty() && selector.is_none() {
        let message = format!("no namespace is chosen; annotate the Secret with {TO} or {TO_SELECTOR}");
        problems.0.push(Error::invalid("NoTargets", message));
    }

    let mut targets = Targets::default();
    let mut candidates = match selector {
        Some(selector) => kube::list::<Namespace>("v1", "Namespace", None, selector)?,
        None => Vec::new(),
    };
    for name in named.into_iter().filter(|&name| name != home) {
        match kube::get::<Namespace>(&ObjectRef::new("v1", "Namespace", name)) {
            Ok(Some(found)) if found.is_terminating() || found.accepts(home) => candidates.push(found),
            Ok(Some(_)) => {
                let advice =
                    format!("it takes no Secrets from here; add {home} to its annotation {ACCEPT_FROM}");
                problems.note(name, Err(Error::not_found("NotAccepted", advice)));
            }
            Ok(None) => problems.note(name, Err(Error::not_found("NoNamespace", "it does not exist yet"))),
            Err(error) => {
                targets.unknown.insert(name.to_owned());
                problems.note(name, Err(error));
            }
        }
    }
    candidates.retain(|found| found.accepts(home) && !found.is_terminating() && found.metadata.name != home);
    targets.wanted = candidates.into_iter().map(|found| found.metadata.name).collect();
    Ok(targets)
}

fn remove_copies(keep: impl Fn(&str) -> bool, problems: &mut Problems) -> Result<()> {
    for copy in secrets::owned()? {
        let namespace = copy.namespace.as_deref().unwrap_or_default();
        if !keep(namespace) {
            problems.note(namespace, secrets::delete(&copy));
        }
    }
    Ok(())
}

/// The items of an annotation, which commas or white space divide.
fn names<'a>(object: &'a Metadata, annotation: &str) -> impl Iterator<Item = &'a str> {
    let text = object.annotations.get(annotation).map_or("", String::as_str);
    text.split(',').flat_map(str::split_whitespace)
}

impl Namespace {
    fn accepts(&self, source: &str) -> bool {
        names(&self.metadata, ACCEPT_FROM).any(|accepted| accepted == source || accepted == "*")
    }

    fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }
}

impl Problems {
    fn note(&mut self, namespace: &str, result: Result<()>) {
        let locate = |error: Error| Error { message: format!("namespace {namespace}: {error}"), ..error };
        self.0.extend(result.err().map(locate));
    }

    /// One error for all, of the kind that is tried again soonest.
    fn or(mut self, outcome: Outcome) -> Result<Outcome> {
        self.0.sort_by_key(|error| match error.kind {
            ErrorKind::Conflict | ErrorKind::Unavailable | ErrorKind::Other => 0,
            ErrorKind::Denied | ErrorKind::Invalid => 1,
            ErrorKind::NotFound | ErrorKind::Pending => 2,
        });
        let Some(first) = self.0.first() else { return Ok(outcome) };
        let mut messages: Vec<_> = self.0.iter().take(MAX_PROBLEMS_SHOWN).map(Error::to_string).collect();
        if self.0.len() > messages.len() {
            messages.push(format!("and {} more", self.0.len() - messages.len()));
        }
        Err(Error { message: messages.join("; "), ..first.clone() })
    }
}
