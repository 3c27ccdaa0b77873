//! `adcp-rs convert --batch`: one job a line in, one outcome a line out, in order.

use std::io::{self, Read, Write};
use std::num::NonZero;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

use crate::arguments::Convert;
use crate::convert::Policy;
use crate::failure::Failure;
use crate::input::{self, overlap};
use crate::lines::{Block, Blocks};
use crate::outcomes::Outcomes;
use crate::progress::Progress;

pub fn run(arguments: &Convert) -> Result<(), Failure> {
    overlap::check(&[&arguments.file])?;
    let (mut blocks, policy) = (input::read_lines(&arguments.file)?, Policy::from(arguments));
    let unreadable = |error| Failure::in_file(&arguments.file, error);
    let (mut out, mut progress) = (io::stdout().lock(), Progress::new("job", "refused"));
    let mut write = |outcomes: &Outcomes| {
        progress.make_way();
        let written = out
            .write_all(outcomes.json.as_bytes())
            .and_then(|()| out.flush());
        progress.add(outcomes.jobs, outcomes.refused);
        written.map_err(Failure::of_output)
    };

    let threads = match arguments.jobs {
        0 => thread::available_parallelism().map_or(1, NonZero::get),
        threads => usize::from(threads),
    };
    if threads == 1 {
        let mut outcomes = Outcomes::default();
        while let Some(block) = blocks.next().map_err(unreadable)? {
            outcomes.answer(policy, &block);
            write(&outcomes)?;
        }
        return Ok(());
    }
    let workers = start_threads(blocks, policy, threads)
        .map_err(|error| Failure::Input(format!("cannot start {threads} threads: {error}")))?;
    for worker in workers.iter().cycle() {
        match worker.recv() {
            Ok(Some(outcomes)) => write(&outcomes.map_err(unreadable)?)?,
            Ok(None) => break,
            Err(_) => {
                return Err(Failure::Input(
                    "a thread stopped before the batch ended".to_owned(),
                ));
            }
        }
    }
    Ok(())
}

/// `None` is the end of the input.
type Turn<T> = Option<io::Result<T>>;

/// The workers are given blocks in turn, so asking them in turn keeps the order. Each queue holds
/// one block, which bounds the memory.
///
/// No thread is joined, because a closed pipe must end the run while the reader waits for input.
fn start_threads(
    blocks: Blocks<impl Read + Send + 'static>,
    policy: Policy,
    count: usize,
) -> io::Result<Vec<Receiver<Turn<Outcomes>>>> {
    let workers = (0..count).map(|_| {
        let ((give, given), (finish, finished)) = (sync_channel(1), sync_channel(1));
        thread::Builder::new().spawn(move || work(policy, &given, &finish))?;
        Ok((give, finished))
    });
    let (queues, results): (Vec<_>, _) = workers.collect::<io::Result<_>>()?;
    thread::Builder::new().spawn(move || deal(blocks, &queues))?;
    Ok(results)
}

fn deal(mut blocks: Blocks<impl Read>, queues: &[SyncSender<Turn<Block<Vec<u8>>>>]) {
    for queue in queues.iter().cycle() {
        let turn = blocks.next().transpose().map(|block| Ok(block?.to_owned()));
        let is_last = !matches!(turn, Some(Ok(_)));
        if queue.send(turn).is_err() || is_last {
            return;
        }
    }
}

fn work(
    policy: Policy,
    given: &Receiver<Turn<Block<Vec<u8>>>>,
    finish: &SyncSender<Turn<Outcomes>>,
) {
    let answer = |block| {
        let mut outcomes = Outcomes::default();
        outcomes.answer(policy, &block);
        outcomes
    };
    // An error means that the run is over.
    let _ = given
        .iter()
        .try_for_each(|turn| finish.send(turn.map(|block| block.map(answer))));
}
