//! What the chart makes of users' values.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use pintle_api::azure::AzureIdentitySpec;
use pintle_api::quantity;
use pintle_emulator::{SUBSCRIPTION_ID, TENANT_ID};
use pintle_stack::CLIENT_ID;
use serde_json::{Value, json};

use crate::support::{Helm, find, text, with};

fn azure(more: Value) -> Value {
    with(
        json!({"azureSubscriptionID": SUBSCRIPTION_ID, "azureTenantID": TENANT_ID, "azureClientID": CLIENT_ID}),
        more,
    )
}

fn luggage(more: Value) -> Value {
    json!({"plugins": {"luggage": with(json!({"image": "registry.example.com/luggage"}), more)}})
}

pub async fn wrong_values_are_refused_with_their_cause() {
    let signed_in = |more| with(azure(json!({"useWorkloadIdentityAuth": true})), more);
    let rule = |more| {
        let rule = with(json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}), more);
        luggage(json!({"extraGrants": {"kubernetes": [rule]}}))
    };
    let cases = [
        (json!({"image": {"repository": ""}}), "crane push dist/image.tar"),
        (json!({"image": {"tag": 1.10}}), "/image/tag': got number, want string"),
        (json!({"azureSubscriptionId": SUBSCRIPTION_ID}), "'azureSubscriptionId' not allowed"),
        (
            json!({"azureSyncPeriod": "1 hour"}),
            r#"azureSyncPeriod is "1 hour", which is not a length of time"#,
        ),
        (json!({"azureSyncPeriod": "0s"}), "not a length of time"),
        (signed_in(json!({"azureSubscriptionID": ""})), "azureSubscriptionID is not set"),
        (json!({"plugins": {"azure-sql": {"image": "a.test/b"}}}), "azureSubscriptionID is not set"),
        (signed_in(json!({"azureClientID": "my-app"})), r#"azureClientID is "my-app"; use a GUID"#),
        (azure(json!({})), "set exactly one of"),
        (signed_in(json!({"azureClientSecret": "x"})), "set exactly one of"),
        (signed_in(json!({"azureTargetNamespaces": []})), "azureTargetNamespaces is empty"),
        (signed_in(json!({"azureTargetNamespaces": ["a,b"]})), "not the name of a namespace"),
        (signed_in(json!({"azureAuthorityHost": "https://login.test"})), "another cloud needs all of"),
        (json!({"plugins": {"luggage": true}}), "set firstPartyPlugins.repository"),
        (json!({"plugins": {"lugage": true}}), "plugins.lugage is none of"),
        (json!({"plugins": {"A/b": true}}), "cannot name a plugin"),
        (luggage(json!({"namespace": "a"})), "plugins.luggage.namespace is unknown"),
        (luggage(json!({"namespaces": "a"})), "make it of type array"),
        (luggage(json!({"limits": {"timeout": "30"}})), "plugins.luggage.limits.timeout is"),
        (rule(json!({"resourceName": ["a"]})), "extraGrants.kubernetes[0].resourceName is unknown"),
        (rule(json!({"verbs": ["escalate"]})), "not a verb that a plugin can use"),
        (rule(json!({"clusterScoped": true, "namespaces": ["a"]})), "make it two rules"),
    ];
    for helm in Helm::BOTH {
        for (values, cause) in &cases {
            let error = helm.template(&values.to_string()).await.refused();
            assert!(error.contains(cause), "{helm:?} said of {values}: {error}");
        }
    }
    // The host reads each shape that the chart lets through.
    for period in ["99999h999999m99999999s99999999ms", "1.5h", "0h1s", "90m"] {
        Helm::Four.render(&json!({"azureSyncPeriod": period})).await;
        quantity::duration(period).unwrap();
    }
}

pub async fn each_way_to_sign_in_reaches_the_identity() {
    let cases = [
        (json!({"useWorkloadIdentityAuth": true}), json!({"workloadIdentity": {}})),
        (
            json!({"azureClientSecret": "x"}),
            json!({"clientSecret": {"name": "pintle-azure", "key": "AZURE_CLIENT_SECRET"}}),
        ),
        (
            json!({"azureExistingSecret": {"name": "mine", "key": "1"}}),
            json!({"clientSecret": {"name": "mine", "key": "1"}}),
        ),
    ];
    for (values, auth) in cases {
        let objects = Helm::Three.render(&azure(values.clone())).await;
        let spec = &find(&objects, "AzureIdentity", "default")["spec"];
        assert_eq!((&spec["auth"], &spec["namespaces"]), (&auth, &json!(["default"])));
        serde_json::from_value::<AzureIdentitySpec>(spec.clone()).unwrap().check().unwrap();
        let has_secret = objects.iter().any(|object| object["kind"] == "Secret");
        assert_eq!(has_secret, values["azureClientSecret"].is_string());
    }
    let own = json!({"createAzureIdentity": false, "plugins": {"azure-sql": {"image": "a.test/b"}}});
    for values in [luggage(json!({})), own] {
        assert!(Helm::Three.render(&values).await.iter().all(|object| object["kind"] != "AzureIdentity"));
    }
}

pub async fn text_stays_text() {
    let odd = "a: 'b\" #{{ .Values }}\n---\nkind: Zoë\r\n";
    let values = azure(json!({
        "image": {"tag": "1.10"},
        "firstPartyPlugins": {"repository": "a.test/b/", "tag": "010", "pullSecret": "1e3"},
        "plugins": {"luggage": {"config": {odd: odd}}, "azure-sql": false, "arm": {"enabled": false}},
        "azureTenantID": "1234567",
        "azureClientSecret": odd,
        "azureTargetNamespaces": ["*", "007", "no"],
        "extraCACertificates": odd,
        "logLevel": odd,
        "priorityClassName": "true",
        "podLabels": {"build": "1.0"},
        "podAnnotations": {"note": odd},
    }));
    for helm in Helm::BOTH {
        let objects = helm.render(&values).await;
        let pod = &find(&objects, "Deployment", "pintle")["spec"]["template"];
        let host = &pod["spec"]["containers"][0];
        assert_eq!(host["image"], "registry.example.com/host:1.10");
        assert!(host["env"].as_array().unwrap().contains(&json!({"name": "RUST_LOG", "value": odd})));
        assert_eq!(pod["spec"]["priorityClassName"], "true");
        assert_eq!(
            [&pod["metadata"]["labels"]["build"], &pod["metadata"]["annotations"]["note"]],
            ["1.0", odd]
        );
        assert_eq!(find(&objects, "ConfigMap", "pintle-trust")["data"]["ca.crt"], odd);
        let secret = text(find(&objects, "Secret", "pintle-azure"), "/data/AZURE_CLIENT_SECRET");
        assert_eq!(BASE64_STANDARD.decode(secret).unwrap(), odd.as_bytes());
        let identity = &find(&objects, "AzureIdentity", "default")["spec"];
        assert_eq!(identity["tenantId"], "1234567");
        assert_eq!(identity["namespaces"], values["azureTargetNamespaces"]);
        let plugins: Vec<_> = objects.iter().filter(|object| object["kind"] == "Plugin").collect();
        let [plugin] = plugins[..] else { panic!("{plugins:?}") };
        assert_eq!(
            [&plugin["spec"]["image"], &plugin["spec"]["pullSecret"]],
            ["a.test/b/luggage:010", "1e3"]
        );
        assert_eq!(plugin["spec"]["config"], json!({odd: odd}));
    }
}
