//! Lennard-Jones forces from neighbour lists, with a call of about 200 ns for each particle. The
//! section `sampling` builds this as a program, with and without the feature `off`.
//!
//! With the argument `speed` it prints the nanoseconds for each call. With a workload's name it
//! prints the estimated total over the true one, which it takes from an unannotated twin, run in turns.

use std::hint::black_box;
use std::time::Instant;

const PARTICLES: usize = 1024;
const NEIGHBOURS: usize = 54;

type Point = [f64; 3];

#[inline(never)]
fn sum_forces(own: Point, neighbours: &[u16], points: &[Point; PARTICLES]) -> Point {
    neighbours.iter().fold([0.0; 3], |force, &other| {
        let other = points[usize::from(other) % PARTICLES];
        let apart: Point = std::array::from_fn(|axis| own[axis] - other[axis]);
        let inverse = 1.0 / (apart.iter().map(|x| x * x).sum::<f64>() + 0.5);
        let sixth = inverse * inverse * inverse;
        std::array::from_fn(|axis| {
            force[axis] + apart[axis] * sixth * (48.0 * sixth - 24.0) * inverse
        })
    })
}

#[timed_state::timed_state]
fn force(own: Point, neighbours: &[u16], points: &[Point; PARTICLES]) -> Point {
    sum_forces(own, neighbours, points)
}

fn main() {
    let mut seed = 1_u64;
    let mut random = move || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize
    };
    let workload = std::env::args().nth(1).expect("a workload");
    let points: [Point; PARTICLES] =
        std::array::from_fn(|_| [0; 3].map(|_| (random() % 1000) as f64 / 100.0));
    let lists: Vec<Vec<u16>> = (0..PARTICLES)
        .map(|particle| {
            let length = match workload.as_str() {
                "periodic" if particle % 64 == 0 => 10 * NEIGHBOURS,
                "two-peaked" if random() % 10 == 0 => 10 * NEIGHBOURS,
                _ => NEIGHBOURS,
            };
            (0..length).map(|_| random() as u16).collect()
        })
        .collect();
    let step = |timed: bool| {
        let began = Instant::now();
        for (&own, list) in points.iter().zip(&lists) {
            black_box(if timed {
                force(own, list, &points)
            } else {
                sum_forces(own, list, &points)
            });
        }
        began.elapsed().as_secs_f64()
    };
    if workload == "speed" {
        // A stretch spans several of the budget's periods, so its thread's work counts too.
        let stretches = (0..12).map(|_| (0..200).map(|_| step(true)).sum::<f64>());
        println!("{}", stretches.fold(f64::INFINITY, f64::min) * 1e9 / (200 * PARTICLES) as f64);
    } else {
        let truth: f64 = (0..12_000).map(|_| (step(true), step(false)).1).sum();
        let force = timed_state::snapshot().find("force").expect("a declared state");
        println!(
            "{} {}",
            force.total().as_secs_f64() / truth,
            force.total_error().expect("it was sampled").as_secs_f64() / truth
        );
    }
}
