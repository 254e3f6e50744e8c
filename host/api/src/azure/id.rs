//! The id of an Azure resource, parsed strictly so that the host and ARM cannot read it differently.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Error;

const MAX_BYTES: usize = 2048;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');
/// The provider of subscriptions and groups, whose ids do not name it.
const RESOURCES: &str = "Microsoft.Resources";
const GROUP_TYPE: &str = "Microsoft.Resources/subscriptions/resourceGroups";

/// A resource, or a collection of them: pairs of a type and a name, of which a collection lacks the last name.
/// Ids that differ only in case are equal.
#[derive(Clone, Debug)]
pub struct ArmId {
    text: String,
    key: String,
    resource_type: String,
}

impl ArmId {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let id = Self::parse_either(text)?;
        match id.is_collection() {
            true => Err(refusal(text, "it ends in a type, with no name")),
            false => Ok(id),
        }
    }

    pub fn parse_collection(text: &str) -> Result<Self, Error> {
        let id = Self::parse_either(text)?;
        match id.is_collection() {
            true => Ok(id),
            false => Err(refusal(text, "a collection ends in a type, not in a name")),
        }
    }

    pub fn parse_either(text: &str) -> Result<Self, Error> {
        let resource_type = type_of(text).map_err(|why| refusal(text, why))?;
        // Going through upper case also folds letters that have two lower-case forms.
        let key = text.to_uppercase().chars().flat_map(char::to_lowercase).collect();
        Ok(Self { text: text.to_owned(), key, resource_type })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The same for every spelling of the id.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Such as `Microsoft.Sql/servers/databases`. An extension resource has the type of its last provider.
    pub fn resource_type(&self) -> &str {
        &self.resource_type
    }

    pub fn is_collection(&self) -> bool {
        self.text.matches('/').count() % 2 == 1
    }

    pub fn is_group(&self) -> bool {
        !self.is_collection() && self.resource_type.eq_ignore_ascii_case(GROUP_TYPE)
    }

    /// Whether this is `.../providers/NAMESPACE`, which has actions and is no resource.
    pub fn is_provider(&self) -> bool {
        !self.resource_type.contains('/')
    }

    /// The last segment.
    pub fn name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    pub fn subscription(&self) -> Option<&str> {
        self.key.strip_prefix("/subscriptions/")?.split('/').next()
    }

    /// What holds this: its parent, the resource that it extends, its group or its subscription.
    pub fn parent(&self) -> Option<Self> {
        let last_pair = if self.is_collection() { 2 } else { 3 };
        let parent = Self::parse(self.text.rsplitn(last_pair, '/').last()?).ok()?;
        if parent.is_provider() { parent.parent() } else { Some(parent) }
    }

    /// This id and all that hold it, nearest first.
    pub fn lineage(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// The resource group that this is, or is in.
    pub fn group(&self) -> Option<Self> {
        self.lineage().find(Self::is_group)
    }

    /// Whether `other` lies below this.
    pub fn holds(&self, other: &Self) -> bool {
        other.key.strip_prefix(&self.key).is_some_and(|rest| rest.starts_with('/'))
    }

    /// Azure's action string for `read`, `write` or `delete`.
    pub fn permission(&self, verb: &str) -> String {
        format!("{}/{verb}", self.resource_type)
    }

    /// Azure's action string for a POST of `action`.
    pub fn action_permission(&self, action: &str) -> Result<String, Error> {
        match is_word(action) {
            true => Ok(format!("{}/{action}/action", self.resource_type)),
            false => {
                let message = format!("{action:.80?} is not an action; use one word, such as listKeys");
                Err(Error::invalid("InvalidAction", message))
            }
        }
    }

    pub fn url_path(&self) -> String {
        utf8_percent_encode(&self.text, ESCAPED).to_string()
    }
}

impl PartialEq for ArmId {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for ArmId {}

impl std::fmt::Display for ArmId {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.text)
    }
}

fn refusal(text: &str, why: &str) -> Error {
    let shown: String = text.chars().take(400).collect();
    let example = "/subscriptions/GUID/resourceGroups/GROUP/providers/NAMESPACE/TYPE/NAME";
    Error::invalid("InvalidArmId", format!("{shown:?} is not an ARM id: {why}; write it like {example}"))
}

fn type_of(text: &str) -> Result<String, &'static str> {
    if text.len() > MAX_BYTES {
        return Err("it is longer than 2048 bytes");
    }
    let segments: Vec<_> = text.strip_prefix('/').ok_or("it does not start with /")?.split('/').collect();
    segments.iter().try_for_each(|segment| check_segment(segment))?;

    let mut resource_type = RESOURCES.to_owned();
    let mut after_provider = false;
    for (index, pair) in segments.chunks(2).enumerate() {
        let is = |word: &str| pair[0].eq_ignore_ascii_case(word);
        match pair {
            _ if !is_word(pair[0]) => return Err("a type has a character that no type has"),
            [_, namespace] if is("providers") && is_word(namespace) && !after_provider => {
                resource_type = (*namespace).to_owned();
            }
            _ if is("providers") => return Err("`providers` must be followed by a namespace and a type"),
            [_, subscription] if index == 0 && is("subscriptions") && is_guid(subscription) => {
                resource_type += "/subscriptions";
            }
            _ if index == 0 => return Err("it starts with neither /subscriptions/GUID nor /providers"),
            _ => resource_type.extend(["/", pair[0]]),
        }
        after_provider = is("providers");
    }
    Ok(resource_type)
}

