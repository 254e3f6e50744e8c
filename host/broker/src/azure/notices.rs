//! Events and audit lines about what the host does in Azure. They are the host's, so they need no grant.

use pintle_arm::Notice;

use crate::events::Event;
use crate::run::Run;

/// `notice` must be masked already.
pub(super) async fn tell(run: &Run, notice: Notice) {
    let Notice { warning, reason, message } = notice;
    run.audit("noted", &format_args!("{reason}: {message}"));
    let (principal, target) = (&run.principal, &run.subject.target);
    let host = principal.broker.host.fenced(&principal.fence);
    Event::new(warning, reason, &message).send(&host, target, &run.uid, &principal.name).await;
}

/// Adds why the run lets go of something.
pub(super) fn with_cause(run: &Run, notice: Notice) -> Notice {
    let cause = match run.subject.object.meta().is_deleting() {
        true => "its object is being deleted",
        false => "the plugin no longer wants it for this object",
    };
    Notice { message: format!("{} ({cause})", notice.message), ..notice }
}
