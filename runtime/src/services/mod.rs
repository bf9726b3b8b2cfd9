//! The features. Each is a [`Service`], and nothing below this module names one.

pub(crate) mod backends;
mod budget;
mod crew;
pub(crate) mod descriptions;
pub(crate) mod files;
pub(crate) mod guests;
mod heap;
pub(crate) mod meeting;
pub(crate) mod report;
pub(crate) mod saving;
pub(crate) mod series;
mod sources;
#[cfg_attr(
    not(all(
        feature = "stacks",
        not(feature = "off"),
        target_os = "linux",
        target_pointer_width = "64",
        any(target_arch = "x86_64", target_arch = "aarch64")
    )),
    path = "stacks_absent.rs"
)]
pub(crate) mod stacks;
pub(crate) mod trace;
mod workers;

use crate::shared::service::Service;

/// Each hook calls the services in this order.
pub(crate) const ALL: &[&dyn Service] = &[
    // This may rename the job, so it comes before all that name files.
    &guests::Guests,
    &heap::Heap,
    &sources::Sources,
    &crew::Crew,
    &files::Files,
    &budget::Budgeting,
    &trace::Tracing,
    // The first names take a while to find, so this comes after all that read the time.
    &stacks::Stacks,
    &series::TimeSeries,
    &workers::Workers,
    // At exit, the run is saved before anything can hang in printing it.
    &saving::Saving,
    &meeting::Meeting,
    &descriptions::Describing,
    &backends::Backends,
];
