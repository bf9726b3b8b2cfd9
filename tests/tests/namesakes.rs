//! Different functions get different states, however alike their names are.

#![allow(dead_code)]

use std::fmt::{self, Debug, Display};
use std::ops::Mul;

use timed_state::timed_state;

struct Matrix;
struct Vector;
struct Grid<T>(T);

#[timed_state]
impl Mul<f64> for &Matrix {
    type Output = ();
    fn mul(self, _: f64) {}
}

#[timed_state]
impl Mul<&Vector> for &Matrix {
    type Output = ();
    fn mul(self, _: &Vector) {}
}

#[timed_state]
impl Display for Matrix {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

#[timed_state]
impl Debug for Matrix {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

#[timed_state]
impl Grid<f32> {
    async fn sum(&self) {}
}

#[timed_state]
impl Grid<f64> {
    async fn sum(&self) {}
    fn alone(&self) {}
}

mod cpu {
    pub struct Solver;

    #[timed_state::timed_state(group = "io")]
    fn save() {}
}

mod gpu {
    pub struct Solver;

    #[timed_state::timed_state(group = "io")]
    fn save() {}
}

#[timed_state]
impl cpu::Solver {
    fn step(&self) {}

    #[timed_state(name = "halo")]
    fn exchange(&self) {}
}

#[timed_state]
impl gpu::Solver {
    fn step(&self) {}

    #[timed_state(name = "halo")]
    fn exchange(&self) {}
}

fn assemble() {
    #[timed_state]
    fn inner() {}
}

fn refine() {
    #[timed_state]
    fn inner() {}
}

#[test]
fn only_default_names_that_collide_are_qualified() {
    let names: Vec<_> = timed_state::states().into_iter().map(|state| state.name).collect();
    let expected = [
        "cpu::save",
        "gpu::save",
        "<&Matrix as Mul<&Vector>>::mul",
        "<&Matrix as Mul<f64>>::mul",
        "<Matrix as Debug>::fmt",
        "<Matrix as Display>::fmt",
        "Grid::alone",
        "Grid<f32>::sum",
        "Grid<f64>::sum",
        "assemble::inner",
        "cpu::Solver::step",
        "gpu::Solver::step",
        "halo",
        "refine::inner",
    ];
    assert_eq!(names, expected);
}
