//! The alerts and the dashboard, against Prometheus' own tool and the host's real page.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;

use regex::Regex;
use serde_json::{Value, json};

use super::{in_repository, read, sum};

const CASES: &str = "tests/e2e/tests/operator/monitoring/alert-cases.yaml";

/// conda-forge's build of Prometheus leaves promtool out.
async fn promtool(args: &[&str], file: &Path) {
    let program = pintle_tools::install_debian("prometheus").await.unwrap().join("promtool");
    let mut command = tokio::process::Command::new(program);
    match args {
        ["check", "metrics"] => command.args(args).stdin(File::open(file).unwrap()),
        _ => command.args(args).arg(file).stdin(Stdio::null()),
    };
    let output = command.output().await.unwrap();
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&said));
}

pub fn alerts() -> Vec<Value> {
    let file: Value = serde_saphyr::from_str(&read("charts/pintle/files/alerts.yaml")).unwrap();
    let groups = file["groups"].as_array().unwrap().iter();
    groups.flat_map(|group| group["rules"].as_array().unwrap().clone()).collect()
}

fn dashboard_queries() -> Vec<String> {
    let dashboard: Value = serde_json::from_str(&read("charts/pintle/files/dashboard.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap().iter();
    let targets = panels.flat_map(|panel| panel["targets"].as_array()).flatten();
    targets.map(|target| target["expr"].as_str().unwrap().replace("$__rate_interval", "1m")).collect()
}

#[tokio::test]
async fn each_alert_has_a_case_in_which_it_fires() {
    let cases = read(CASES);
    for alert in alerts() {
        assert!(cases.contains(&format!("labels: 'ALERTS{{alertname={}", alert["alert"])), "{alert}");
    }
    promtool(&["test", "rules"], &in_repository(CASES)).await;
}

#[tokio::test]
async fn each_query_of_the_dashboard_parses() {
    let queries = dashboard_queries().into_iter().enumerate();
    let rules: Value =
        queries.map(|(index, expr)| json!({"record": format!("q{index}"), "expr": expr})).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, json!({"groups": [{"name": "dashboard", "rules": rules}]}).to_string()).unwrap();
    promtool(&["check", "rules"], file.path()).await;
}

/// `page` has every metric that the host can export.
pub async fn check_page(page: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, page).unwrap();
    promtool(&["check", "metrics"], file.path()).await;

    // Only metrics and functions have an underscore, and only a function is followed by a bracket.
    let selector = Regex::new(r"(\w+_\w+)(\(|\{[^}]*\})?").unwrap();
    let equality = Regex::new(r#"(\w+)="([^"]*)""#).unwrap();
    let alerts = alerts().into_iter().map(|alert| alert["expr"].as_str().unwrap().to_owned());
    for query in alerts.chain(dashboard_queries()) {
        let mut selectors = 0;
        for found in selector.captures_iter(&query).filter(|found| !found[0].ends_with('(')) {
            let labels =
                equality.captures_iter(&found[0]).map(|label| format!(" {}={}", &label[1], &label[2]));
            let wanted = format!("{}{}", &found[1], labels.collect::<String>());
            assert!(sum(page, &wanted).is_some(), "{wanted} is not exported, for {query}");
            selectors += 1;
        }
        assert!(selectors > 0, "{query}");
    }

    let manual = read("docs/monitoring.md");
    for name in page.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(manual.contains(&format!("`{name}`")), "docs/monitoring.md lacks {name}");
    }
}
