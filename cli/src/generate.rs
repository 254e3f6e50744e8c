//! `crd: {generate: COMMAND}`: CRDs that a program prints, whole or as the JSON Schema of its types.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use kube::core::{ApiResource, GroupVersionKind};
use pintle_api::names;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{files, schema};

/// A type that holds itself has no end, and a few nested references can multiply into millions.
const MAX_DEPTH: usize = 50;
const MAX_NODES: usize = 100_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Recipe {
    generate: Vec<String>,
    /// With these two, the command prints a schema.
    api_version: Option<String>,
    kind: Option<String>,
    plural: Option<String>,
    #[serde(default)]
    cluster_scoped: bool,
}

pub fn crds(folder: &Path, recipe: &Value) -> Result<Vec<Value>> {
    let recipe = Recipe::deserialize(recipe)?;
    let (program, arguments) =
        recipe.generate.split_first().context("`generate` is empty; name a command")?;
    let line = recipe.generate.join(" ");
    let ran = Command::new(program).args(arguments).current_dir(folder).stderr(Stdio::inherit()).output();
    let ran = ran.with_context(|| format!("cannot run `{line}`"))?;
    ensure!(ran.status.success(), "`{line}` failed ({})", ran.status);
    let printed: Vec<Value> =
        files::parse(str::from_utf8(&ran.stdout)?, format_args!("the output of `{line}`"))?;
    match (&recipe.api_version, &recipe.kind, &printed[..]) {
        (_, _, []) => bail!("`{line}` printed nothing"),
        (None, None, _) => Ok(printed),
        (Some(api_version), Some(kind), [schema]) => Ok(vec![define(&recipe, api_version, kind, schema)?]),
        _ => bail!("`{line}` should print CRDs or, given both `apiVersion` and `kind`, one JSON Schema"),
    }
}

fn define(recipe: &Recipe, api_version: &str, kind: &str, root: &Value) -> Result<Value> {
    let (group, version) = names::split_api_version(api_version);
    let usual = || ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind)).plural;
    let plural = recipe.plural.clone().unwrap_or_else(usual);
    let mut schema = Converter { root, nodes: 0 }.convert(root, 0)?;
    ensure!(schema["properties"]["spec"].is_object(), "the schema of {kind} needs a property `spec`");
    // An object is created without one.
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| name != "status");
    }
    Ok(json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": if recipe.cluster_scoped { "Cluster" } else { "Namespaced" },
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    }))
}

/// From JSON Schema to the structural part of it that Kubernetes takes.
struct Converter<'a> {
    root: &'a Value,
    nodes: usize,
}

impl Converter<'_> {
    fn convert(&mut self, given: &Value, depth: usize) -> Result<Value> {
        self.nodes += 1;
        ensure!(
            depth <= MAX_DEPTH && self.nodes <= MAX_NODES,
            "the schema is over {MAX_DEPTH} deep or has over {MAX_NODES} parts; a CRD cannot hold a recursive type"
        );
        let mut schema = self.base(given, depth)?;
        for (key, value) in given.as_object().into_iter().flatten() {
            let converted = match (key.as_str(), value) {
                ("properties", Value::Object(fields)) => {
                    let fields = fields
                        .iter()
                        .map(|(name, field)| Ok((name.clone(), self.convert(field, depth + 1)?)));
                    fields.collect::<Result<Map<_, _>>>()?.into()
                }
                ("additionalProperties", Value::Bool(open)) => {
                    schema.extend(open.then(|| (schema::KEEPS_UNKNOWN.into(), true.into())));
                    continue;
                }
                ("items" | "additionalProperties", _) => self.convert(value, depth + 1)?,
                // The API server drops a null, which leaves an optional field out.
                ("type", Value::Array(types)) => match &without_null(types, |name| name == "null")[..] {
                    [only] => only.clone(),
                    _ => continue,
                },
                ("enum", Value::Array(choices)) => without_null(choices, Value::is_null).into(),
                ("const", _) => {
                    schema.insert("enum".into(), json!([value]));
                    continue;
                }
                ("exclusiveMinimum" | "exclusiveMaximum", Value::Number(_)) => {
                    schema.insert(key["exclusive".len()..].to_lowercase(), value.clone());
                    true.into()
                }
                ("anyOf" | "oneOf" | "allOf" | "not" | "title" | "uniqueItems", _) | (_, Value::Null) => {
                    continue;
                }
                _ if schema::keywords().any(|known| known == key) => value.clone(),
                _ => continue,
            };
            schema.insert(key.clone(), converted);
        }
        if !schema.contains_key("type") {
            schema.insert(schema::KEEPS_UNKNOWN.into(), true.into());
        }
        Ok(schema.into())
    }

    /// What `$ref`, or a list of alternatives, stands for. Alternatives of different shapes allow any value.
    fn base(&mut self, given: &Value, depth: usize) -> Result<Map<String, Value>> {
        let mut choices = Vec::new();
        if let Some(reference) = given["$ref"].as_str() {
            let found = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
            choices.push(found.with_context(|| format!("the schema has no {reference}"))?);
        }
        let listed =
            ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| given[key].as_array()).flatten();
        choices.extend(listed.filter(|choice| choice["type"] != "null"));
        let choices: Vec<_> =
            choices.into_iter().map(|it| self.convert(it, depth + 1)).collect::<Result<_>>()?;
        let names =
            choices.iter().map(|it| it["enum"].as_array().filter(|_| it["type"] == "string").cloned());
        let base = match (&choices[..], names.collect::<Option<Vec<_>>>()) {
            ([only], _) => only.clone(),
            ([_, ..], Some(names)) => json!({"type": "string", "enum": names.concat()}),
            _ => Value::Null,
        };
        Ok(base.as_object().cloned().unwrap_or_default())
    }
}

fn without_null(items: &[Value], is_null: impl Fn(&Value) -> bool) -> Vec<Value> {
    items.iter().filter(|item| !is_null(item)).cloned().collect()
}
