//! The health check for Argo CD, in a real Lua. Argo CD itself is not run.

use pintle_api::call::State;
use pintle_api::status::{self, Condition};
use pintle_api::wildcard;
use pintle_e2e::Output;
use tokio::process::Command;

use crate::support::{CHART, documents, read_yaml, text};

pub async fn argo_cd_is_told_the_health_of_every_first_party_kind() {
    let patch = read_yaml("gitops/argocd-health.yaml");
    let checks = documents(text(&patch, "/data/resource.customizations")).remove(0);
    let check = &checks["pintle.dev/Plugin"];
    let plugins = read_yaml(&format!("{CHART}/files/plugins.yaml"))["plugins"].take();
    for kind in plugins.as_object().unwrap().values().flat_map(|plugin| plugin["kinds"].as_array().unwrap()) {
        let key = format!("{}/AnyKind", text(kind, "/group"));
        let mut entries = checks.as_object().unwrap().iter();
        assert!(entries.any(|(pattern, own)| wildcard::matches(pattern, &key) && own == check), "{key}");
    }

    let status = |generation: i64, conditions: &[Condition]| {
        let one = |condition: &Condition| {
            let Condition { type_, status, message, .. } = condition;
            format!("{{type = {type_:?}, status = {status:?}, message = {message:?}}},")
        };
        let conditions: String = conditions.iter().map(one).collect();
        format!("{{observedGeneration = {generation}, conditions = {{{conditions}}}}}")
    };
    let of = |state| status::conditions_for(state, "Reason", "why");
    let paused = [of(State::Ready), vec![Condition::new(status::PAUSED, true, "Paused", "why")]].concat();
    let lua = pintle_tools::install(&["lua=5"]).await.unwrap().join("lua");
    for (status, health) in [
        ("nil".into(), "Progressing Pintle has not"),
        ("{observedGeneration = -1}".into(), "Progressing Pintle has not"),
        (status(1, &of(State::Ready)), "Progressing Pintle has not"),
        (status(1, &of(State::Stalled)), "Progressing Pintle has not"),
        (status(2, &of(State::Ready)), "Healthy why"),
        (status(2, &of(State::Waiting)), "Progressing why"),
        (status(2, &of(State::Failed)), "Progressing why"),
        (status(2, &of(State::Stalled)), "Degraded why"),
        (status(1, &paused), "Suspended why"),
    ] {
        // Argo CD gives a check no string library.
        let script = format!(
            "string = nil; obj = {{metadata = {{generation = 2}}, status = {status}}}\n\
             local health = (function() {} end)(); io.write(health.status, ' ', health.message)",
            text(check, "/health.lua")
        );
        let answer = Output::of(Command::new(&lua).args(["-e", &script])).await.ok();
        assert!(answer.starts_with(health), "{status} is {answer}");
    }
}
