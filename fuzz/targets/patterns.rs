//! Label selectors, places, wildcards and quantities, each against a second way to the same answer.
#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use pintle_api::selector::Selector;
use pintle_api::{Place, quantity, wildcard};
use pintle_fuzz::{invent, phrase};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let input = &mut Unstructured::new(data);
    let _ = input.choose(&[selectors, places, wildcards, quantities]).and_then(|check| check(input));
});

fn selectors(input: &mut Unstructured) -> Result<()> {
    let words = ["a", "b", "x.y/a", "=", "==", "!=", "!", " in ", " notin ", "(", ")", ",", " "];
    let (first, second) = (phrase(&words, 8, input)?, phrase(&words, 8, input)?);
    let (Ok(one), Ok(other)) = (Selector::parse(&first), Selector::parse(&second)) else { return Ok(()) };
    // The text goes on to the API server, which must read it the same way.
    assert!(first.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./=!(), \t\r\n".contains(&byte)));
    let values = [None, Some(""), Some("a"), Some("b")];
    let labels = [*input.choose(&values)?, *input.choose(&values)?];
    let label = |key: &str| labels[usize::from(key == "a")];
    assert!(!one.matches(label) || one.required().all(|(key, value)| label(key) == Some(value)));
    if !first.trim().is_empty() && !second.trim().is_empty() {
        let both = Selector::parse(&format!("{first},{second}")).unwrap();
        assert_eq!(both.matches(label), one.matches(label) && other.matches(label));
    }
    Ok(())
}

fn places(input: &mut Unstructured) -> Result<()> {
    let steps = ["/a", "/0", "/1", "/*", "/**", "/a~1b", "/~0", "/"];
    let (wide, narrow) = (Place(phrase(&steps, 4, input)?), Place(phrase(&steps, 4, input)?));
    if wide.check().and(narrow.check()).is_err() {
        return Ok(());
    }
    let document = invent(&["a", "0", "a/b", "~", "*", ""], 4, input)?;
    let found = wide.find(&document);
    assert!(wide.covers(&wide));
    walk(&document, &mut Vec::new(), &mut |path, value| {
        assert_eq!(
            wide.matches(path),
            found.iter().any(|&one| std::ptr::eq(one, value)),
            "{wide:?} {path:?}"
        );
        assert!(!wide.covers(&narrow) || !narrow.matches(path) || wide.matches(path), "{wide:?} {narrow:?}");
    });
    Ok(())
}

fn walk(value: &Value, path: &mut Vec<String>, visit: &mut impl FnMut(&[String], &Value)) {
    visit(path, value);
    let fields = value.as_object().into_iter().flatten().map(|(key, field)| (key.clone(), field));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(at, item)| (at.to_string(), item));
    for (step, inner) in fields.chain(items) {
        path.push(step);
        walk(inner, path, visit);
        path.pop();
    }
}

fn wildcards(input: &mut Unstructured) -> Result<()> {
    let words = ["a", "b", "*", "/", "é"];
    let (pattern, text) = (phrase(&words, 8, input)?, phrase(&words, 8, input)?);
    // Which beginnings of the text the pattern so far can match.
    let mut reached: Vec<_> = (0..=text.len()).map(|length| length == 0).collect();
    for byte in pattern.bytes() {
        let step = |length: usize| match byte {
            b'*' => reached[..=length].contains(&true),
            _ => length > 0 && reached[length - 1] && text.as_bytes()[length - 1] == byte,
        };
        reached = (0..=text.len()).map(step).collect();
    }
    assert_eq!(wildcard::matches(&pattern, &text), reached[text.len()]);
    if wildcard::is_under(&pattern, &text) {
        assert!(wildcard::is_under(&pattern, &format!("{text}/more")));
        assert!(text.matches('/').count() >= pattern.trim_end_matches('/').matches('/').count());
    }
    Ok(())
}

fn quantities(input: &mut Unstructured) -> Result<()> {
    let text = phrase(&["0", "1", "9", ".", "-", "k", "Mi", "Gi", "h", "m", "s", "ms"], 8, input)?;
    if let Ok(bytes) = quantity::bytes(&text) {
        assert!(bytes > 0, "{text}");
        assert!(bytes >= 1 << 53 || quantity::bytes(&bytes.to_string()) == Ok(bytes));
    }
    if let Ok(duration) = quantity::duration(&text) {
        assert!(!duration.is_zero());
        let written = format!("{}.{:09}s", duration.as_secs(), duration.subsec_nanos());
        assert_eq!(quantity::duration(&written), Ok(duration));
        // Every caller adds it to a clock.
        assert!(std::time::Instant::now().checked_add(duration).is_some(), "{text}");
    }
    Ok(())
}
