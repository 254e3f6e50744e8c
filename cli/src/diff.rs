//! What differs between two JSON values, as lines that read like YAML. Equal parts are left out.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};

use anyhow::Result;
use serde_json::Value;

use crate::output;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    /// It says where the next lines are.
    Context,
    Added,
    Removed,
    Heading,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub mark: Mark,
    pub text: String,
}

impl Line {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { mark: Mark::Context, text: text.into() }
    }

    pub fn heading(text: impl Into<String>) -> Self {
        Self { mark: Mark::Heading, text: text.into() }
    }

    #[must_use]
    pub fn indented(self, spaces: usize) -> Self {
        Self { text: format!("{:spaces$}{}", "", self.text), ..self }
    }
}

/// Empty if the values are equal. Null is absent, and keys have no order.
pub fn lines(old: &Value, new: &Value) -> Vec<Line> {
    let mut lines = Vec::new();
    compare(&mut lines, 0, None, old, new);
    lines
}

/// In colour on a terminal, unless `NO_COLOR` is set.
pub fn print(lines: &[Line]) -> Result<()> {
    let coloured = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
    output::write(&lines.iter().map(|line| render(line, coloured)).collect::<String>())
}

fn render(line: &Line, coloured: bool) -> String {
    let text = output::one_line(&line.text);
    let style = match line.mark {
        Mark::Added if coloured => 32,
        Mark::Removed if coloured => 31,
        Mark::Heading if coloured => 1,
        _ => return text + "\n",
    };
    format!("\x1b[{style}m{text}\x1b[0m\n")
}

fn push(lines: &mut Vec<Line>, mark: Mark, depth: usize, text: &str) {
    let sign = match mark {
        Mark::Added => '+',
        Mark::Removed => '-',
        Mark::Context | Mark::Heading => ' ',
    };
    lines.push(Line { mark, text: format!("{sign} {}{text}", "  ".repeat(depth)) });
}

fn compare(lines: &mut Vec<Line>, depth: usize, label: Option<&str>, old: &Value, new: &Value) {
    let (mut inner, below) = (Vec::new(), depth + usize::from(label.is_some()));
    match (old, new) {
        _ if old == new => {}
        (Value::Object(before), Value::Object(after)) => {
            for key in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
                compare(&mut inner, below, Some(&key_label(key)), &old[key], &new[key]);
            }
        }
        (Value::Array(before), Value::Array(after)) => {
            for (index, old, new) in unequal(before, after) {
                let [old, new] = [old, new].map(|item| item.unwrap_or(&Value::Null));
                compare(&mut inner, below, Some(&format!("[{index}]")), old, new);
            }
        }
        (Value::String(before), Value::String(after)) if before.contains('\n') && after.contains('\n') => {
            let [before, after] =
                [before, after].map(|text| text.split('\n').map(Value::from).collect::<Vec<_>>());
            for (index, old, new) in unequal(&before, &after) {
                let [old, new] = [old, new].map(|item| item.unwrap_or(&Value::Null));
                compare(&mut inner, below, Some(&format!("line {}", index + 1)), old, new);
            }
        }
        _ => {
            show(lines, Mark::Removed, depth, label, old);
            show(lines, Mark::Added, depth, label, new);
        }
    }
    if let Some(label) = label.filter(|_| !inner.is_empty()) {
        push(lines, Mark::Context, depth, &format!("{label}:"));
    }
    lines.append(&mut inner);
}

/// Pairs the items between the equal start and the equal end, so that one insertion is one difference.
fn unequal<'a>(
    old: &'a [Value],
    new: &'a [Value],
) -> impl Iterator<Item = (usize, Option<&'a Value>, Option<&'a Value>)> {
    let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[start..], &new[start..]);
    let end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
    (0..old.len().max(new.len())).map(move |index| (start + index, old.get(index), new.get(index)))
}

fn show(lines: &mut Vec<Line>, mark: Mark, depth: usize, label: Option<&str>, value: &Value) {
    let members: Vec<_> = match value {
        Value::Null => return,
        Value::Object(fields) => fields.iter().map(|(key, field)| (key_label(key), field)).collect(),
        Value::Array(items) if items.iter().any(|item| item.is_object() || item.is_array()) => {
            items.iter().enumerate().map(|(index, item)| (format!("[{index}]"), item)).collect()
        }
        _ => Vec::new(),
    };
    if members.is_empty() {
        let text = output::escape(&value.to_string());
        return push(lines, mark, depth, &label.map_or(text.clone(), |label| format!("{label}: {text}")));
    }
    if let Some(label) = label {
        push(lines, mark, depth, &format!("{label}:"));
    }
    for (name, member) in members {
        show(lines, mark, depth + usize::from(label.is_some()), Some(&name), member);
    }
}

fn key_label(key: &str) -> String {
    let is_plain = !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || "-_./$".contains(it));
    if is_plain { key.to_owned() } else { output::escape(&Value::from(key).to_string()) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn text(old: Value, new: Value) -> Vec<String> {
        lines(&old, &new).into_iter().map(|line| line.text).collect()
    }

    #[test]
    fn a_diff_shows_only_what_differs_and_where() {
        let old =
            json!({"same": 1, "spec": {"size": 1, "list": ["a", "c"], "gone": {"a": []}, "text": "a\nb\n"}});
        let new = json!({"spec": {"size": "1", "list": ["a", "b", "c"], "text": "a\nc\n"}, "same": 1});
        let expected = [
            "  spec:",
            "-   gone:",
            "-     a: []",
            "    list:",
            "+     [1]: \"b\"",
            "-   size: 1",
            "+   size: \"1\"",
            "    text:",
            "-     line 2: \"b\"",
            "+     line 2: \"c\"",
        ];
        assert_eq!(text(old, new), expected);
        assert!(text(json!({"a": {"b": null}}), json!({"a": {}})).is_empty());
    }

    #[test]
    fn a_diff_is_coloured_by_its_marks_and_never_by_its_values() {
        let added = lines(&Value::Null, &json!({"\x1b[2J": "\u{9b}"}));
        assert_eq!(render(&added[0], true), "\x1b[32m+ \"\\u001b[2J\": \"\\u009b\"\x1b[0m\n");
        assert!(!render(&added[0], false).contains('\x1b'));
    }
}
