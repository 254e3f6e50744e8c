use std::path::Path;
use std::{env, fs};

#[test]
fn the_crd_files_match_the_types() {
    for folder in ["crds", "charts/pintle/crds"] {
        check(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder));
    }
}

fn check(folder: &Path) {
    for crd in pintle_api::rbac::host_crds() {
        let path = folder.join(format!("{}.yaml", crd["spec"]["names"]["plural"].as_str().unwrap()));
        if env::var_os("PINTLE_UPDATE_CRDS").is_some() {
            let header = "# Generated from host/api: PINTLE_UPDATE_CRDS=1 cargo test -p pintle-api\n";
            fs::write(&path, format!("{header}{}", serde_saphyr::to_string(&crd).unwrap())).unwrap();
        }
        let stored: serde_json::Value = serde_saphyr::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
        assert!(stored == crd, "{path:?} is out of date; run this test with PINTLE_UPDATE_CRDS=1");
        // The API server drops the nested fields of such an object.
        assert!(!crd.to_string().contains(r#""additionalProperties":true"#), "{path:?}");
    }
}
