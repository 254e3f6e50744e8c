//! The results as a Markdown table and as a chart.

use crate::operator::Side;
use crate::results::{Line, Summary, WRITES};
use crate::rows::Row;

/// Three significant digits, or all of a larger whole part.
fn number(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { 2.0 - value.abs().log10().floor() };
    format!("{value:.*}", decimals.max(0.0) as usize)
}

fn figure(line: &Line, side: Side) -> String {
    let Some(value) = (if side == Side::Pintle { line.pintle } else { line.peer }) else { return "-".into() };
    let peak = line.beside.get(&format!("{side}_peak")).map(|&peak| format!(" (peak {})", number(peak)));
    let most_writes =
        line.runs.get(&format!("{side}_{WRITES}")).and_then(|runs| runs.iter().copied().reduce(f64::max));
    let writes = most_writes.map(|writes| format!(", {writes} writes"));
    format!("{} {}{}", number(value), line.unit, peak.or(writes).unwrap_or_default())
}

fn target(row: Row) -> String {
    match row.target() {
        None => "-".into(),
        Some((above, below)) if above >= below => format!("≤ {}", f64::from(above) / f64::from(below)),
        Some((above, below)) if matches!(row, Row::RestartCpu | Row::ArmRestCalls) => {
            format!("≤ {above}/{below}, no writes")
        }
        Some((above, below)) => format!("≤ {above}/{below}"),
    }
}

/// Padded, so that it also reads well in a terminal.
pub fn table(summary: &Summary) -> String {
    let mut lines = vec![["Row", "Pintle", "Peer", "Ratio", "Target", "Met"].map(String::from)];
    lines.extend(summary.iter().map(|(&row, line)| {
        [
            format!("`{}`", row.name()),
            figure(line, Side::Pintle),
            figure(line, Side::Peer),
            line.ratio.map_or("-".into(), number),
            target(row),
            line.met.map_or("-", |met| if met { "yes" } else { "no" }).into(),
        ]
    }));
    let widths: [usize; 6] = std::array::from_fn(|column| {
        lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0)
    });
    lines.insert(1, widths.map(|width| "-".repeat(width)));
    let draw = |line: &[String; 6]| {
        let cells: Vec<_> = line.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    lines.iter().map(draw).collect()
}

/// A bar for each row that has a target, on a scale where the peer is 1.
pub fn chart(summary: &Summary) -> String {
    const LEFT: f64 = 180.0;
    const PER_UNIT: f64 = 180.0;
    /// A longer bar is cut off, and its label tells the rest.
    const MOST: f64 = 2.2;
    let x = |ratio: f64| LEFT + PER_UNIT * ratio.min(MOST);
    let bars: Vec<_> =
        summary.iter().filter_map(|(&row, line)| Some((row, line.ratio?, row.limit()?, line.met?))).collect();
    let (height, peer) = (56 + 22 * bars.len(), x(1.0));
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{height}" font-family="sans-serif" font-size="12">
<title>Pintle as a fraction of its peer</title>
<rect width="100%" height="100%" fill="#fff"/>
<text x="8" y="18">Pintle as a fraction of its peer. Shorter is better; the black mark is the target.</text>
<text x="{peer}" y="38" text-anchor="middle" fill="#666">peer</text>
<path d="M{peer} 42V{height}" stroke="#999" stroke-dasharray="3"/>
"##
    );
    for (index, (row, ratio, limit, met)) in bars.into_iter().enumerate() {
        let (top, color) = (48 + 22 * index, if met { "#2a7ab0" } else { "#d9730d" });
        let (text, width, mark) = (top + 11, x(ratio) - LEFT, x(limit));
        let (name, label, label_at) = (row.name(), number(ratio), x(ratio.max(limit)) + 6.0);
        svg += &format!(
            r##"<text x="{}" y="{text}" text-anchor="end">{name}</text>
<rect x="{LEFT}" y="{top}" width="{width:.1}" height="14" fill="{color}"/>
<path d="M{mark:.1} {}v18" stroke="#000" stroke-width="2"/>
<text x="{label_at:.1}" y="{text}">{label}</text>
"##,
            LEFT - 8.0,
            top - 2,
        );
    }
    svg + "</svg>\n"
}
