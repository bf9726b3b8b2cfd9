//! A rank's neighbours in a communicator that has a topology.

use std::ffi::c_int;

use mpi_sys::MPI_Comm;

use crate::ffi::{PROC_NULL, query};
use crate::pmpi;

/// A rank that sends to this one.
pub(crate) struct Source {
    /// Its place in a neighbourhood collective's arrays.
    pub(crate) place: usize,
    /// In the communicator.
    pub(crate) rank: c_int,
}

/// The neighbours that exist. At the edge of a grid, some places have none.
pub(crate) struct Neighbours {
    pub(crate) sources: Vec<Source>,
    /// The places of the ranks that this one sends to.
    pub(crate) destinations: Vec<usize>,
}

impl Neighbours {
    /// `rank` is this process's own in `comm`.
    pub(crate) unsafe fn of(comm: MPI_Comm, rank: c_int) -> Self {
        // SAFETY: the crate's contract; each query suits the topology that MPI has named.
        let [sources, destinations] = unsafe {
            match query::<c_int>(|kind| pmpi::PMPI_Topo_test(comm, kind)) {
                kind if kind == pmpi::TS_CART as c_int => both_ways(of_grid(comm)),
                kind if kind == pmpi::TS_GRAPH as c_int => both_ways(of_graph(comm, rank)),
                _ => of_distributed_graph(comm),
            }
        };
        let existing = |ranks: Vec<c_int>| {
            ranks.into_iter().enumerate().filter(|&(_, rank)| rank != PROC_NULL)
        };
        Self {
            sources: existing(sources).map(|(place, rank)| Source { place, rank }).collect(),
            destinations: existing(destinations).map(|(place, _)| place).collect(),
        }
    }
}

fn both_ways(ranks: Vec<c_int>) -> [Vec<c_int>; 2] {
    [ranks.clone(), ranks]
}

fn room(count: c_int) -> Vec<c_int> {
    vec![PROC_NULL; count.max(0) as usize]
}

unsafe fn of_grid(comm: MPI_Comm) -> Vec<c_int> {
    // SAFETY: the crate's contract.
    unsafe {
        let sides = |dimension| {
            let (mut before, mut after) = (PROC_NULL, PROC_NULL);
            pmpi::PMPI_Cart_shift(comm, dimension, 1, &mut before, &mut after);
            [before, after]
        };
        (0..query(|count| pmpi::PMPI_Cartdim_get(comm, count))).flat_map(sides).collect()
    }
}

unsafe fn of_graph(comm: MPI_Comm, rank: c_int) -> Vec<c_int> {
    // SAFETY: the crate's contract, and the array has the length given.
    unsafe {
        let count = query(|count| pmpi::PMPI_Graph_neighbors_count(comm, rank, count));
        let mut ranks = room(count);
        pmpi::PMPI_Graph_neighbors(comm, rank, count, ranks.as_mut_ptr());
        ranks
    }
}

unsafe fn of_distributed_graph(comm: MPI_Comm) -> [Vec<c_int>; 2] {
    let (mut ins, mut outs, mut weighted) = (0, 0, 0);
    // SAFETY: the crate's contract, and each array has at least the length given.
    unsafe {
        pmpi::PMPI_Dist_graph_neighbors_count(comm, &mut ins, &mut outs, &mut weighted);
        // The address of an empty array could be taken for `MPI_UNWEIGHTED`, so each has room for one more.
        let [mut sources, mut in_weights, mut destinations, mut out_weights] =
            [ins, ins, outs, outs].map(|count| room(count.saturating_add(1)));
        pmpi::PMPI_Dist_graph_neighbors(
            comm,
            ins,
            sources.as_mut_ptr(),
            in_weights.as_mut_ptr(),
            outs,
            destinations.as_mut_ptr(),
            out_weights.as_mut_ptr(),
        );
        [sources, destinations]
    }
}
