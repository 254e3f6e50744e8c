//! `--update`: replaces the lines of an `expect`, and leaves every other byte of its file alone.

use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::files;

/// `corrections` are by the index of their step, in order.
pub fn rewrite(path: &Path, corrections: &[(usize, Value)]) -> Result<()> {
    let old = fs::read_to_string(path)?;
    let new = corrected(&old, corrections)?;
    let mut wanted: Vec<Value> = files::parse(&old, path.display())?;
    for (step, expect) in corrections {
        wanted[*step]["expect"] = expect.clone();
    }
    ensure!(
        files::parse::<Value>(&new, path.display()).is_ok_and(|steps| steps == wanted),
        "the file was left alone, since its steps cannot be rewritten one by one; \
         start each key of a step on a line of its own, and use no anchor inside `expect`"
    );
    let path = path.canonicalize()?;
    let draft = tempfile::NamedTempFile::new_in(path.parent().context("it has no folder")?)?;
    fs::write(&draft, new)?;
    fs::set_permissions(&draft, path.metadata()?.permissions())?;
    draft.persist(path)?;
    Ok(())
}

fn corrected(text: &str, corrections: &[(usize, Value)]) -> Result<String> {
    let body = text.trim_start_matches('\u{feff}');
    let newline = if body.contains("\r\n") { "\r\n" } else { "\n" };
    let mut lines: Vec<String> = body.split_inclusive('\n').map(str::to_owned).collect();
    if let Some(last) = lines.last_mut().filter(|last| !last.ends_with('\n')) {
        last.push_str(newline);
    }
    let steps = steps(&lines);
    for (step, expect) in corrections.iter().rev() {
        if let Some(step) = steps.get(*step) {
            let yaml = serde_saphyr::to_string(&json!({"expect": expect}))?.replace('\n', newline);
            lines.splice(place_of_expect(&lines, step.clone()), [yaml]);
        }
    }
    Ok(format!("{}{}", &text[..text.len() - body.len()], lines.concat()))
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#') && !line.starts_with('%')
}

/// The lines of each document that is not empty.
fn steps(lines: &[String]) -> Vec<Range<usize>> {
    let is_marker = |line: &str| line.starts_with("---") || line.starts_with("...");
    let (mut start, mut steps) = (0, Vec::new());
    for end in (0..lines.len()).filter(|&at| is_marker(&lines[at])).chain([lines.len()]) {
        if lines[start..end].iter().any(|line| is_content(line)) {
            steps.push(start..end);
        }
        start = end + 1;
    }
    steps
}

/// The end of the step, if it has none.
fn place_of_expect(lines: &[String], step: Range<usize>) -> Range<usize> {
    let Some(start) = step.clone().find(|&at| lines[at].starts_with("expect:")) else {
        return step.end..step.end;
    };
    let content = (start + 1..step.end).filter(|&at| is_content(&lines[at]));
    start..content.take_while(|&at| lines[at].starts_with(' ')).last().unwrap_or(start) + 1
}
