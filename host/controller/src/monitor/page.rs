//! The page of metrics, in Prometheus' text format.

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeLabelSet, EncodeMetric, prometheus_text};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

use super::{plugins, process};
use crate::host::Host;

pub const NO_LABELS: [(&str, &str); 0] = [];

pub fn render(host: &Arc<Host>) -> String {
    let (mut registry, mut text) = (Registry::default(), String::new());
    registry.register_collector(Box::new(Scrape(host.clone())));
    prometheus_text::encode(&mut text, &registry).expect("a String takes any text");
    text
}

struct Scrape(Arc<Host>);

impl fmt::Debug for Scrape {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Scrape")
    }
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let page = &mut Page(encoder);
        process::write(page, &self.0)?;
        plugins::write(page, &self.0.monitor)
    }
}

/// Each method writes one metric with all of its series, or nothing if it has none.
pub struct Page<'a>(DescriptorEncoder<'a>);

impl Page<'_> {
    /// `name` gains `_total`.
    pub fn counter<L: EncodeLabelSet>(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (L, f64)>,
    ) -> fmt::Result {
        self.metric(name, help, series.into_iter().map(|(labels, value)| (labels, ConstCounter::new(value))))
    }

    pub fn gauge<L: EncodeLabelSet>(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (L, f64)>,
    ) -> fmt::Result {
        self.metric(name, help, series.into_iter().map(|(labels, value)| (labels, ConstGauge::new(value))))
    }

    pub fn metric<L: EncodeLabelSet, M: EncodeMetric>(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (L, M)>,
    ) -> fmt::Result {
        let mut series = series.into_iter().peekable();
        let Some((_, first)) = series.peek() else { return Ok(()) };
        let mut family = self.0.encode_descriptor(name, help, None, first.metric_type())?;
        for (labels, metric) in series {
            metric.encode(family.encode_family(&labels)?)?;
        }
        Ok(())
    }
}

pub fn flag(holds: bool) -> f64 {
    u8::from(holds).into()
}
