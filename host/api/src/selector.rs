//! Label selectors in the syntax of `kubectl -l`.

use std::collections::BTreeSet;

use kube::core::Expression;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selector(Vec<Expression>);

impl Selector {
    pub fn parse(text: &str) -> Result<Self, String> {
        // The API server knows no other white space.
        if text.contains(|letter: char| !letter.is_ascii_graphic() && !" \t\r\n".contains(letter)) {
            return Err(not_a_selector(text));
        }
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_set = false;
        let terms = text.split(|letter| {
            in_set = letter == '(' || (in_set && letter != ')');
            letter == ',' && !in_set
        });
        terms
            .map(|term| parse_term(term.trim()))
            .collect::<Option<_>>()
            .map(Self)
            .ok_or_else(|| not_a_selector(text))
    }

    /// `label` looks up the value of a label.
    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|term| match term {
            Expression::Equal(key, value) => label(key) == Some(value),
            Expression::NotEqual(key, value) => label(key) != Some(value),
            Expression::In(key, values) => label(key).is_some_and(|value| values.contains(value)),
            Expression::NotIn(key, values) => !label(key).is_some_and(|value| values.contains(value)),
            Expression::Exists(key) => label(key).is_some(),
            Expression::DoesNotExist(key) => label(key).is_none(),
        })
    }

    /// The labels that every match has.
    pub fn required(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|term| match term {
            Expression::Equal(key, value) => Some((key.as_str(), value.as_str())),
            _ => None,
        })
    }
}

fn not_a_selector(text: &str) -> String {
    format!("{text:?} is not a label selector; write it like app=shop,tier in (web,db),!legacy")
}

fn parse_term(term: &str) -> Option<Expression> {
    if let Some(rest) = term.strip_prefix('!') {
        return Some(Expression::DoesNotExist(key(rest)?));
    }
    if let Some((left, set)) = term.split_once('(') {
        let values: BTreeSet<_> = set.strip_suffix(')')?.split(',').map(value).collect::<Option<_>>()?;
        return match left.trim_end().rsplit_once(char::is_whitespace)? {
            (left, "in") => Some(Expression::In(key(left)?, values)),
            (left, "notin") => Some(Expression::NotIn(key(left)?, values)),
            _ => None,
        };
    }
    if let Some((left, right)) = term.split_once("!=") {
        return Some(Expression::NotEqual(key(left)?, value(right)?));
    }
    match term.split_once("==").or_else(|| term.split_once('=')) {
        Some((left, right)) => Some(Expression::Equal(key(left)?, value(right)?)),
        None => Some(Expression::Exists(key(term)?)),
    }
}

fn key(text: &str) -> Option<String> {
    let text = text.trim();
    let (prefix, name) = text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    let valid = !name.is_empty() && is_value(name) && prefix.is_none_or(crate::names::is_dns_name);
    valid.then(|| text.to_owned())
}

fn value(text: &str) -> Option<String> {
    is_value(text.trim()).then(|| text.trim().to_owned())
}

fn is_value(text: &str) -> bool {
    let punctuation = ['-', '_', '.'];
    text.len() <= 63
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || punctuation.contains(&letter))
        && text.trim_matches(punctuation) == text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_selects_as_kubernetes_does() {
        let label = |key: &str| match key {
            "app" => Some("shop"),
            "example.com/tier" => Some("web"),
            _ => None,
        };
        let selects = |text: &str| Selector::parse(text).unwrap().matches(label);
        for text in
            ["", "app", "!x", "app == shop", "x!=1", "example.com/tier in (db, web),app=shop", "x notin (1)"]
        {
            assert!(selects(text), "{text}");
        }
        for text in ["x", "!app", "app=", "app!=shop", "x in (1)", "app notin (a,shop)", "app=shop,x"] {
            assert!(!selects(text), "{text}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in
            ["a=b&watch=1", "a,", "a in b", "a in (b", "a=b=c", "=b", "a b", "a=é", "a>1", "\u{a0}", "a\u{b}"]
        {
            assert!(Selector::parse(text).is_err(), "{text}");
        }
    }
}
