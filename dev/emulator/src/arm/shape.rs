//! From a request's body to what Azure would store and show.

use std::cmp::Reverse;

use serde_json::{Value, json};

use super::{
    catalog::{EtagPlace, LocationRule, Regions, text},
    locations,
    store::Resource,
    template::{Context, merge, place, remove, visit},
};
use crate::{TENANT_ID, message::Reply};

const READ_ONLY: [&str; 6] =
    ["/id", "/name", "/type", "/etag", "/systemData", "/properties/provisioningState"];
const MAX_TAGS: usize = 50;

/// Checks a request and makes it the resource's spec.
pub fn accept(resource: &mut Resource, request: &Value) -> Result<(), Reply> {
    let model = resource.id.model();
    // Merging drops the nulls, which clients send for fields that they leave unset.
    let mut spec = json!({});
    merge(&mut spec, request);
    check_envelope(&spec)?;
    if let Some(sent) = spec.pointer("/properties/provisioningState")
        && resource.body.pointer("/properties/provisioningState").is_some_and(|shown| shown != sent)
    {
        return Err(Reply::invalid_content("provisioningState is read-only"));
    }
    READ_ONLY.iter().for_each(|path| remove(&mut spec, path));
    check_tags(&spec["tags"])?;
    check_location(resource, &spec)?;

    for (path, values) in &model.enums {
        let Some(sent) = spec.pointer_mut(path) else { continue };
        let known = values.iter().find(|value| value.eq_ignore_ascii_case(&text(Some(sent))));
        *sent = json!(known.ok_or_else(|| {
            let message =
                format!("The value {sent} is invalid for {path}. Use one of {}.", values.join(", "));
            Reply::error(400, "InvalidValuesForRequestParameters", message)
        })?);
    }
    for path in &model.immutable {
        let Some(old) = resource.spec.pointer(path) else { continue };
        if spec.pointer(path).is_some_and(|new| new != old) {
            return Err(Reply::error(400, "PropertyChangeNotAllowed", format!("{path} cannot be changed.")));
        }
        // Leaving the field out does not change it either.
        place(&mut spec, path, old);
    }
    for path in &model.kept {
        match (spec.pointer(path), resource.spec.pointer(path)) {
            (None, Some(old)) => place(&mut spec, path, old),
            (Some(new), _) if *new == json!({}) || *new == json!([]) => remove(&mut spec, path),
            _ => {}
        }
    }
    check_together(resource, &spec)?;

    let mut named = spec.clone();
    named["name"] = json!(resource.id.name);
    for rule in model.rules.iter().filter(|rule| !(rule.on_create && resource.provisioned)) {
        let Some((code, message)) = &rule.refuse else { continue };
        let judged = match &rule.each {
            Some(list) => named.pointer(list).and_then(Value::as_array).map_or(&[][..], Vec::as_slice),
            None => std::slice::from_ref(&named),
        };
        if let Some(fault) = judged.iter().find(|value| rule.holds(value)) {
            let refusal = Reply::error(400, code, resource.context("").fill_text(message, fault));
            return Err(model.envelope.wrap(refusal));
        }
    }
    if !resource.provisioned {
        check_name(resource)?;
    }
    resource.spec = spec;
    resource.imposed = Value::Null;
    resource.untouched = false;
    Ok(())
}

fn check_together(resource: &Resource, spec: &Value) -> Result<(), Reply> {
    let paths = &resource.id.model().together;
    let changes = |path: &String| Some(resource.body.pointer(path)? != spec.pointer(path)?);
    match paths.iter().map(changes).collect::<Option<Vec<_>>>() {
        Some(changed) if changed.contains(&true) && changed.contains(&false) => {
            let message = format!("{} can only be changed together.", paths.join(" and "));
            Err(Reply::error(400, "InvalidParameterValue", message))
        }
        _ => Ok(()),
    }
}

pub fn check_envelope(spec: &Value) -> Result<(), Reply> {
    if !spec.is_object() {
        return Err(Reply::invalid_content("it must be a JSON object"));
    }
    let wrong = |field: &&str| spec.get(field).is_some_and(|value| !value.is_object() && !value.is_null());
    match ["properties", "sku", "tags", "identity"].into_iter().find(wrong) {
        Some(field) => Err(Reply::invalid_content(&format!("{field} must be an object"))),
        None if spec.get("location").is_some_and(|location| !location.is_string()) => {
            Err(Reply::invalid_content("location must be a string"))
        }
        None => Ok(()),
    }
}

fn check_name(resource: &Resource) -> Result<(), Reply> {
    let name = &resource.id.name;
    if name.chars().count() > 260 || name.contains(|c: char| c.is_control() || r"<>%&:\?".contains(c)) {
        let message =
            format!(r"The name '{name}' is invalid. Use up to 260 characters, and none of <>%&:\?/.");
        return Err(Reply::error(400, "InvalidResourceName", message));
    }
    Ok(())
}

fn check_tags(tags: &Value) -> Result<(), Reply> {
    let Some(tags) = tags.as_object() else { return Ok(()) };
    if tags.len() > MAX_TAGS {
        return Err(Reply::error(400, "TooManyTags", format!("A resource may have {MAX_TAGS} tags.")));
    }
    for (name, value) in tags {
        if name.chars().count() > 512 || name.contains(['<', '>', '%', '&', '\\', '?', '/']) {
            let message =
                format!(r"The tag name '{name}' is invalid. Use up to 512 characters, and none of <>%&\?/.");
            return Err(Reply::error(400, "InvalidTagNameCharacters", message));
        }
        if value.as_str().is_none_or(|value| value.chars().count() > 256) {
            let message = format!("The value of the tag '{name}' must be a string of up to 256 characters.");
            return Err(Reply::error(400, "InvalidTagValueLength", message));
        }
    }
    Ok(())
}

