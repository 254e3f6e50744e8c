//! Private network, mount and process namespaces, so that a node leaves the machine as it was.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{self, Command};
use std::{env, fs};

use anyhow::{Result, ensure};

use super::{ADDRESS, DIR, SearchPath, run};

const MARK: &str = "PINTLE_ISOLATED";

/// No namespace covers these, and the kubelet wants them so. It is shown files that say so instead.
const KERNEL_SETTINGS: [(&str, u32); 6] = [
    ("vm/overcommit_memory", 1),
    ("vm/panic_on_oom", 0),
    ("kernel/panic", 10),
    ("kernel/panic_on_oops", 1),
    ("kernel/keys/root_maxkeys", 1_000_000),
    ("kernel/keys/root_maxbytes", 25_000_000),
];

/// The program is the first process of its namespaces, so all that it started ends with it.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("unshare");
    command.args(["--net", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]);
    command.arg(program).env(MARK, "1");
    command
}

pub fn furnish(path: &SearchPath) -> Result<()> {
    ensure!(
        env::var_os(MARK).is_some() && process::id() == 1,
        "a node cluster starts only under `NodeCluster::run_isolated`"
    );
    let busybox = path.find("busybox")?;
    let applet = |words: &str| run(Command::new(&busybox).args(words.split(' ')));
    // `unshare` has cut these mounts off from the machine's. Containers need them shared among themselves.
    applet("mount --make-rshared /")?;
    for folder in ["/run", "/var/lib", "/var/log"] {
        applet(&format!("mount -t tmpfs tmpfs {folder}"))?;
    }
    fs::create_dir_all(Path::new(DIR).join("logs"))?;
    for (setting, value) in KERNEL_SETTINGS {
        let stand_in = format!("{DIR}/{}", setting.replace('/', "."));
        fs::write(&stand_in, format!("{value}\n"))?;
        applet(&format!("mount --bind {stand_in} /proc/sys/{setting}"))?;
    }
    applet("ip link set lo up")?;
    applet(&format!("ip address add {ADDRESS}/32 dev lo"))
}
