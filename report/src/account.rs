//! Where the cores' time went, as shares with their bounds.
//!
//! [The ranks' account](timed_state_profile::Account) has the time in MPI as one sum. Only the whole job shows how
//! much of that is waiting.

use timed_state_profile::Summary;

use crate::json::Object;
use crate::mpi_times::MpiTime;

/// What takes this share of the run is large enough for a finding, and so is a doubt.
pub(crate) const LARGE: f64 = 0.1;

/// A part of the run, from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    /// The estimate.
    pub share: f64,
    /// The least that it can be.
    pub low: f64,
    /// The most.
    pub high: f64,
}

impl Share {
    fn within(share: f64, less: f64, more: f64) -> Self {
        Self { share, low: (share - less).max(0.0), high: (share + more).min(1.0) }
    }

    /// Whether its bounds are too far apart for the estimate to stand alone.
    #[must_use]
    pub fn is_doubtful(&self) -> bool {
        self.high - self.low >= LARGE
    }
}

/// The shares add up to 1, unless the run took no time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs, reason = "`docs/reference/findings.md` defines each")]
pub struct Account {
    pub compute: Share,
    pub file_io: Share,
    pub mpi_transfer: Share,
    pub mpi_waiting: Share,
    pub serial: Share,
    pub thread_waiting: Share,
    pub blocked: Share,
    pub descheduled: Share,
    pub overhead: Share,
    pub paused: Share,
    /// The part of `mpi_waiting` that is due to ranks with more work than the mean.
    pub(crate) imbalance: f64,
    /// The time of all cores.
    cores_ns: f64,
    /// The cores of the mean rank.
    width: f64,
}

impl Account {
    /// `time` is the whole job's.
    pub(crate) fn of(summary: &Summary, time: MpiTime) -> Self {
        let (rows, ranks) = (&summary.account.rows, u64::from(summary.useful.ranks));
        let width = summary.account.lanes as f64 / f64::from(summary.account.run.ranks.max(1));
        // A rank that ends early waits in `MPI_Finalize`.
        let ended_ns = summary.parallel.excess_ns(ranks) as f64 * width;
        let mpi_ns = rows.mpi_ns as f64;
        let own = [
            rows.compute_ns,
            rows.file_io_ns,
            rows.serial_ns,
            rows.thread_waiting_ns,
            rows.blocked_ns,
            rows.descheduled_ns,
            rows.overhead_ns,
            rows.paused_ns,
        ];
        let cores_ns = own.iter().map(|&ns| ns as f64).sum::<f64>() + mpi_ns + ended_ns;
        let of_run = |ns: f64| ns / cores_ns.max(1.0);
        let [compute, file_io, serial, thread_waiting, blocked, descheduled, overhead, paused] =
            own.map(|ns| of_run(ns as f64));
        let [maybe_spinning, maybe_blocked] =
            [rows.maybe_spinning_ns, rows.maybe_blocked_ns].map(|ns| of_run(ns as f64));

        let mpi = of_run(mpi_ns + ended_ns);
        let imbalance = of_run(summary.useful.excess_ns(ranks) as f64 * width).min(mpi);
        let waited =
            |ns: f64| of_run(ended_ns + mpi_ns * time.share_of_messages(ns)).clamp(imbalance, mpi);
        let waiting = waited(time.least_wait_ns);
        let maybe_waiting = (waited(time.most_wait_ns) - waiting).max(0.0);
        let exact = |share| Share::within(share, 0.0, 0.0);
        Self {
            compute: Share::within(compute, maybe_spinning, 0.0),
            file_io: exact(file_io),
            mpi_transfer: Share::within(mpi - waiting, maybe_waiting, 0.0),
            mpi_waiting: Share::within(waiting, 0.0, maybe_waiting),
            serial: exact(serial),
            thread_waiting: Share::within(thread_waiting, maybe_blocked, maybe_spinning),
            blocked: Share::within(blocked, 0.0, maybe_blocked),
            descheduled: exact(descheduled),
            overhead: exact(overhead),
            paused: exact(paused),
            imbalance,
            cores_ns,
            width,
        }
    }

    /// Each row with its key in JSON, and with its name for people.
    #[must_use]
    pub fn rows(&self) -> [(&'static str, &'static str, Share); 10] {
        [
            ("compute", "compute", self.compute),
            ("file_io", "file I/O", self.file_io),
            ("mpi_transfer", "MPI transfer", self.mpi_transfer),
            ("mpi_waiting", "waiting in MPI", self.mpi_waiting),
            ("serial", "idle in serial code", self.serial),
            ("thread_waiting", "waiting for threads", self.thread_waiting),
            ("blocked", "blocked", self.blocked),
            ("descheduled", "descheduled", self.descheduled),
            ("overhead", "overhead", self.overhead),
            ("paused", "paused", self.paused),
        ]
    }

    /// The share of the run that `ns` of one core's time is.
    #[must_use]
    pub fn share_of(&self, ns: u64) -> f64 {
        (ns as f64 / self.cores_ns.max(1.0)).min(1.0)
    }

    /// The part of all possible waiting in MPI that the ranks' imbalance accounts for.
    pub(crate) fn proven_waiting(&self) -> f64 {
        self.imbalance / self.mpi_waiting.high.max(f64::MIN_POSITIVE)
    }

    /// The share of the run that is `ns` of one rank's wall time.
    pub(crate) fn share_of_rank(&self, ns: u64) -> f64 {
        (self.share_of(ns) * self.width).min(1.0)
    }

    pub(crate) fn write_json(&self, report: &mut Object<'_>) {
        report.object("account", |account| {
            for (key, _, Share { share, low, high }) in self.rows() {
                account.object(key, |row| {
                    _ = row.field("share", share).field("low", low).field("high", high)
                });
            }
        });
    }
}