fn check_location(resource: &Resource, spec: &Value) -> Result<(), Reply> {
    let (id, model) = (&resource.id, resource.id.model());
    let location = match (&model.location, spec["location"].as_str()) {
        (LocationRule::Ignored, _) | (LocationRule::Optional, None) => return Ok(()),
        (LocationRule::Required, None | Some("")) => {
            return Err(Reply::error(400, "LocationRequired", "The location property is required."));
        }
        (_, Some(location)) => location,
    };
    let regions = model.regions.as_ref().and_then(|regions| spec["properties"][&regions.from].as_array());
    let further =
        regions.into_iter().flatten().map(|region| region["locationName"].as_str().unwrap_or_default());
    let may_be_global = model.location == LocationRule::Optional;
    let unknown = |name: &&str| {
        locations::display(name).is_none() && !(may_be_global && locations::short(name) == "global")
    };
    if let Some(name) = std::iter::once(location).chain(further).find(unknown) {
        let code = if id.is_group() {
            "LocationNotAvailableForResourceGroup"
        } else {
            "LocationNotAvailableForResourceType"
        };
        let message = format!(
            "The location '{name}' is not available for {}. Use one of '{}'.",
            id.kind,
            locations::all()
        );
        return Err(Reply::error(400, code, message));
    }
    match resource.location() {
        Some(old) if locations::short(old) != locations::short(location) => {
            let code = if id.is_group() { "InvalidResourceGroupLocation" } else { "InvalidResourceLocation" };
            Err(Reply::error(
                409,
                code,
                format!("'{}' already exists in location '{old}', and cannot move.", id.name),
            ))
        }
        _ => Ok(()),
    }
}

/// What a GET shows of a resource, in a running state or else at rest.
pub fn body(resource: &Resource, running: Option<&str>) -> Value {
    let (id, model) = (&resource.id, resource.id.model());
    let state = model.settled.as_deref().map(|settled| running.unwrap_or(settled));
    let context = resource.context(state.unwrap_or_default());

    let mut body = json!({"id": id.path(), "name": id.name, "type": id.kind});
    merge(&mut body, &context.fill(&model.defaults, &resource.spec));
    merge(&mut body, &resource.spec);
    if model.location == LocationRule::Ignored {
        remove(&mut body, "/location");
    } else if resource.location().is_some() {
        let spelling = if model.display_location { "{Location}" } else { "{location}" };
        body["location"] = context.fill_text(spelling, &body).into();
    }
    if let Some(state) = state {
        body["properties"]["provisioningState"] = json!(state);
    }
    let mut dropped =
        Vec::from_iter(model.dropped.iter().chain(model.forwards.iter().map(|list| &list.from)));
    for rule in &model.rules {
        if rule.holds(&body) {
            dropped.extend(&rule.drop);
            let patch = context.fill(&rule.set, &body);
            merge(&mut body, &patch);
        }
    }
    if let Some(regions) = &model.regions {
        spell_out_regions(&mut body["properties"], regions, context);
    }
    if let Some(identity) = body.get_mut("identity") {
        assign_principals(identity, resource);
    }
    merge(&mut body, &resource.imposed);
    for path in &model.lower_cased {
        visit(&mut body, path, &mut |id| *id = text(Some(id)).to_lowercase().into());
    }
    for path in &model.reordered {
        visit(&mut body, path, &mut |list| {
            if let Value::Array(items) = list {
                items.sort_by_cached_key(|item| Reverse(item.to_string()));
            }
        });
    }
    if matches!(model.etag, Some(EtagPlace::Body | EtagPlace::Both)) {
        body["etag"] = json!(resource.etag);
    }
    dropped.into_iter().for_each(|path| remove(&mut body, path));
    if let Some(properties) = body.get_mut("properties") {
        drop_passwords(properties);
    }
    body
}

fn spell_out_regions(properties: &mut Value, regions: &Regions, context: Context) {
    let sent = properties[&regions.from].as_array().cloned().unwrap_or_default();
    for (name, list) in &regions.lists {
        let items = sent.iter().take(list.first.unwrap_or(usize::MAX)).enumerate().map(|(index, sent)| {
            let mut region = json!({"failoverPriority": index, "isZoneRedundant": false});
            merge(&mut region, sent);
            let location = sent["locationName"].as_str().unwrap_or_default();
            Context { location, ..context }.fill(&list.item, &region)
        });
        properties[name] = items.collect();
    }
}

fn assign_principals(identity: &mut Value, resource: &Resource) {
    if text(identity.get("type")).to_lowercase().contains("systemassigned") {
        merge(identity, &json!({"principalId": resource.guid("principal"), "tenantId": TENANT_ID}));
    }
    if let Some(Value::Object(assigned)) = identity.get_mut("userAssignedIdentities") {
        for (id, entry) in assigned {
            let guid = |purpose| resource.guid(&format!("{purpose} {id}"));
            *entry = json!({"principalId": guid("principal"), "clientId": guid("client")});
        }
    }
}

fn drop_passwords(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_passwords),
        Value::Object(fields) => {
            fields.retain(|name, value| !(value.is_string() && name.to_lowercase().ends_with("password")));
            fields.values_mut().for_each(drop_passwords);
        }
        _ => {}
    }
}