fn check_segment(segment: &str) -> Result<(), &'static str> {
    if segment.is_empty() {
        return Err("it has an empty segment");
    }
    // ARM decodes a path before it routes it, so a percent sign could hide any of the others.
    if segment.contains(|letter: char| letter.is_control() || matches!(letter, '%' | '\\' | '?' | '#')) {
        return Err("it has a control character or one of % \\ ? #");
    }
    // Servers drop these, which would give one resource several ids.
    if segment.ends_with('.') || segment.trim() != segment {
        return Err("a segment ends in a dot, or starts or ends with a space");
    }
    Ok(())
}

fn is_word(text: &str) -> bool {
    let inner = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    text.len() <= 128 && text.bytes().all(inner) && text.ends_with(|last: char| last.is_ascii_alphanumeric())
}

pub(super) fn is_guid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SUBSCRIPTION: &str = "/subscriptions/00000000-0000-0000-0000-00000000000a";

    fn id(rest: &str) -> ArmId {
        ArmId::parse_either(&format!("{SUBSCRIPTION}{rest}")).unwrap()
    }

    #[test]
    fn an_id_gives_azures_action_strings() {
        let server = "/resourceGroups/g/providers/Microsoft.Sql/servers/providers";
        for (rest, permission) in [
            (String::new(), "Microsoft.Resources/subscriptions/read"),
            ("/resourceGroups/g".into(), "Microsoft.Resources/subscriptions/resourceGroups/read"),
            (format!("{server}/databases"), "Microsoft.Sql/servers/databases/read"),
            (
                format!("{server}/providers/Microsoft.Authorization/locks/l"),
                "Microsoft.Authorization/locks/read",
            ),
        ] {
            assert_eq!(id(&rest).permission("read"), permission);
        }
        let provider = id("/providers/Microsoft.Sql");
        assert_eq!(provider.action_permission("register").unwrap(), "Microsoft.Sql/register/action");
        for action in ["", "..", "a/b", "a?b", "a%2Fb"] {
            assert!(provider.action_permission(action).is_err(), "{action}");
        }
    }

    #[test]
    fn what_could_be_read_as_another_id_is_refused() {
        for name in
            ["", ".", "..", "a.", "a ", " a", "a%2Fb", "%2e%2e", "a\\b", "a?b", "a#b", "a\n", "a/", "a/b"]
        {
            assert!(ArmId::parse(&format!("{SUBSCRIPTION}/resourceGroups/{name}")).is_err(), "{name:?}");
        }
        for text in
            ["", "/", "/batch", "/batch/x", "/subscriptions/1", "//host/x", "/providers/A/providers/B"]
        {
            assert!(ArmId::parse_either(text).is_err(), "{text:?}");
        }
    }

    #[test]
    fn spellings_of_one_id_are_equal() {
        assert_eq!(id("/resourceGroups/ÅSΣ"), id("/RESOURCEGROUPS/åſς"));
        assert!(id("/resourceGroups/a").holds(&id("/resourcegroups/A/providers/N.S/t/n")));
        assert!(!id("/resourceGroups/a").holds(&id("/resourceGroups/ab")));
    }

    /// The model builds an id step by step, and so knows its type and its holders without parsing.
    #[test]
    fn parsing_agrees_with_a_model_that_builds_ids() {
        let mut random = fastrand::Rng::with_seed(7);
        let good = ["a", "providers", "resourceGroups", "a b", "é", "*", "@", "a.b", "a;b=c", "(x)+&"];
        let bad = ["", ".", "..", "a%2fb", "a\\", "a?", "#", "\t", "a\u{85}b", "a. "];
        for _ in 0..5_000 {
            let mut holders = vec![SUBSCRIPTION.to_owned()];
            let (mut resource_type, mut valid) = ("Microsoft.Resources/subscriptions".to_owned(), true);
            for depth in 0..random.usize(..5) {
                let spoilt = random.u8(..12) == 0;
                valid &= !spoilt;
                let name = random.choice(if spoilt { bad } else { good }).unwrap();
                let step = match depth {
                    0 => "resourceGroups".to_owned(),
                    _ if depth == 1 || random.bool() => {
                        resource_type = format!("N.S{depth}");
                        format!("providers/{resource_type}/things")
                    }
                    _ => "parts".to_owned(),
                };
                resource_type.extend(["/", step.rsplit('/').next().unwrap()]);
                holders.insert(0, format!("{}/{step}/{name}", holders[0]));
            }
            let parsed = ArmId::parse(&holders[0]);
            assert_eq!(parsed.is_ok(), valid, "{}", holders[0]);
            let Ok(parsed) = parsed else { continue };
            assert_eq!(parsed.resource_type(), resource_type);
            assert_eq!(parsed.lineage().map(|id| id.to_string()).collect::<Vec<_>>(), holders);

            let url = url::Url::parse(&format!("https://arm.test{}", parsed.url_path())).unwrap();
            assert_eq!(percent_encoding::percent_decode_str(url.path()).decode_utf8().unwrap(), holders[0]);
        }
    }
}
