//! An id that parses means one resource, to the host, to a scope and in a URL.
#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use pintle_api::azure::ArmId;
use pintle_api::wildcard::in_azure_scope;

const SUBSCRIPTION: &str = "/subscriptions/00000000-0000-0000-0000-00000000000a";
const WORDS: &[&str] =
    &["/", "/a", "/resourceGroups/g", "/providers", "/providers/N.S", "/things/t", ".", "%2F", " ", "ß", "İ"];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = check(&mut Unstructured::new(data));
});

fn check(input: &mut Unstructured) -> Result<()> {
    let text = input.choose(&[SUBSCRIPTION, ""])?.to_string() + &pintle_fuzz::phrase(WORDS, 12, input)?;
    let Ok(id) = ArmId::parse_either(&text) else { return Ok(()) };
    assert_eq!(id.as_str(), text);
    assert_eq!(ArmId::parse(&text).is_ok(), !id.is_collection());
    assert_eq!(ArmId::parse_collection(&text).is_ok(), id.is_collection());
    assert_eq!(ArmId::parse_either(&text.to_ascii_uppercase()).unwrap(), id);
    assert_eq!(id.key().matches('/').count(), text.matches('/').count());
    assert!(!id.permission("read").contains(['*', ' ']));

    let url = url::Url::parse(&format!("https://arm.test{}", id.url_path())).unwrap();
    assert_eq!((url.host_str(), url.query(), url.fragment()), (Some("arm.test"), None, None));
    assert_eq!(percent_encoding::percent_decode_str(url.path()).decode_utf8().unwrap(), text);
    assert!(text.split('/').skip(1).all(|step| !["", ".", ".."].contains(&step) && !step.contains('%')));

    for holder in id.lineage().skip(1) {
        assert!(holder.holds(&id) && !id.holds(&holder) && !holder.is_collection());
        assert_eq!(holder.subscription(), id.subscription());
    }
    let group = format!("{SUBSCRIPTION}/resourceGroups/g");
    if in_azure_scope(&group, None, &text) {
        assert_eq!(id.group(), ArmId::parse(&group).ok());
    }
    Ok(())
}
