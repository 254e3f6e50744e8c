//! Durations and sizes as people type them.

use std::time::Duration;

/// Reads `500ms`, `30s` or `1h30m`.
pub fn duration(text: &str) -> Result<Duration, String> {
    // Over a century would risk overflowing a clock.
    let is_usable =
        |duration: &jiff::SignedDuration| duration.is_positive() && duration.as_hours() < 1_000_000;
    let signed = text.parse().ok().filter(is_usable);
    signed
        .map(|duration| duration.unsigned_abs())
        .ok_or_else(|| format!("{text:?} is not a length of time; write it like 500ms, 30s or 1h30m"))
}

/// Reads `64Mi`, `1.5Gi`, `100M` or a number of bytes.
pub fn bytes(text: &str) -> Result<usize, String> {
    const UNITS: [(&str, u32); 7] = [
        ("", 1),
        ("k", 1_000),
        ("M", 1_000_000),
        ("G", 1_000_000_000),
        ("Ki", 1 << 10),
        ("Mi", 1 << 20),
        ("Gi", 1 << 30),
    ];
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    match (number.parse::<f64>(), UNITS.iter().find(|(name, _)| *name == unit)) {
        (Ok(number), Some(&(_, scale))) if number * f64::from(scale) >= 1.0 => {
            Ok((number * f64::from(scale)) as usize)
        }
        _ => Err(format!("{text:?} is not a size; write it like 64Mi or 1Gi")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings_are_read_and_others_refused() {
        assert_eq!(duration("1h30m"), Ok(Duration::from_secs(5400)));
        assert_eq!(duration("500ms"), Ok(Duration::from_millis(500)));
        assert_eq!(bytes("1.5Gi"), Ok(3 << 29));
        assert!(["30", "-1s", "0s", "", "9223372036854775807s"].iter().all(|text| duration(text).is_err()));
        assert!(["64MB", "-1", "Mi", "", "inf", "0.5"].iter().all(|text| bytes(text).is_err()));
    }
}
