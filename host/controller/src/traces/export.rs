//! Sends spans to the collector in batches. No run ever waits for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::sync::mpsc::{self, Receiver};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::otlp::{self, Record};
use super::{Settings, Tracer};

const MAX_QUEUED: usize = 4096;
const BATCH: usize = 256;
const GATHER_FOR: Duration = Duration::from_secs(1);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const FLUSH_WITHIN: Duration = Duration::from_secs(3);

pub struct Exporter {
    pub tracer: Tracer,
    stop: CancellationToken,
    task: AbortOnDropHandle<()>,
}

impl Exporter {
    pub fn start(settings: Settings) -> Result<Self> {
        // The headers may hold a credential, which a redirect would take elsewhere.
        let client =
            reqwest::Client::builder().timeout(REQUEST_TIMEOUT).redirect(reqwest::redirect::Policy::none());
        let client = client.build().context("cannot set up TLS for traces")?;
        let (queue, spans) = mpsc::channel(MAX_QUEUED);
        let tracer = Tracer { queue, ratio: settings.ratio, dropped: Arc::default() };
        let collector = Collector { client, settings, dropped: tracer.dropped.clone() };
        let stop = CancellationToken::new();
        let task = AbortOnDropHandle::new(tokio::spawn(collector.feed(spans, stop.clone())));
        Ok(Self { tracer, stop, task })
    }

    pub async fn flush(self) {
        self.stop.cancel();
        if timeout(FLUSH_WITHIN, self.task).await.is_err() {
            tracing::warn!("the collector did not take the last spans in time");
        }
    }
}

struct Collector {
    client: reqwest::Client,
    settings: Settings,
    dropped: Arc<AtomicU64>,
}

impl Collector {
    async fn feed(self, mut spans: Receiver<Record>, stop: CancellationToken) {
        let mut is_failing = false;
        loop {
            let mut batch = Vec::new();
            if stop.run_until_cancelled(gather(&mut spans, &mut batch)).await.is_none() {
                spans.close();
                gather(&mut spans, &mut batch).await;
            }
            if batch.is_empty() {
                return;
            }
            let sent = self.send(&batch).await;
            if let Err(error) = &sent {
                self.dropped.fetch_add(batch.len() as u64, Ordering::Relaxed);
                if !is_failing {
                    tracing::warn!(
                        error = format!("{error:#}"),
                        "cannot send spans; dropping them meanwhile"
                    );
                }
            }
            is_failing = sent.is_err();
        }
    }

    async fn send(&self, batch: &[Record]) -> Result<()> {
        let Settings { url, headers, resource, .. } = &self.settings;
        let request = self.client.post(url.clone()).headers(headers.clone());
        let request = request.json(&otlp::request(resource, batch));
        let status = request.send().await.map_err(|error| anyhow!(error.without_url()))?.status();
        ensure!(status.is_success(), "the collector answered {status}");
        Ok(())
    }
}

/// Waits for a first span, and then briefly for more.
async fn gather(spans: &mut Receiver<Record>, batch: &mut Vec<Record>) {
    if batch.is_empty() {
        spans.recv_many(batch, BATCH).await;
    }
    let fill = async {
        while batch.len() < BATCH
            && let Some(span) = spans.recv().await
        {
            batch.push(span);
        }
    };
    timeout(GATHER_FOR, fill).await.ok();
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_collector_that_never_answers_costs_a_bounded_queue_and_does_not_hold_up_the_exit() {
        let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", silent.local_addr().unwrap());
        let settings = Settings::read(|name| (name == "OTEL_EXPORTER_OTLP_ENDPOINT").then(|| url.clone()));
        let exporter = Exporter::start(settings.unwrap().unwrap()).unwrap();
        (0..MAX_QUEUED + 5).for_each(|_| drop(exporter.tracer.sample("run")));
        assert_eq!(exporter.tracer.dropped(), 5);
        let before = tokio::time::Instant::now();
        exporter.flush().await;
        assert!(before.elapsed() < REQUEST_TIMEOUT);
    }
}
