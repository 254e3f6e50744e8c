//! What a job did or found that a person should hear of.

/// Becomes an event on the object and a line in the audit log.
#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub warning: bool,
    pub reason: &'static str,
    pub message: String,
}

impl Notice {
    pub fn normal(reason: &'static str, message: String) -> Self {
        Self { warning: false, reason, message }
    }

    pub fn warning(reason: &'static str, message: String) -> Self {
        Self { warning: true, reason, message }
    }
}

/// The first few of `names`, for a message.
pub(crate) fn name_some(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const NAMED: usize = 10;
    let mut names: Vec<_> =
        names.into_iter().map(|name| name.as_ref().trim_end_matches("/*").to_owned()).collect();
    if names.len() > NAMED {
        let more = names.drain(NAMED..).count();
        names.push(format!("and {more} more"));
    }
    names.join(", ")
}
