//! What `timed-state` measured, as plain data: the model, merging, and files. Text for people is the
//! job of `timed-state-report`.
//!
//! This crate serves `timed-state` and its command, which pin it to one version. Only the items
//! that `timed-state` re-exports are a stable interface.

#![forbid(unsafe_code)]

mod account;
mod amounts;
mod balance;
pub mod benchmark;
mod call_sites;
mod checkpoints;
mod color;
mod crew;
pub mod file;
mod filter;
mod hash;
mod histogram;
mod incident;
mod launch;
mod location;
mod metric;
mod moving;
mod mpi_kind;
mod mpi_time;
mod occupancy;
#[cfg(feature = "readers")]
mod part;
mod process;
mod profile;
mod rank_set;
pub mod recursion;
mod role;
mod schedule;
mod scheduling;
mod series;
mod settings;
mod size_class;
pub mod sorted_map;
mod sorting;
mod spread;
mod stacks;
mod state;
mod stats;
mod summary;
pub mod trace;
mod traffic;
mod tree;
mod work;

pub use account::{Account, MainCode, RankGroup, Rows, Spent};
pub use amounts::Amounts;
pub use balance::{Balance, RankLoad, StateBalance};
pub use call_sites::{BySite, SiteCalls};
pub use checkpoints::Cadence;
pub use color::Color;
pub use crew::{Crew, OtherThread, Phase};
pub use filter::{Filter, FilterError, Rule};
pub use hash::stable_hash;
pub use histogram::{Histogram, scale};
pub use incident::{Incident, Incidents};
pub use launch::{
    CARGO_TEST_VARIABLE, DEFAULT_FOLDER, Launch, RUN_FOLDER_VARIABLE, RUN_PROCESS_VARIABLE,
};
pub use location::{Gap, Location, LocationId, Locations};
pub use metric::{Merging, Metric, MetricId, MetricTable, Ratio, Topic};
pub use mpi_kind::{MpiKind, can_wait};
pub use occupancy::Occupancy;
pub use process::{Build, ClockInfo, ClockSource, Ending, Process};
pub use profile::{EndedCall, OpenState, Profile, Thread, ThreadStatus};
pub use rank_set::{CoreSet, RankSet};
pub use role::Role;
pub use schedule::{Partners, merge_partners};
pub use scheduling::{Placement, Scheduling};
pub use series::{Axis, Figure, Grid, Series, Track, Tracks, Workload};
pub use settings::RankSettings;
pub use size_class::{BySize, SizeClass, SizedCalls};
pub use sorted_map::SortedMap;
pub use sorting::Arrange;
pub use spread::{Place, RankSpread, ThreadSpread};
pub use stacks::{Frames, FunctionSpreads, Owner, Stacks, Weight};
pub use state::{
    IO_GROUP, LOCKS_GROUP, MPI_GROUP, OPENMP_GROUP, OWN_GROUP, StateId, StateInfo, StateTable,
};
pub use stats::{CallsOnly, Estimate, Stats};
pub use summary::{Merged, Origin, Summary};
pub use traffic::{FileIo, Messages, SharedFile};
pub use tree::{Node, PathId, Tree};
pub use work::Work;
