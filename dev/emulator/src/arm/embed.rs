//! Children that are written through their parent's body, and shown in it.

use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::{
    catalog::{Embed, Forward, text},
    id::Id,
    shape,
    store::{Resource, Store},
    template::{merge, remove},
};
use crate::message::Reply;

impl Store {
    /// Moves the children out of a parent's new spec and into the store; a refusal changes nothing.
    /// In a `whole` spec, a missing list is an empty one.
    pub fn scatter(&mut self, parent: &mut Resource, whole: bool) -> Result<(), Reply> {
        let model = parent.id.model();
        let (mut written, mut omitted) = (Vec::new(), Vec::new());
        for embed in &model.embeds {
            let path = format!("/properties/{}", embed.list);
            let Some(items) = take_list(parent, &path)?.or(whole.then(Vec::new)) else { continue };
            for item in &items {
                let id = parent.id.child(&embed.child, item_name(item, &path)?);
                let mut request = if embed.flat { json!({"properties": item}) } else { item.clone() };
                if embed.flat {
                    remove(&mut request, "/properties/name");
                }
                written.push(self.rewritten(id, &request)?);
            }
            if !embed.keeps_omitted {
                let is_written = |id: &Id| written.iter().any(|child| child.id.key() == id.key());
                let children = self.embedded(&parent.id, embed).map(|child| child.id.clone());
                omitted.extend(children.filter(|id| !is_written(id)));
            }
        }
        if let Some(Forward { from, to }) = &model.forwards
            && let Some((segment, name)) = to.split_once('/')
            && let Some(pairs) = take_list(parent, from)?
        {
            let entry =
                |pair: &Value| Ok((item_name(pair, from)?.to_owned(), text(pair.get("value")).into()));
            let properties = pairs.iter().map(entry).collect::<Result<Map<_, _>, Reply>>()?;
            written.push(self.rewritten(parent.id.child(segment, name), &json!({"properties": properties}))?);
        }
        omitted.iter().for_each(|id| self.remove(id));
        written.into_iter().for_each(|child| _ = self.settle(child));
        Ok(())
    }

    fn rewritten(&self, id: Id, request: &Value) -> Result<Resource, Reply> {
        let mut child = self.get(&id).cloned().unwrap_or_else(|| Resource::new(id));
        shape::accept(&mut child, request)?;
        Ok(child)
    }

    fn embedded(&self, parent: &Id, embed: &Embed) -> impl Iterator<Item = &Resource> + use<'_> {
        let collection = parent.child(&embed.child, "");
        self.within(collection.key().trim_end_matches('/'))
            .filter(move |child| child.id.kind.eq_ignore_ascii_case(&collection.kind))
    }

    /// Rebuilds the lists that a resource holds or appears in, after it has changed or gone.
    pub fn gather_around(&mut self, id: &Id) {
        self.gather(id);
        let Some(parent) = &id.parent else { return };
        let holds = |embed: &Embed| parent.child(&embed.child, "").kind.eq_ignore_ascii_case(&id.kind);
        if parent.model().embeds.iter().any(holds) {
            self.gather(parent);
        }
    }

    /// A parent and its embedded children share one ETag, which changes when any of them does.
    fn gather(&mut self, id: &Id) {
        let embeds = &id.model().embeds;
        if embeds.is_empty() || self.find(id).is_err() {
            return;
        }
        let etag = format!("W/\"{}\"", Uuid::new_v4());
        let stamp = |resource: &mut Resource| {
            resource.etag.clone_from(&etag);
            if let Some(shown) = resource.body.get_mut("etag") {
                *shown = json!(etag);
            }
        };
        for embed in embeds {
            let mut children: Vec<_> = self.embedded(id, embed).cloned().collect();
            children.iter_mut().for_each(stamp);
            if id.model().reordered.contains(&format!("/properties/{}", embed.list)) {
                children.reverse();
            }
            if let Some(parent) = self.get_mut(id) {
                parent.body["properties"][&embed.list] =
                    children.iter().map(|child| item(child, embed)).collect();
                stamp(parent);
            }
            children.into_iter().for_each(|child| self.insert(child));
        }
    }
}

fn item(child: &Resource, embed: &Embed) -> Value {
    if !embed.flat {
        return child.body.clone();
    }
    let mut item = json!({"name": child.id.name});
    merge(&mut item, &child.body["properties"]);
    item
}

fn take_list(parent: &mut Resource, path: &str) -> Result<Option<Vec<Value>>, Reply> {
    let list = match parent.spec.pointer(path) {
        None => return Ok(None),
        Some(Value::Array(items)) => items.clone(),
        Some(_) => return Err(Reply::invalid_content(&format!("{path} must be a list"))),
    };
    remove(&mut parent.spec, path);
    Ok(Some(list))
}

fn item_name<'a>(item: &'a Value, list: &str) -> Result<&'a str, Reply> {
    let name = item["name"].as_str().filter(|name| !name.is_empty() && !name.contains('/'));
    name.ok_or_else(|| Reply::invalid_content(&format!("each item of {list} needs a name, without a slash")))
}
