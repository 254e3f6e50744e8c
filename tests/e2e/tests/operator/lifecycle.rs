use std::fs;

use pintle_e2e::{Build, Cluster, condition, config_map, eventually, host_options, object, probe, settle};
use pintle_stack::Host;
use serde_json::{Value, json};

use crate::{apply, core_grants, luggage, plugin, with_probe};

fn talkative_host(cluster: &Cluster) -> Host {
    let mut options = host_options();
    options.env.push(("RUST_LOG".into(), "pintle_host=debug".into()));
    cluster.start_host(options).unwrap()
}

#[tokio::test]
async fn each_bad_plugin_gets_its_own_condition_while_the_good_one_runs() {
    let cluster = Cluster::start().await;
    let good = Build::of("luggage");
    cluster.install(&good, json!({})).await;
    let mut spoiled = good.clone().with(json!({"requests": {}}));
    // A section of code that is not valid, in a file whose outline is.
    spoiled.code.extend([1, 3, 9, 9, 9]);
    let bad = [
        ("missing", format!("{}/luggage:no-such-tag", cluster.registry()), "ImageNotFound"),
        ("cut", cluster.push_bytes("cut:1", good.bytes()[..5000].to_vec()).await, "InvalidComponent"),
        ("spoiled", cluster.push_bytes("spoiled:1", spoiled.bytes()).await, "InvalidComponent"),
        ("bare", cluster.push_bytes("bare:1", good.code.clone()).await, "NoManifest"),
        ("ungranted", cluster.push(&good).await, "MissingGrants"),
        ("typo", "not a reference".to_owned(), "InvalidReference"),
    ];
    for (name, image, _) in &bad {
        cluster
            .apply(&object("pintle.dev/v1alpha1", "Plugin", name, json!({"spec": {"image": image}})))
            .await;
    }
    for (name, _, reason) in &bad {
        let stalled = cluster.until_condition(&plugin(name), "Stalled").await;
        assert_eq!(condition(&stalled, "Stalled")["reason"], *reason, "{}", stalled["status"]);
    }
    cluster.make_ready(&luggage("before", 1)).await;

    let active = cluster.get(&plugin("luggage")).await.unwrap()["status"]["activeDigest"].take();
    cluster.patch(&plugin("luggage"), json!({"spec": {"image": bad[1].1}})).await;
    let failed = cluster.until_condition(&plugin("luggage"), "Stalled").await;
    assert_eq!(
        (&failed["status"]["activeDigest"], &condition(&failed, "Running")["status"]),
        (&active, &json!("True"))
    );
    cluster.make_ready(&luggage("during", 1)).await;

    // A new pod, with nothing in its cache.
    cluster.host().unwrap().terminate().await.unwrap();
    let _host = cluster.start_host(pintle_stack::HostOptions::default()).unwrap();
    cluster.make_ready(&luggage("after", 1)).await;
    assert_eq!(cluster.get(&plugin("luggage")).await.unwrap()["status"], failed["status"]);
}

#[tokio::test]
async fn an_upgrade_under_a_stream_of_edits_loses_none() {
    let cluster = with_probe().await;
    let edited = |index: usize, round: usize| {
        let data = json!({"round": round.to_string(), "data": "${context/data}"});
        probe(&format!("p{index}"), json!([apply(&config_map(&format!("c{index}"), data))]))
    };
    let (mut round, upgraded) = (0, std::cell::Cell::new(false));
    let upgrades = async {
        for version in ["2", "3", "4"] {
            let mut build = Build::of("probe").with(json!({"version": version}));
            build.manifest["kinds"][0]["data"] = version.into();
            cluster.install(&build, core_grants()).await;
        }
        upgraded.set(true);
    };
    let edits = async {
        while !upgraded.get() {
            round += 1;
            cluster.apply_all((0..10).map(|index| edited(index, round))).await;
        }
    };
    tokio::join!(upgrades, edits);
    for index in 0..10 {
        let expected = json!({"round": round.to_string(), "data": "4"});
        cluster
            .until(&config_map(&format!("c{index}"), json!({})), "the last edit", |child| {
                child["data"] == expected
            })
            .await;
        cluster.until_ready(&edited(index, round)).await;
    }
}

#[tokio::test]
async fn an_idle_plugin_holds_no_code_and_a_removed_one_no_watch() {
    let cluster = with_probe().await;
    let maps = format!("/proc/{}/maps", cluster.host().unwrap().pid());
    let has_code = || fs::read_to_string(&maps).unwrap().contains("/compiled/");
    let subject =
        probe("subject", json!([apply(&config_map("child", json!({}))), crate::get_config_map("input")]));
    cluster.make_ready(&subject).await;
    assert!(has_code());

    let idle = async || {
        let smaps = fs::read_to_string(maps.replace("maps", "smaps")).unwrap();
        let mut code =
            smaps.lines().skip_while(|line| !(line.contains("/compiled/") && line.contains("r-xp")));
        let resident = code.find(|line| line.starts_with("Rss:")).unwrap();
        resident.ends_with(" 0 kB").then_some(()).ok_or(resident.to_owned())
    };
    eventually("idle code leave memory", idle).await;
    cluster.make_ready(&probe("woken", json!([{"do": "counter"}]))).await;
    cluster.pintle(&["uninstall", "probe", "--keep-objects"]).await.ok();
    eventually("the code unmapped", async || (!has_code()).then_some(()).ok_or_else(String::new)).await;
    // The audit log has a watch once it has ended: the kind, the children and the reads.
    let is_watch = |entry: &&Value| entry["verb"] == "watch" && entry["impersonatedUser"].is_object();
    let ended = async || match cluster.audit_entries().unwrap().iter().filter(is_watch).count() {
        3 => Ok(()),
        other => Err(other.to_string()),
    };
    eventually("its watches end", ended).await;
}

#[tokio::test]
async fn a_restart_with_a_thousand_settled_objects_writes_only_leases() {
    let cluster = Cluster::start().await;
    cluster.install(&Build::of("luggage").with(json!({"cleanup": true})), json!({})).await;
    // Every tenth is overweight, and so settles as stalled.
    cluster
        .apply_all((0..1000).map(|index| luggage(&format!("l{index}"), if index % 10 == 0 { 30 } else { 1 })))
        .await;
    let seen = async || {
        let all = cluster.list("examples.pintle.dev/v1", "Luggage", "").await;
        let count = all.iter().filter(|luggage| luggage["status"]["observedGeneration"] == 1).count();
        if count == 1000 { Ok(()) } else { Err(count.to_string()) }
    };
    eventually("all settled", seen).await;
    cluster.host().unwrap().terminate().await.unwrap();
    let settled = cluster.host_writes();
    assert!(settled.len() > 2900);

    // After a clean exit, and then after a crash.
    for _ in 0..2 {
        let host = talkative_host(&cluster);
        let checked = async || {
            Some(host.log().matches("\"ran\"").count()).filter(|runs| *runs >= 1000).ok_or_else(String::new)
        };
        assert_eq!(eventually("all checked", checked).await, 1000);
        settle().await;
        assert_eq!(cluster.host_writes()[settled.len()..], [""; 0]);
    }
}
