//! Taking over the record of another object.
//!
//! The heir's record is made anew from its own spec. So the fields that only the other object set are nobody's
//! from then on, and no later write removes them.

use jiff::Timestamp;
use pintle_api::azure::{ArmId, Operation, Progress, Record, Verb};
use pintle_api::{Error, ErrorKind};

use crate::ensure::{Case, Desired};
use crate::notice::name_some;
use crate::operation::{Poll, State, pending};
use crate::{Job, origin};

pub(crate) fn differs(id: &ArmId, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Error {
    let message = format!(
        "{id} is offered to this object, and differs from its spec at {}; make the spec match, since a hand-over \
         changes nothing in Azure",
        name_some(paths)
    );
    Error::new(ErrorKind::Invalid, "HandOverDiffers", message)
}

impl Job<'_> {
    /// Makes an inherited record the job's own, once the resource is idle and as desired.
    pub(crate) async fn inherit(&mut self, desired: &Desired) -> Result<(), Error> {
        let Some(old) = self.ledger.record().filter(|_| self.ledger.is_inherited()).cloned() else {
            return Ok(());
        };
        let next = match old.twin.clone() {
            Some(twin) => self.check_inherited_twin(&twin, desired).await.map(|()| old)?,
            None => self.succeed(desired, old).await?,
        };
        self.ledger.save(Record { api_version: self.api_version.to_owned(), ..next }).await
    }

    async fn succeed(&self, desired: &Desired, old: Record) -> Result<Record, Error> {
        let was_written = self.was_written(&old).await?;
        let observed = self.get().await?;
        // What is not there is created, and what another made is disowned. Neither keeps the old fields.
        let Some(resource) = observed.filter(|it| !origin::is_stranger(&old, &it.body, self.key)) else {
            let operation = old.operation.map(|it| Operation { monitor: None, ..it });
            let seen = if old.confirmed { Default::default() } else { old.seen };
            return Ok(Record { operation, seen, ..old });
        };
        if let State::Running(state) = desired.options.state_of(&resource.body) {
            let message = format!("{} is offered to this object, and is still {state}", self.id);
            return Err(Error::new(ErrorKind::Pending, "Provisioning", message));
        }
        let revealed = self.reveal(desired, Some(&resource), &mut Vec::new()).await?;
        let shown = &revealed.as_ref().unwrap_or(&resource).body;
        let paths = desired.differences(self.id, shown);
        if !paths.is_empty() {
            return Err(differs(self.id, paths));
        }
        let birth = origin::birth_after_write(&old.birth, shown);
        let kept = Record { birth, secrets: old.secrets.clone(), ..Record::default() };
        let (sent, now) = (desired.hash(self.key), Timestamp::now());
        let case = Case { id: self.id, desired, record: Some(&kept), key: self.key, now, sent: &sent };
        let mut next = Record { shown: self.key.hash(&resource.body), ..case.at_rest(old.origin, shown) };
        // A write that failed, or a secret that Azure has not been sent, still needs its write.
        if !was_written || next.secrets.iter().any(|print| !old.secrets.contains(print)) {
            next.sent.clear();
        }
        Ok(next)
    }

    /// Whether the other object's last write is known to have succeeded. Fails as `pending` while its operation runs.
    async fn was_written(&self, old: &Record) -> Result<bool, Error> {
        let Some(operation) = &old.operation else { return Ok(!old.sent.is_empty()) };
        let succeeded = match &operation.monitor {
            None => operation.progress == Progress::Accepted,
            Some(monitor) => match self.client.poll(self.id, operation.verb, monitor).await? {
                Poll::Running(_, wait) => return Err(pending(operation, self.id, wait)),
                end => end.result().is_some(),
            },
        };
        Ok(!old.sent.is_empty() && (succeeded || operation.verb != Verb::Write))
    }
}
