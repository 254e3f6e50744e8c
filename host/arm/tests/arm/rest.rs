//! Random specs against a model of a provider that reorders, respells and adds to all that it is sent.

use fastrand::Rng;
use jiff::Timestamp;
use pintle_api::azure::{Progress, Record};
use pintle_arm::ensure::{Desired, Step, step};
use pintle_arm::{HashKey, Resource, walk};
use serde_json::{Value, json};

use crate::rig::{PLAIN, id, with};

fn value(random: &mut Rng, depth: u8) -> Value {
    let count = random.usize(..4);
    match random.u8(..if depth == 0 { 4 } else { 8 }) {
        0 => random.u8(..3).into(),
        1 => random.bool().into(),
        2 => (*random.choice(&["Hot", "", "a/b~c", "a=b,c", "*"]).unwrap()).into(),
        3 => format!("/subscriptions/S/resourceGroups/G{count}").into(),
        4 => object(random, depth - 1),
        5 => (0..count).map(|_| value(random, 0)).collect(),
        6 => (0..count).map(|_| object(random, depth - 1)).collect(),
        _ => {
            let item = |name: &&str| json!({"name": name, "properties": object(random, depth - 1)});
            ["A", "b,c=d", "e/f"][..count].iter().map(item).collect()
        }
    }
}

fn object(random: &mut Rng, depth: u8) -> Value {
    let keys: Vec<_> = ["a", "b", "c/d", "password"].into_iter().filter(|_| random.bool()).collect();
    keys.into_iter().map(|key| (key, value(random, depth))).collect()
}

/// What a GET shows, which is never quite the same twice.
fn show(stored: &Value, random: &mut Rng) -> Resource {
    let mut body = stored.clone();
    walk(&mut body, &mut |_, value| {
        match value {
            Value::Array(items) => random.shuffle(items),
            Value::Object(fields) => {
                fields.shift_remove("password");
                fields.insert("etag".into(), random.u32(..).into());
            }
            Value::String(text) if text.starts_with("/subscriptions/") && random.bool() => {
                *text = text.to_lowercase()
            }
            Value::String(text) if text == "Hot" => *text = "HOT".into(),
            _ => {}
        }
        true
    });
    Resource { body, etag: None }
}

struct Model {
    random: Rng,
    key: HashKey,
    stored: Option<Value>,
    record: Option<Record>,
}

impl Model {
    /// Returns how many writes it took.
    fn converge(&mut self, wanted: &Desired) -> usize {
        for writes in 0..=3 {
            let shown = self.stored.as_ref().map(|stored| show(stored, &mut self.random));
            match step(&id(PLAIN), wanted, self.record.as_ref(), shown.as_ref(), &self.key, Timestamp::now())
            {
                Step::Rest(next) => {
                    self.record = next.or(self.record.take());
                    return writes;
                }
                Step::Write(mut next, body) => {
                    next.operation.as_mut().unwrap().progress = Progress::Accepted;
                    (self.record, self.stored) = (Some(next), Some(body));
                }
                Step::Hold(_, error) => panic!("{error}: {}", wanted.body),
            }
        }
        panic!("no rest for {}", wanted.body)
    }
}

#[test]
fn a_resource_at_rest_is_never_written_and_real_drift_always_is() {
    for seed in 0..300 {
        let mut model =
            Model { random: Rng::with_seed(seed), key: HashKey::new(b"key"), stored: None, record: None };
        let option = ["ignore", "createOnly", "sharedLists", "writeOnly"][seed as usize % 4];
        for edit in 0..3 {
            let body = json!({"tags": {"edit": edit}, "properties": object(&mut model.random, 3)});
            let wanted = with(body, json!({option: ["/properties/a", "/properties/b/*/properties/a"]}));
            assert!(model.converge(&wanted) > 0, "seed {seed}");
            let record = model.record.clone();
            model.stored.as_mut().unwrap()["properties"]["theirs"] = edit.into();
            for _ in 0..3 {
                assert_eq!((model.converge(&wanted), &model.record), (0, &record), "seed {seed}");
            }
            let mut stored = model.stored.clone().unwrap();
            let watched = stored["properties"].get_mut("c/d").filter(|it| it.is_number() || it.is_string());
            let Some(watched) = watched.filter(|_| wanted.body["properties"].get("c/d").is_some()) else {
                continue;
            };
            *watched = "meddled".into();
            model.stored = Some(stored);
            assert!(model.converge(&wanted) > 0, "seed {seed}");
            let stored = &model.stored.as_ref().unwrap()["properties"];
            assert_eq!(
                (&stored["c/d"], &stored["theirs"]),
                (&wanted.body["properties"]["c/d"], &json!(edit))
            );
        }
    }
}
