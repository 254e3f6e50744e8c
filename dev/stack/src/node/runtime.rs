//! containerd and the kubelet.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::Node;
use kube::{Api, Client};
use pintle_image::Image;
use serde_json::json;

use super::{ADDRESS, DIR, SearchPath, run};
use crate::process::{Process, tail, wait_for};

const RUNC_STATE: &str = "/run/containerd/runc/k8s.io";

pub struct Runtime {
    kubelet: Process,
    containerd: Process,
    pub path: SearchPath,
}

impl Runtime {
    pub async fn start(path: SearchPath, client: &Client) -> Result<Self> {
        let (dir, sleep) = (Path::new(DIR), path.find("sleep")?);
        // What holds a pod's namespaces open. The usual image is in a registry that is out of reach.
        let pause = Image { repository: "localhost/pause", program: &sleep, args: &["infinity"] };
        pause.write(&dir.join("pause.tar"))?;
        let containerd = start_containerd(&path, &pause.name())?;
        wait_for("containerd", &[&containerd], || async { run(path.command("ctr").arg("version")) }).await?;
        let runtime = Self { kubelet: start_kubelet(&path)?, containerd, path };
        runtime.load_image(&dir.join("pause.tar"))?;

        let nodes = Api::<Node>::all(client.clone());
        wait_for("the node", &[&runtime.containerd, &runtime.kubelet], || async {
            let conditions = nodes.get("node").await?.status.and_then(|status| status.conditions);
            let ready = conditions.into_iter().flatten().find(|condition| condition.type_ == "Ready");
            ensure!(ready.as_ref().is_some_and(|ready| ready.status == "True"), "it reports {ready:?}");
            Ok(())
        })
        .await?;
        Ok(runtime)
    }

    pub fn load_image(&self, archive: &Path) -> Result<()> {
        run(self.path.command("ctr").args(["--namespace=k8s.io", "images", "import"]).arg(archive))
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.kubelet.log_tail());
            let pods = entries("/var/log/pods".into());
            for log in pods.flat_map(entries).flat_map(entries) {
                eprintln!("{} ends:\n{}", log.display(), tail(&fs::read_to_string(&log).unwrap_or_default()));
            }
        }
        self.kubelet.kill();
        self.containerd.kill();
        // The containers would end with the namespaces, but their control groups would stay.
        for container in entries(RUNC_STATE.into()) {
            let mut runc = self.path.command("runc");
            let _ = run(runc.args(["--root", RUNC_STATE, "delete", "--force"]).args(container.file_name()));
        }
    }
}

fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn start_containerd(path: &SearchPath, pause_image: &str) -> Result<Process> {
    let dir = Path::new(DIR);
    let ipam = json!({"type": "host-local", "subnet": "10.244.0.0/24"});
    let bridge = json!({"type": "bridge", "bridge": "pods", "isDefaultGateway": true, "ipam": ipam});
    fs::create_dir(dir.join("cni"))?;
    let network = json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]});
    fs::write(dir.join("cni/pods.conflist"), network.to_string())?;

    let plugins = json!(path.find("host-local")?.parent());
    let settings = [
        "version = 2",
        // It would write to /opt.
        "disabled_plugins = ['io.containerd.internal.v1.opt']",
        "[plugins.'io.containerd.grpc.v1.cri']",
        &format!("sandbox_image = '{pause_image}'"),
        "restrict_oom_score_adj = true",
        // It would load a profile into the machine's kernel.
        "disable_apparmor = true",
        &format!("cni = {{ bin_dir = {plugins}, conf_dir = '{DIR}/cni' }}"),
    ];
    fs::write(dir.join("containerd.toml"), settings.join("\n"))?;
    let mut command = path.command("containerd");
    command.arg("--config=containerd.toml");
    Process::start("containerd", command, dir)
}

fn start_kubelet(path: &SearchPath) -> Result<Process> {
    let dir = Path::new(DIR);
    let config = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "clusterDNS": [ADDRESS],
        "resolvConf": "",
        "nodeStatusUpdateFrequency": "1s",
        "address": ADDRESS,
        "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
        "authorization": {"mode": "AlwaysAllow"},
        // It manages nothing of the machine's, and evicts nothing for the machine's sake.
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "makeIPTablesUtilChains": false,
        "protectKernelDefaults": true,
        "volumePluginDir": dir.join("volume-plugins"),
        "failSwapOn": false,
        "evictionHard": {"memory.available": "1Mi"},
        "imageGCHighThresholdPercent": 100,
    });
    fs::write(dir.join("kubelet.json"), config.to_string())?;
    let mut command = path.command("kubelet");
    command.args(["--config=kubelet.json", "--kubeconfig=kubeconfig", "--hostname-override=node"]);
    command.arg(format!("--node-ip={ADDRESS}"));
    Process::start("kubelet", command, dir)
}
