//! Making events on one core while another uses them.

use std::sync::mpsc::sync_channel;
use std::thread;

use anyhow::{Result, anyhow};

use super::Event;

/// Few enough to be in a cache still when they are used.
const BATCH: usize = 2048;

/// Runs `make` on another thread, and gives `each` what it yields. An error in either ends both.
pub(super) fn run(
    make: impl FnOnce(&mut dyn FnMut(Event) -> Result<()>) -> Result<()> + Send,
    mut each: impl FnMut(Event) -> Result<()>,
) -> Result<()> {
    thread::scope(|scope| {
        let (sender, batches) = sync_channel(8);
        let maker = thread::Builder::new().spawn_scoped(scope, move || {
            let mut batch = Vec::with_capacity(BATCH);
            let send = |batch| sender.send(batch).map_err(|_| anyhow!("the events are not wanted"));
            make(&mut |event| {
                batch.push(event);
                if batch.len() < BATCH {
                    return Ok(());
                }
                send(std::mem::replace(&mut batch, Vec::with_capacity(BATCH)))
            })?;
            send(batch)
        })?;
        let used = batches.into_iter().flatten().try_for_each(&mut each);
        used.and(maker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
