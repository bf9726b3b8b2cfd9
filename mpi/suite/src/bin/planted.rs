//! Jobs of two ranks with states, each slow for one known reason. The first argument names the one to run.

use std::hint::black_box;
use std::io::{Seek, Write};
use std::time::{Duration, Instant};

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use timed_state::{timed, timed_state};
use timed_state_mpi as _;

const STEPS: i32 = 30;

fn main() {
    let step: fn(&SimpleCommunicator, i32) = match std::env::args().nth(1).expect("a job").as_str()
    {
        "healthy" => healthy,
        "uneven" => uneven,
        "serial-part" => serial_part,
        "drifts" => drifts,
        "amdahl" => amdahl,
        "turns" => turns,
        "pipeline" => pipeline,
        "checkpoints" => checkpoints,
        "accessor" => accessor,
        "one-core" => one_core,
        "gives-up" => gives_up,
        unknown => panic!("no job {unknown:?}"),
    };
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    for number in 0..STEPS {
        timed!("step", {
            step(&world, number);
            world.all_reduce_into(&1, &mut 0, SystemOperation::sum());
        });
        timed_state::step();
    }
}

fn compute(milliseconds: u64) {
    let began = Instant::now();
    while began.elapsed() < Duration::from_millis(milliseconds) {}
}

fn healthy(_: &SimpleCommunicator, _: i32) {
    timed!("forces", compute(25));
    timed!("integrate", compute(5));
}

/// The state that is uneven is not the largest.
fn uneven(world: &SimpleCommunicator, _: i32) {
    timed!("forces", compute(12));
    timed!("chemistry", compute(if world.rank() == 1 { 18 } else { 2 }));
}

fn serial_part(world: &SimpleCommunicator, _: i32) {
    timed!("forces", compute(10));
    if world.rank() == 0 {
        timed!("partition", compute(15));
    }
}

/// From step 10 on, particles gather on rank 1.
fn drifts(world: &SimpleCommunicator, step: i32) {
    timed!("forces", compute(8));
    timed!(
        "particles",
        compute(2 + if world.rank() == 1 { 2 * (step - 10).max(0) as u64 } else { 0 })
    );
}

/// For any number of ranks, which share only the forces.
fn amdahl(world: &SimpleCommunicator, _: i32) {
    timed!("forces", compute(24 / world.size() as u64));
    if world.rank() == 0 {
        timed!("partition", compute(8));
    }
}

/// Both ranks have the same sum, so no table of sums shows this.
fn turns(world: &SimpleCommunicator, step: i32) {
    timed!("forces", compute(12));
    timed!("refine", compute(if (step + world.rank()) % 2 == 0 { 18 } else { 2 }));
}

/// Rank 1 cannot begin until rank 0 has finished.
fn pipeline(world: &SimpleCommunicator, _: i32) {
    if world.rank() == 1 {
        world.process_at_rank(0).receive::<i32>();
    }
    timed!("sweep", compute(10));
    if world.rank() == 0 {
        world.process_at_rank(1).send(&1);
    }
}

fn checkpoints(world: &SimpleCommunicator, _: i32) {
    #[timed_state(role = file_io)]
    fn write_restart(rank: i32) {
        let (began, mut file) =
            (Instant::now(), std::fs::File::create(format!("restart-{rank}")).unwrap());
        while began.elapsed() < Duration::from_millis(15) {
            file.write_all(&[1; 4096]).and_then(|()| file.rewind()).unwrap();
        }
    }
    timed!("forces", compute(10));
    write_restart(world.rank());
}

fn accessor(_: &SimpleCommunicator, _: i32) {
    #[timed_state]
    fn mass() -> f64 {
        black_box(1.0)
    }
    let began = Instant::now();
    while began.elapsed() < Duration::from_millis(25) {
        (0..1000).for_each(|_| _ = mass());
    }
}

fn one_core(world: &SimpleCommunicator, step: i32) {
    if step == 0 {
        let mut core = timed_state_tests::cores::pin_to_first();
        world.process_at_rank(0).broadcast_into(&mut core);
        timed_state_tests::cores::pin_to(core);
    }
    uneven(world, step);
}

fn gives_up(world: &SimpleCommunicator, step: i32) {
    uneven(world, step);
    if step == STEPS / 2 && world.rank() == 1 {
        world.abort(7);
    }
}
