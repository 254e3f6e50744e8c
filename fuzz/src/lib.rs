//! Turns a fuzzer's bytes into JSON that is nearly right, which random text almost never is.

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde_json::{Value, json};

/// Makes a few edits anywhere in `document`. New keys and strings come mostly from `words`.
pub fn mutate(document: &mut Value, words: &[&str], input: &mut Unstructured) -> Result<()> {
    for _ in 0..input.int_in_range(0..=6)? {
        edit(document, words, input)?;
    }
    Ok(())
}

fn edit(value: &mut Value, words: &[&str], input: &mut Unstructured) -> Result<()> {
    match (input.int_in_range(0..=15)?, value) {
        (0, value) => *value = invent(words, 3, input)?,
        (1, Value::Object(fields)) => drop(fields.insert(word(words, input)?, invent(words, 3, input)?)),
        (1, Value::Array(items)) if !items.is_empty() => items.push(input.choose(items)?.clone()),
        (choice, Value::Object(fields)) if !fields.is_empty() => {
            let index = input.choose_index(fields.len())?;
            let key = fields.keys().nth(index).cloned().unwrap_or_default();
            match choice {
                2 => drop(fields.shift_remove(&key)),
                _ => edit(&mut fields[&key], words, input)?,
            }
        }
        (choice, Value::Array(items)) if !items.is_empty() => {
            let index = input.choose_index(items.len())?;
            match choice {
                2 => drop(items.remove(index)),
                _ => edit(&mut items[index], words, input)?,
            }
        }
        (_, value) => *value = invent(words, 3, input)?,
    }
    Ok(())
}

pub fn invent(words: &[&str], depth: u8, input: &mut Unstructured) -> Result<Value> {
    let length = input.int_in_range(0..=3)?;
    Ok(match input.int_in_range(0..=if depth == 0 { 3 } else { 5 })? {
        0 => word(words, input)?.into(),
        1 => Value::Null,
        2 => json!(input.arbitrary::<bool>()?),
        3 => json!(input.arbitrary::<i32>()?),
        4 => (0..length).map(|_| invent(words, depth - 1, input)).collect::<Result<_>>()?,
        _ => (0..length)
            .map(|_| Ok((word(words, input)?, invent(words, depth - 1, input)?)))
            .collect::<Result<_>>()?,
    })
}

pub fn word(words: &[&str], input: &mut Unstructured) -> Result<String> {
    Ok(if input.ratio(7, 8)? { (*input.choose(words)?).to_owned() } else { input.arbitrary()? })
}

/// Text made of up to `most` words.
pub fn phrase(words: &[&str], most: u8, input: &mut Unstructured) -> Result<String> {
    (0..input.int_in_range(0..=most)?).map(|_| word(words, input)).collect()
}
