//! The compile child and its cache.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use futures::future::join_all;
use pintle_api::ErrorKind;
use pintle_sandbox::{Options, Sandbox};
use tempfile::TempDir;

use crate::support::{COMPILE, code, sandbox};

/// A cache of its own, and a compiler that counts its runs.
struct Counted(TempDir);

impl Counted {
    fn new() -> Self {
        Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    fn sandbox(&self) -> Sandbox {
        let mut compiler = ["/bin/sh", "-c", r#"echo >> "$0"; exec "$@""#].map(Into::into).to_vec();
        compiler.extend([
            self.0.path().join("runs").into(),
            env::current_exe().unwrap().into(),
            COMPILE.into(),
        ]);
        Sandbox::new(Options { cache_dir: self.0.path().into(), compiler }).unwrap()
    }

    fn compiles(&self) -> usize {
        fs::read(self.0.path().join("runs")).unwrap().len()
    }

    fn entry(&self) -> PathBuf {
        let entries: Vec<_> = fs::read_dir(self.0.path().join("compiled")).unwrap().collect();
        assert_eq!(entries.len(), 1);
        entries[0].as_ref().unwrap().path()
    }
}

pub async fn equal_code_compiles_once_and_is_shared_while_it_lives() {
    let counted = Counted::new();
    let sandbox = counted.sandbox();
    let programs = join_all((0..4).map(|_| sandbox.load(code("luggage")))).await;
    assert!(programs.iter().all(Result::is_ok));
    counted.sandbox().load(code("luggage")).await.unwrap();
    assert_eq!(fs::metadata(counted.entry().parent().unwrap()).unwrap().mode() & 0o777, 0o700);

    fs::remove_file(counted.entry()).unwrap();
    sandbox.load(code("luggage")).await.unwrap();
    assert_eq!(counted.compiles(), 1);
    drop(programs);
    sandbox.load(code("luggage")).await.unwrap();
    assert_eq!(counted.compiles(), 2);
}

pub async fn a_damaged_entry_is_compiled_again_and_native_code_is_refused() {
    let counted = Counted::new();
    counted.sandbox().load(code("luggage")).await.unwrap();
    let native = fs::read(counted.entry()).unwrap();
    let mut flipped = native.clone();
    flipped[native.len() / 3] ^= 1;
    for (damaged, compiles) in [(&flipped[..], 2), (&native[..native.len() / 2], 3)] {
        fs::write(counted.entry(), damaged).unwrap();
        counted.sandbox().load(code("luggage")).await.unwrap();
        assert_eq!(counted.compiles(), compiles);
        assert!(fs::read(counted.entry()).unwrap() == native);
    }
    assert_eq!(counted.sandbox().load(native).await.unwrap_err().reason, "InvalidComponent");
}

pub async fn a_component_that_cannot_run_says_why() {
    let luggage = code("luggage");
    let mut foreign = luggage.clone();
    while let Some(at) = foreign.windows(11).position(|bytes| bytes == b"plugin/kube") {
        foreign[at..at + 11].copy_from_slice(b"plugin/cube");
    }
    for (code, cause) in [
        (Vec::new(), "end-of-file"),
        (luggage[..luggage.len() / 2].to_vec(), "failed to parse"),
        (luggage[..8].to_vec(), "does not export pintle:plugin/reconciler"),
        (foreign, "pintle:plugin/cube"),
    ] {
        let error = sandbox().load(code).await.unwrap_err();
        assert_eq!((error.kind, &*error.reason), (ErrorKind::Invalid, "InvalidComponent"), "{error}");
        assert!(error.message.contains(cause), "{error}");
    }
}

pub async fn a_missing_compiler_is_not_the_fault_of_the_plugin() {
    let folder = tempfile::tempdir().unwrap();
    let options =
        Options { cache_dir: folder.path().into(), compiler: vec![folder.path().join("none").into()] };
    let error = Sandbox::new(options).unwrap().load(code("luggage")).await.unwrap_err();
    assert_eq!((error.kind, &*error.reason), (ErrorKind::Unavailable, "CompileFailed"));
}

pub async fn plugins_run_in_two_gibibytes_of_address_space() {
    let output = Command::new("/bin/sh")
        .args(["-c", r#"ulimit -v 2097152 && exec "$@""#, "sh"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", "limits::memory_ends_at_its_limit"])
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
}
