//! Times work inside this process.

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::Result;

/// Peers take turns this many times, so that a busy spell on the machine falls on all of them.
const ROUNDS: usize = 9;
const ROUND_TIME: Duration = Duration::from_millis(60);

/// The median seconds of each contender.
pub fn in_turns<const N: usize>(
    mut contenders: [&mut dyn FnMut() -> Result<f64>; N],
) -> Result<[f64; N]> {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..ROUNDS {
        for (contender, samples) in contenders.iter_mut().zip(&mut samples) {
            samples.push(contender()?);
        }
    }
    Ok(samples.map(median))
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
