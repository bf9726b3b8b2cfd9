//! rsmpi programs that link the wrappers. The first argument names the one to run.

mod endings;
mod libraries;
mod requests;

use mpi::Threading;
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use timed_state::{Format, timed, timed_state};
use timed_state_mpi::{GatherError, gather};

fn main() {
    match std::env::args().nth(1).expect("a scenario").as_str() {
        "ring" => in_world(ring),
        "sum" => in_world(print_sum),
        "init-before" => {
            timed_state::init();
            in_world(print_sum);
        }
        "init-after" => in_world(|world| {
            timed_state::init();
            print_sum(world);
        }),
        "different-states" => in_world(different_states),
        "mid-run" => {
            assert_eq!(gather().err(), Some(GatherError::Unavailable));
            in_world(mid_run);
            assert_eq!(gather().err(), Some(GatherError::Unavailable));
        }
        "traces-late" => in_world(trace_late),
        "turns" => in_world(take_turns),
        "one-core" => in_world(share_one_core),
        "cancels" => in_world(|_| requests::cancel_one_of_two()),
        "hands-requests-over" => requests::hand_over(),
        "threads" => threads(),
        "works-after" => {
            in_world(print_sum);
            timed!("output", ());
        }
        "spawn" => in_world(spawn),
        "libraries" => in_world(libraries::call_each),
        "panic" => in_world(endings::panic),
        "exit" => in_world(endings::exit),
        "abort" => in_world(endings::abort),
        unknown => panic!("no scenario {unknown:?}"),
    }
}

/// The last message arrives on a communicator that was first used without a trace, and has been freed.
fn trace_late(world: &SimpleCommunicator) {
    let own = world.split_by_color(mpi::topology::Color::with_value(0)).unwrap();
    own.barrier();
    timed_state::builder().trace(true).init();
    let (peer, mut got) = (1 - world.rank(), 0);
    mpi::request::scope(|scope| {
        let pending = own.process_at_rank(peer).immediate_receive_into(scope, &mut got);
        own.process_at_rank(peer).send(&1);
        drop(own);
        pending.wait();
    });
}

/// Two ranks take turns to compute for 10 ms and 30 ms before an allreduce.
fn take_turns(world: &SimpleCommunicator) {
    for step in 0..20 {
        let milliseconds = if (step + world.rank()) % 2 == 0 { 10 } else { 30 };
        timed!("compute", std::thread::sleep(std::time::Duration::from_millis(milliseconds)));
        world.all_reduce_into(&1, &mut 0, SystemOperation::sum());
    }
}

/// All ranks move to the core that rank 0 names, and compute there.
fn share_one_core(world: &SimpleCommunicator) {
    let mut core = timed_state_tests::cores::pin_to_first();
    world.process_at_rank(0).broadcast_into(&mut core);
    timed_state_tests::cores::pin_to(core);
    timed!("compute", {
        let began = std::time::Instant::now();
        while began.elapsed().as_millis() < 1000 {}
        timed_state::count!("flops", 1000 * (world.rank() as u64 + 1));
    });
    world.barrier();
}

/// Starts one more process, which gets the job's variables.
fn spawn(world: &SimpleCommunicator) {
    if let Some(parent) = world.parent() {
        return parent.barrier();
    }
    let mut command = std::process::Command::new("env");
    let ours = std::env::vars()
        .filter(|(name, _)| name.starts_with("TIMED_STATE_") || name.starts_with("OMPI_MCA_btl"));
    command.args(ours.map(|(name, value)| format!("{name}={value}")));
    command.arg(std::env::current_exe().unwrap()).arg("spawn");
    world.process_at_rank(0).spawn(&command, 1).unwrap().barrier();
}

fn in_world(work: impl FnOnce(&SimpleCommunicator)) {
    let universe = mpi::initialize().unwrap();
    work(&universe.world());
}

#[timed_state]
fn sum(world: &SimpleCommunicator) -> i32 {
    let mut sum = 0;
    world.all_reduce_into(&(world.rank() + 1), &mut sum, SystemOperation::sum());
    sum
}

fn print_sum(world: &SimpleCommunicator) {
    let sum = sum(world);
    if world.rank() == 0 {
        println!("sum {sum}");
    }
}

/// Each rank sends the next as many doubles as its place in the ring, three times.
#[timed_state]
fn ring(world: &SimpleCommunicator) {
    let (rank, size) = (world.rank(), world.size());
    let (own, before) = (vec![f64::from(rank); rank as usize + 1], (rank + size - 1) % size);
    for _ in 0..3 {
        mpi::request::scope(|scope| {
            let next = world.process_at_rank((rank + 1) % size);
            let request = timed!("give", next.immediate_send(scope, &own[..])); // the send
            let (theirs, _) = timed!("take", world.any_process().receive_vec::<f64>());
            assert_eq!(theirs, vec![f64::from(before); before as usize + 1]);
            request.wait(); // the wait
        });
    }
}

fn different_states(world: &SimpleCommunicator) {
    match world.rank() {
        0 => timed!("lead", world.barrier()),
        _ => timed!("follow", world.barrier()),
    }
}

fn mid_run(world: &SimpleCommunicator) {
    // A message of ours would match this, if we used the program's communicator.
    let waiting = world.any_process().immediate_receive::<i32>();
    for round in 1..=2 {
        sum(world);
        let job = gather().unwrap();
        assert_eq!(job.is_some(), world.rank() == 0);
        if let Some(job) = job {
            let calls = job.find("MPI_Allreduce").unwrap().calls();
            println!("round {round}: {} ranks, {calls} calls", job.ranks());
            assert!(job.find("no such state").is_none());
            assert_eq!(job.to_string(), job.report(Format::Tree));
            assert!(!job.to_string().contains("Incomplete"), "{job}");
        }
    }
    world.this_process().send(&7);
    assert_eq!(waiting.get().0, 7);
}

/// Four threads on each of two ranks trade messages, so that request handles pass between threads.
fn threads() {
    let (_universe, granted) = mpi::initialize_with_threading(Threading::Multiple).unwrap();
    assert_eq!(granted, Threading::Multiple);
    let trade = |tag: i32| {
        let world = SimpleCommunicator::world();
        let peer = world.process_at_rank(1 - world.rank());
        let (own, mut theirs) = (vec![tag; tag as usize], [0; 8]);
        for _ in 0..25 {
            mpi::request::scope(|scope| {
                let receive = peer.immediate_receive_into_with_tag(scope, &mut theirs[..], tag);
                peer.immediate_send_with_tag(scope, &own[..], tag).wait();
                receive.wait();
            });
            assert_eq!(theirs[..own.len()], own);
        }
    };
    std::thread::scope(|scope| {
        for tag in 1..=4 {
            scope.spawn(move || timed!("trade", trade(tag)));
        }
    });
}
