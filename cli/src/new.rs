//! `pintle new`: a project that builds and passes its test.
//!
//! ```text
//! templates/common, then templates/LANG  ->  NAME/           filled in, less any `.tmpl` ending
//! sdk/LANG                               ->  NAME/sdk/
//! wit                                    ->  NAME/sdk/wit/
//! ```

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use kube::core::{ApiResource, GroupVersionKind};
use pintle_api::{crd, manifest, names};

use crate::output;

/// By their paths in the repository.
const EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));
const LANGUAGES: [&str; 4] = ["rust", "go", "python", "js"];
/// Ties the Rust SDK to the repository's workspace.
const WORKSPACE_LINE: &str = "workspace = \"../../plugins\"\n";

#[derive(clap::Args)]
pub struct Args {
    /// The folder to make; the plugin is named like it
    #[arg(value_name = "NAME")]
    folder: PathBuf,

    /// The language of its code
    #[arg(long, default_value = "rust", value_parser = PossibleValuesParser::new(languages()))]
    lang: String,

    /// The API group of its kind [default: NAME.example.com]
    #[arg(long)]
    group: Option<String>,

    /// The kind that it defines [default: NAME in CamelCase]
    #[arg(long)]
    kind: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let folder = &args.folder;
    let files = project(&args.lang, &blanks(&args)?)?;
    let is_free = !folder.exists() || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} exists already; choose another name", folder.display());
    for (path, content) in files {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, content))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    output::note(format!("Made {0}. To build and test it, run `pintle test {0}`", folder.display()));
    Ok(())
}

fn languages() -> impl Iterator<Item = &'static str> {
    LANGUAGES.into_iter().filter(|language| !under(&format!("cli/templates/{language}")).is_empty())
}

fn under(folder: &str) -> Vec<(&'static str, &'static [u8])> {
    let inside = |path: &'static str| path.strip_prefix(folder)?.strip_prefix('/');
    EMBEDDED.iter().filter_map(|&(path, content)| Some((inside(path)?, content))).collect()
}

/// What stands for each `{{blank}}` of a template.
fn blanks(args: &Args) -> Result<[(&'static str, String); 4]> {
    let name = args.folder.file_name().unwrap_or(args.folder.as_os_str()).to_string_lossy().into_owned();
    manifest::check_name(&name).map_err(anyhow::Error::msg)?;
    ensure!(name.starts_with(char::is_alphabetic), "{name:?} cannot name a project; start with a letter");
    let group = args.group.clone().unwrap_or_else(|| format!("{name}.example.com"));
    crd::check_group(&group).map_err(anyhow::Error::msg)?;
    let kind = args.kind.clone().unwrap_or_else(|| name.split('-').map(capitalize).collect());
    let plural = ApiResource::from_gvk(&GroupVersionKind::gvk(&group, "v1", &kind)).plural;
    ensure!(
        kind.starts_with(char::is_uppercase)
            && kind.chars().all(|letter| letter.is_ascii_alphanumeric())
            && names::is_dns_label(&format!("{}list", kind.to_lowercase())),
        "{kind:?} cannot name a kind; write it like BackupPlan"
    );
    Ok([("{{name}}", name), ("{{group}}", group), ("{{kind}}", kind), ("{{plural}}", plural)])
}

fn capitalize(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

fn project(language: &str, blanks: &[(&str, String)]) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
    let mut files = BTreeMap::new();
    for (path, content) in under(&format!("sdk/{language}")) {
        let content = match path {
            "Cargo.toml" => str::from_utf8(content)?.replace(WORKSPACE_LINE, "").into_bytes(),
            _ => content.to_vec(),
        };
        files.insert(Path::new("sdk").join(path), content);
    }
    files.extend(under("wit").into_iter().map(|(path, text)| (Path::new("sdk/wit").join(path), text.into())));
    let fill =
        |text: &str| blanks.iter().fold(text.to_owned(), |text, (blank, word)| text.replace(blank, word));
    for (path, content) in
        ["common", language].iter().flat_map(|name| under(&format!("cli/templates/{name}")))
    {
        files
            .insert(fill(path.trim_end_matches(".tmpl")).into(), fill(str::from_utf8(content)?).into_bytes());
    }
    Ok(files)
}
