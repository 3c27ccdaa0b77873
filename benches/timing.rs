//! Times work inside this process.

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::Result;

/// Peers take turns this many times, so that a busy spell on the machine falls on both.
const ROUNDS: usize = 15;
const ROUND_TIME: Duration = Duration::from_millis(60);

/// Medians over the rounds.
pub struct Comparison {
    pub seconds: f64,
    /// Taken within each round, because a machine's speed can change between them.
    pub ratio: f64,
}

/// Each function gives the seconds of one round.
pub fn compare(
    mut ours: impl FnMut() -> Result<f64>,
    mut yardstick: impl FnMut() -> Result<f64>,
) -> Result<Comparison> {
    let (mut times, mut ratios) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let seconds = ours()?;
        times.push(seconds);
        ratios.push(seconds / yardstick()?);
    }
    Ok(Comparison {
        seconds: median(times),
        ratio: median(ratios),
    })
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median seconds of one call, including the drop of its result.
pub fn seconds<T>(mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    seconds_after(|| Ok(()), |()| work())
}

/// As [`seconds`], with a fresh input for each call, made and dropped off the clock.
pub fn seconds_after<I, T>(
    mut prepare: impl FnMut() -> Result<I>,
    mut work: impl FnMut(&I) -> Result<T>,
) -> Result<f64> {
    let (round, mut samples) = (Instant::now(), Vec::new());
    while samples.is_empty() || round.elapsed() < ROUND_TIME {
        let input = prepare()?;
        let start = Instant::now();
        drop(black_box(work(black_box(&input))?));
        samples.push(start.elapsed().as_secs_f64());
    }
    Ok(median(samples))
}

/// The yardstick. It does no I/O.
pub fn parse_and_print(json: &str) -> Result<f64> {
    seconds(|| {
        Ok(serde_json::to_string(&serde_json::from_str::<Value>(
            black_box(json),
        )?)?)
    })
}
