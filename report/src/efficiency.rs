//! The efficiencies of the POP project, and where the rest of an MPI job's time goes.
//!
//! U is a rank's time outside MPI, T the run time, and I the run time on a network that costs nothing:
//!
//! ```text
//! 0 ------------- mean U ------------- max U ------------- I ------------- T
//!                       load balance        serialisation       transfer
//! ```

use timed_state_profile::{RankSpread, StateId};

use crate::View;

/// Each factor is 1 at best, and their product is the share of the time that is spent outside MPI.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Efficiency {
    /// The share of all ranks' time that lies in MPI calls.
    pub mpi_share: f64,
    /// The mean time outside MPI, divided by the longest.
    pub load_balance: f64,
    /// The longest time outside MPI, divided by the run time on an ideal network.
    pub serialisation: f64,
    /// That run time, divided by the real one.
    pub transfer: f64,
}

impl Efficiency {
    /// `waiting` is the share of the time in MPI that an ideal network would not save.
    fn new(whole: &RankSpread, useful: &RankSpread, ranks: u64, waiting: f64) -> Option<Self> {
        let mpi_ns = whole.sum_ns.saturating_sub(useful.sum_ns) as f64;
        let (run_ns, busiest_ns) = (whole.max_ns as f64, useful.max_ns as f64);
        let ideal_ns = (run_ns - mpi_ns * (1.0 - waiting) / ranks as f64).max(busiest_ns);
        (whole.sum_ns > 0).then(|| Self {
            mpi_share: (1.0 - useful.sum_ns as f64 / whole.sum_ns as f64).max(0.0),
            load_balance: 1.0 / useful.imbalance(ranks),
            serialisation: if ideal_ns > 0.0 { busiest_ns / ideal_ns } else { 1.0 },
            transfer: ideal_ns / run_ns,
        })
    }

    /// The longest time outside MPI, divided by the run time.
    #[must_use]
    pub fn communication(&self) -> f64 {
        self.serialisation * self.transfer
    }
}

impl crate::Account {
    /// POP's factors over all cores. Threads that wait for each other lower the load balance, and serial code the
    /// serialisation.
    #[must_use]
    pub fn efficiency(&self) -> Efficiency {
        let whole = 1.0 - self.overhead.share;
        let on_ideal_network = whole - self.mpi_transfer.share;
        let in_step =
            on_ideal_network - (self.mpi_waiting.share - self.imbalance) - self.serial.share;
        let useful = in_step - self.imbalance - self.thread_waiting.share;
        let part = |part: f64, of: f64| if of > 0.0 { (part / of).clamp(0.0, 1.0) } else { 1.0 };
        Efficiency {
            load_balance: part(useful, in_step),
            serialisation: part(in_step, on_ideal_network),
            transfer: part(on_ideal_network, whole),
            mpi_share: self.mpi_transfer.share + self.mpi_waiting.share,
        }
    }
}

impl View<'_> {
    /// How well the job used its ranks between `MPI_Init` and `MPI_Finalize`, if MPI calls were timed.
    #[must_use]
    pub fn efficiency(&self) -> Option<Efficiency> {
        let view = self.whole();
        let (summary, time, account) = (view.summary, view.mpi_times().job, view.account());
        let waiting = account.mpi_waiting.share;
        let of_messages = 1.0 - time.share(time.file_ns);
        Efficiency::new(
            &summary.parallel,
            &summary.useful,
            summary.useful.ranks.into(),
            of_messages * waiting / (waiting + account.mpi_transfer.share).max(f64::MIN_POSITIVE),
        )
    }

    /// The same within one of the program's states, in an MPI job of several ranks.
    #[must_use]
    pub(crate) fn efficiency_of(&self, state: StateId) -> Option<Efficiency> {
        if self.summary.useful.ranks < 2 || self.kind(state).is_some() || self.options.of_groups {
            return None;
        }
        let time = self.mpi_times().by_state[state.index()];
        Efficiency::new(
            &self.states[state.index()].ranks,
            &self.summary.balance.states[state.index()].outside_mpi,
            self.summary.ranks.len(),
            time.share(time.least_wait_ns),
        )
    }
}
