//! Worker processes, such as those of Python's `multiprocessing`, whose threads become part of their parent's profile.
//!
//! A *worker* is a forked child that enters a state. Under `timed-state run`, so is any descendant that runs the
//! same program anew. It posts a letter to its parent when it begins, and its profile when it exits. So the
//! parent also knows how many are missing.

mod mailbox;

use std::path::PathBuf;

use timed_state_core::fork;
use timed_state_core::recorder::thread_list::ThreadList;
use timed_state_core::registry::Description;
use timed_state_os::memory;
use timed_state_os::task::process_cpu_ns;
use timed_state_profile::file;
use timed_state_profile::{Incident, Incidents, Profile, Stacks, StateInfo};

use self::mailbox::Mailbox;
use super::saving;
use crate::config::environment;
use crate::copies;
use crate::shared::service::{Contribution, Exit, Service};
use crate::shared::{self, Audition, Shared, Standing, WORTH_SAMPLING_NS};

/// The letter of a descendant that is no worker, and makes a report of its own.
const OWN_REPORT: &[u8] = b"own";
const BEGINNING: &[u8] = b"begin";
/// That of a forked child which has computed in no state. It has no stack samples.
const UNSEEN_WORK: &[u8] = b"unseen";

pub(super) struct Workers;

#[derive(Default)]
struct Family {
    mailbox: Option<Mailbox>,
    /// The mailbox of this process or of its parent.
    address: Option<PathBuf>,
    /// The workers that have begun and have yet to hand over.
    missing: u64,
    incidents: Incidents,
    stacks: Stacks,
}

impl Service for Workers {
    fn start(&self, shared: &mut Shared) {
        fork::on_first_call(|| {
            shared::with(announce);
            saving::begin_in_child();
        });
        match environment::started_by_run() {
            Some(first) if first == shared.run.process.pid => self.before_fork(shared),
            Some(first) => match mailbox::find(first, &shared.run.process) {
                // A launcher in Python may start each rank's script with the same interpreter.
                Some((address, true)) if !copies::has_mpi_wrappers() => {
                    shared.memos.get::<Family>().address = Some(address);
                    announce(shared);
                }
                Some((address, _)) => _ = mailbox::post(&address, OWN_REPORT),
                None => {}
            },
            None => {}
        }
    }

    fn before_fork(&self, shared: &mut Shared) {
        let family = shared.memos.get::<Family>();
        if family.address.is_none() && shared.settings.has_output() && !fork::is_forked() {
            family.mailbox = Mailbox::new(&shared.run.process);
            family.address = family.mailbox.as_ref().map(|mailbox| mailbox.path.clone());
        }
    }

    fn refresh(&self, shared: &mut Shared) {
        let next = |shared: &mut Shared| {
            shared.memos.get::<Family>().mailbox.as_mut().filter(|_| !fork::is_forked())?.take()
        };
        while let Some(letter) = next(shared) {
            match &letter[..] {
                OWN_REPORT => {
                    shared.run.audition.iter_mut().for_each(Audition::fail);
                    continue;
                }
                BEGINNING => shared.memos.get::<Family>().missing += 1,
                UNSEEN_WORK => {
                    shared.memos.get::<Family>().incidents.add(Incident::WorkerUnsampled, 1)
                }
                _ if !memory::has_room(letter.len() * 32) => {}
                profile => {
                    file::decode(profile).into_iter().for_each(|profile| adopt(shared, profile))
                }
            }
            shared.run.audition = None;
        }
    }

    fn snapshot(&self, _: &ThreadList) -> Option<Box<dyn Contribution>> {
        let add = |profile: &mut Profile| {
            shared::locked(|shared| {
                let family = shared.memos.get::<Family>();
                profile.incidents.merge(&family.incidents);
                profile.incidents.add(Incident::WorkerMissing, family.missing);
                profile.stacks.merge(&family.stacks, Clone::clone);
            });
        };
        (!fork::is_forked()).then(|| Box::new(add) as _)
    }

    fn exit(&self, exit: &mut Exit) {
        self.exit_child(exit);
    }

    fn exit_child(&self, exit: &mut Exit) {
        let found = shared::with(|shared| {
            let address = shared.memos.get::<Family>().address.clone()?;
            Some((address, shared.run.standing, std::mem::take(&mut shared.threads.inherited)))
        });
        let (address, (forking, inherited)) = match found.flatten() {
            Some((address, Standing::Worker, inherited)) => (address, inherited),
            Some((address, Standing::Idle, _)) if process_cpu_ns() > Some(WORTH_SAMPLING_NS) => {
                return drop(mailbox::post(&address, UNSEEN_WORK));
            }
            _ => return,
        };
        let mut profile = exit.snapshot().profile();
        for thread in profile.threads.iter_mut().filter(|thread| thread.number == forking) {
            inherited.iter().for_each(|path| thread.disown_call(path));
        }
        // One that has outlived its parent, as a daemon does, is a run of its own.
        if mailbox::post(&address, &file::encode(&profile)).is_err() {
            shared::with(|shared| shared.run.standing = Standing::Own);
        }
    }
}

fn announce(shared: &mut Shared) {
    if let Some(address) = &shared.memos.get::<Family>().address {
        _ = mailbox::post(address, BEGINNING);
        shared.run.standing = Standing::Worker;
    }
}

/// Lists a worker's threads among the ended ones of this process.
fn adopt(shared: &mut Shared, worker: Profile) {
    let mut define = |info: &StateInfo| {
        let site = shared.registry.intern_described(Description {
            info: info.clone(),
            sample: 1,
            enabled: true,
        });
        shared.registry.id(site)
    };
    let ids: Vec<_> = worker.states.iter().map(&mut define).collect();
    let (metric, ticks_per_ns) =
        (shared.metrics.absorb(&worker.metrics), 1.0 / shared.time.clock.ns_per_tick());
    let began_ns = worker.taken_unix_ns.saturating_sub(worker.wall_ns);
    for thread in worker.threads {
        let mut thread = thread.renamed(|state| ids[state.index()], &metric);
        thread.name = format!("{} in process {}", thread.name, worker.process.pid);
        thread.started_ns += began_ns.saturating_sub(shared.run.process.started_unix_ns);
        thread.scale(ticks_per_ns);
        thread.started_ns += shared.time.began.0;
        shared.threads.add_foreign(thread);
    }
    let family = shared.memos.get::<Family>();
    family.missing = family.missing.saturating_sub(1);
    family.incidents.merge(&worker.incidents);
    family.stacks.merge(&worker.stacks, |owner| owner.renamed(|state| ids[state.index()]));
    family.stacks.limit_to(Stacks::MAX_OF_PROCESS);
}
