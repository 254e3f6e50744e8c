//! POST actions. One that changes something is sent at most once for each run id.

use jiff::Timestamp;
use pintle_api::azure::{Record, Verb};
use pintle_api::{Error, json};
use reqwest::Method;
use serde_json::Value;

use crate::Job;
use crate::operation::{Poll, begin};

impl Job<'_> {
    /// Sends an action that changes nothing, and so needs no record.
    pub async fn query(&self, action: &str, body: Option<Value>) -> Result<Value, Error> {
        let mut request = self.client.request(Method::POST, self.id, Some(action), self.api_version)?;
        request.body = body;
        let answer = self.client.write(&request, &|| self.ledger.may_write()).await?;
        if answer.status == 202 {
            let message = format!("{action} on {} is a long operation; give it the option runId", self.id);
            return Err(Error::invalid("LongAction", message));
        }
        Ok(answer.body)
    }

    /// Returns the action's result to the call that sees it end, and null to every later one.
    pub async fn act(
        &mut self,
        action: &str,
        body: Option<Value>,
        secrets: &[&str],
        run_id: &str,
    ) -> Result<Value, Error> {
        // Not keyed, since a lost key must not repeat an action.
        let run = json::fingerprint(&run_id.into());
        let old = self.ledger.record().cloned().unwrap_or_default();
        let done = Record { operation: None, ..old.clone() };
        match self.poll().await? {
            Some(Poll::Succeeded(result)) if old.sent == run => {
                return self.save(Some(done)).await.map(|()| result);
            }
            Some(Poll::Failed(error)) if old.sent == run => {
                self.save(Some(Record { sent: String::new(), ..done })).await?;
                return Err(error);
            }
            _ if old.sent != run => {}
            _ if old.operation.is_none() => return Ok(Value::Null),
            _ => {
                let message = format!(
                    "it is unknown whether {action} on {} took effect, so it is not sent again; look in Azure's \
                     activity log, and change the runId to repeat it",
                    self.id
                );
                return Err(Error::invalid("ActionOutcomeUnknown", message));
            }
        }
        let mut request = self.client.request(Method::POST, self.id, Some(action), self.api_version)?;
        request.body = body;
        let record = Record {
            sent: run,
            key_id: self.key.id().to_owned(),
            secrets: self.key.remember(secrets.iter().copied(), &old.secrets),
            operation: Some(begin(Verb::Action, Timestamp::now())),
            ..old
        };
        let answer = self.start(record.clone(), &request).await?;
        if answer.status == 202 || answer.header("azure-asyncoperation").is_some() {
            self.accept(&answer).await?.map_or(Ok(()), Err)?;
        }
        self.save(Some(Record { operation: None, ..record })).await?;
        Ok(answer.body)
    }
}
