use std::fs;

use pintle_e2e::{Build, Cluster, probe};
use pintle_stack::{HostOptions, Options};
use serde_json::json;

use crate::{luggage, plugin, with_probe};

#[tokio::test]
async fn a_run_that_traps_or_hits_a_limit_fails_alone() {
    let cluster = with_probe().await;
    cluster
        .patch(
            &plugin("probe"),
            json!({"spec": {"limits": {"cpu": "200ms", "timeout": "5s", "memory": "16Mi", "calls": 50}}}),
        )
        .await;
    cluster.until_ready(&plugin("probe")).await;
    let mischief = [
        ("trap", json!({"do": "trap", "message": "out of boots"}), "Trapped", "out of boots"),
        ("recurse", json!({"do": "recurse"}), "Trapped", "stack"),
        ("spin", json!({"do": "spin"}), "CpuLimit", "limits"),
        ("sleep", json!({"do": "sleep", "ms": 3_600_000}), "Timeout", "limits"),
        ("allocate", json!({"do": "allocate"}), "MemoryLimit", "limits"),
        (
            "flood",
            json!({"do": "repeat", "times": 100, "steps": [crate::get_config_map("a")]}),
            "CallLimit",
            "limits",
        ),
    ];
    cluster.apply_all(mischief.iter().map(|(name, step, ..)| probe(name, json!([step])))).await;
    for (name, _, reason, cause) in &mischief {
        let message = cluster.until_reason(&probe(name, json!([])), reason).await;
        assert!(message.contains(cause), "{message}");
    }
    // The same objects recover, each in a fresh instance.
    for (name, ..) in &mischief {
        let stored = cluster.make_ready(&probe(name, json!([{"do": "counter"}]))).await;
        assert_eq!(stored["status"]["results"][0]["ok"], 1);
    }
    cluster.check().unwrap();
}

#[tokio::test]
async fn the_host_runs_with_little_address_space() {
    let host = HostOptions { address_space_limit: Some(4 << 30), ..HostOptions::default() };
    let cluster = Cluster::start_with(Options { host: Some(host), ..Options::default() }).await;
    cluster.install(&Build::of("luggage"), json!({})).await;
    let all: Vec<_> = (0..40).map(|index| luggage(&format!("l{index}"), 1)).collect();
    cluster.apply_all(all.clone()).await;
    for one in &all {
        cluster.until_ready(one).await;
    }
    assert!(cluster.host().unwrap().log().contains("allocated on demand"));
}

#[tokio::test]
async fn native_code_comes_only_from_an_undamaged_cache() {
    let cluster = Cluster::start_with(Options::default()).await;
    cluster.install(&Build::of("luggage"), json!({})).await;
    cluster.host().unwrap().terminate().await.unwrap();
    let entries =
        fs::read_dir(cluster.dir().join("host-cache/compiled")).unwrap().map(|entry| entry.unwrap().path());
    let entry = entries.max_by_key(|path| path.metadata().unwrap().len()).unwrap();
    let native = fs::read(&entry).unwrap();

    let mut flipped = native.clone();
    flipped[native.len() / 2] ^= 1;
    for (name, damaged) in [("flipped", &flipped[..]), ("cut", &native[..native.len() / 2])] {
        fs::remove_file(&entry).unwrap();
        fs::write(&entry, damaged).unwrap();
        let host = cluster.start_host(HostOptions::default()).unwrap();
        cluster.make_ready(&luggage(name, 1)).await;
        assert!(host.log().contains("damaged"));
        host.terminate().await.unwrap();
    }

    let _host = cluster.start_host(HostOptions::default()).unwrap();
    let image = cluster.push_bytes("native:1", native).await;
    cluster.patch(&plugin("luggage"), json!({"spec": {"image": image}})).await;
    let stalled = cluster.until_condition(&plugin("luggage"), "Stalled").await;
    assert!(stalled["status"].to_string().contains("native code"), "{}", stalled["status"]);
}
