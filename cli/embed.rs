//! The build script. It lists the files that `pintle new` copies, so that an installed CLI needs no checkout.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const FOLDERS: [&str; 3] = ["cli/templates", "sdk", "wit"];
/// What tools leave in a checkout.
const LEFTOVERS: [&str; 6] = ["target", "node_modules", "__pycache__", ".ruff_cache", ".mypy_cache", ".venv"];

fn main() -> io::Result<()> {
    let root = Path::new("..").canonicalize()?;
    let mut files = Vec::new();
    for folder in FOLDERS {
        println!("cargo::rerun-if-changed=../{folder}");
        collect(&root, Path::new(folder), &mut files)?;
    }
    files.sort();
    // Relative to the package, so that the list still holds if the checkout moves.
    let entry = |file: &PathBuf| {
        format!("({file:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/../\", {file:?}))),\n")
    };
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(out.join("embedded.rs"), format!("&[{}]", files.iter().map(entry).collect::<String>()))
}

fn collect(root: &Path, folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(root.join(folder))? {
        let path = folder.join(entry?.file_name());
        if !root.join(&path).is_dir() {
            files.push(path);
        } else if !LEFTOVERS.iter().any(|name| path.ends_with(name)) {
            collect(root, &path, files)?;
        }
    }
    Ok(())
}
