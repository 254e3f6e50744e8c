//! Slows down the correction of drift that keeps coming back.

use jiff::{SignedDuration, Timestamp};
use pintle_api::Error;
use pintle_api::azure::{ArmId, Repairs};

use crate::notice::name_some;

/// How often in a row the same fields are corrected without a pause.
const FREE_REPAIRS: u32 = 5;
/// It doubles up to three times.
const FIRST_PAUSE: SignedDuration = SignedDuration::from_mins(15);
/// A correction that has held for this long is forgotten.
const HELD: SignedDuration = SignedDuration::from_mins(1);
const MAX_PATHS: usize = 50;

/// The tally after one more correction of `paths`, unless it has to wait.
pub(crate) fn allow(
    id: &ArmId,
    old: Option<&Repairs>,
    paths: &[String],
    now: Timestamp,
) -> Result<Repairs, Error> {
    let paths = &paths[..paths.len().min(MAX_PATHS)];
    match old {
        Some(old) if paths.iter().all(|path| old.paths.contains(path)) => {
            match old.count >= FREE_REPAIRS && now < next_try(old) {
                true => Err(stall(id, old, paths)),
                false => Ok(Repairs { count: old.count.saturating_add(1), last: now, ..old.clone() }),
            }
        }
        _ => {
            let earlier = old.iter().flat_map(|old| &old.paths).filter(|path| !paths.contains(path));
            Ok(Repairs {
                paths: paths.iter().chain(earlier).take(MAX_PATHS).cloned().collect(),
                count: 1,
                last: now,
            })
        }
    }
}

/// The same for a creation that Azure accepted, and whose resource does not show.
pub(crate) fn allow_repeat(id: &ArmId, old: Option<&Repairs>, now: Timestamp) -> Result<Repairs, Error> {
    allow(id, old, &["/".to_owned()], now).map_err(|stall| {
        let message = format!(
            "Azure accepts each write of {id} and then does not show it; see its activity log. Until the spec \
             changes, the next write is not before {:.0}",
            old.map_or(now, next_try)
        );
        Error { message, ..stall }
    })
}

/// The tally after a correction that Azure accepted and did not carry out.
pub(crate) fn engage(repairs: &Repairs) -> Repairs {
    Repairs { count: repairs.count.max(FREE_REPAIRS), ..repairs.clone() }
}

pub(crate) fn has_held(repairs: &Repairs, now: Timestamp) -> bool {
    now.duration_since(repairs.last) >= HELD
}

fn next_try(repairs: &Repairs) -> Timestamp {
    let pause = FIRST_PAUSE * (1 << repairs.count.saturating_sub(FREE_REPAIRS).min(3));
    repairs.last.checked_add(pause).unwrap_or(Timestamp::MAX)
}

pub(crate) fn stall(id: &ArmId, repairs: &Repairs, paths: &[String]) -> Error {
    let message = format!(
        "{id} does not stay as the spec says at {}: Azure, a policy or another tool changes it back. Make them \
         agree, or ignore those fields. Until the spec changes, the next write is not before {:.0}",
        name_some(paths),
        next_try(repairs)
    );
    Error::invalid("NotConverging", message)
}
