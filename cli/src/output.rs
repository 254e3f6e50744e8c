//! All that the commands print. Plugins and objects supply much of the text, and none of it may drive the
//! terminal or pose as a line of ours.

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Control characters, and those that reorder or hide text.
fn is_unsafe(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
}

pub fn one_line(text: &str) -> String {
    let spaced = text.chars().map(|letter| if matches!(letter, '\n' | '\t') { ' ' } else { letter });
    spaced.filter(|&letter| !is_unsafe(letter)).collect()
}

/// Lines of a result, on stdout.
pub fn print(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
    write(&lines.into_iter().map(|line| one_line(line.as_ref()) + "\n").collect::<String>())
}

/// One line of progress or advice, on stderr.
pub fn note(line: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", one_line(line.as_ref()));
}

pub fn print_json(value: &Value) -> Result<()> {
    write(&(escape(&format!("{value:#}")) + "\n"))
}

pub fn print_yaml(documents: &[Value]) -> Result<()> {
    documents.iter().try_for_each(|document| write(&yaml(document)?))
}

fn yaml(document: &Value) -> Result<String> {
    let text = serde_saphyr::to_string(document)?;
    // JSON is YAML too, and has an escape for everything.
    let is_plain = !text.chars().any(|letter| letter != '\n' && is_unsafe(letter));
    Ok(if is_plain { format!("---\n{text}") } else { format!("---\n{}\n", escape(&document.to_string())) })
}

/// Escapes what serde_json leaves as it is inside strings.
pub fn escape(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for letter in json.chars() {
        match letter != '\n' && is_unsafe(letter) {
            true => escaped.push_str(&format!("\\u{:04x}", u32::from(letter))),
            false => escaped.push(letter),
        }
    }
    escaped
}

/// A reader that has left, such as `head`, is no reason to stop half-way through a change.
pub fn write(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the output"),
    }
}

/// `a, b and c`.
pub fn listing(items: &[impl AsRef<str>]) -> String {
    let items: Vec<_> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Items for an error message, one to a line, with a long list cut short.
pub fn bullets(items: &[String]) -> String {
    const SHOWN: usize = 20;
    let shown = items.iter().take(SHOWN).map(|item| format!("\n  {}", one_line(item)));
    let rest = (items.len() > SHOWN).then(|| format!("\n  and {} more", items.len() - SHOWN));
    shown.chain(rest).collect()
}

pub fn table<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let width = |column: usize| rows.iter().map(|row| one_line(&row[column]).chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{:width$}   ", one_line(cell)));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HOSTILE: &str = "a\x1b[2J\r\u{9b}b\u{202e}\nZoë\x7f";

    #[test]
    fn text_can_neither_drive_the_terminal_nor_start_a_line() {
        assert_eq!(one_line(HOSTILE), "a[2Jb Zoë");
    }

    #[test]
    fn json_and_yaml_escape_such_text_and_lose_none_of_it() {
        for value in [json!({"text": HOSTILE}), json!({"text": "a\u{202e}b"}), json!(["no", "1.0", "", "*"])]
        {
            let (json, yaml) = (escape(&format!("{value:#}")), yaml(&value).unwrap());
            assert!(!json.chars().chain(yaml.chars()).any(|letter| letter != '\n' && is_unsafe(letter)));
            assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), value);
            assert_eq!(serde_saphyr::from_str::<Value>(&yaml).unwrap(), value);
        }
    }
}
