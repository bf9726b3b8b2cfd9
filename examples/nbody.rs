//! A star cluster under its own gravity, by the Barnes–Hut method. Every function is annotated, down to
//! accessors of a nanosecond, as happens when a whole crate is annotated at once.
//!
//! `cargo run --release --example nbody [BODIES [STEPS]]`
//!
//! Each step sorts the bodies along a Morton curve and builds an octree. Then each leaf walks the tree
//! once for all its bodies: near bodies act one by one, and far cells through their mass and quadrupole
//! moment. The program prints how well the energy is conserved.
//!
//! The budget turns the accessors to counting, and the report says how to make that cheaper still.
//! `TIMED_STATE_BUDGET=off` shows what timing every call costs.

use std::f64::consts::PI;
use std::ops::{Add, Mul, Range, Sub};

use timed_state::timed_state;

/// A cell acts as a whole on bodies that are further away than its side over this.
const OPENING_ANGLE: f64 = 0.7;
/// The square of the length below which gravity is softened.
const SOFTENING: f64 = 1e-4;
const TIME_STEP: f64 = 1.0 / 128.0;
const LEAF_BODIES: usize = 12;
/// The bits of a Morton key for each axis, and so the most levels of the tree.
const LEVELS: u32 = 20;

#[derive(Clone, Copy, Default)]
struct Vec3([f64; 3]);

impl Vec3 {
    #[timed_state]
    fn dot(self, other: Self) -> f64 {
        self.0[0] * other.0[0] + self.0[1] * other.0[1] + self.0[2] * other.0[2]
    }

    #[timed_state]
    fn length(self) -> f64 {
        self.dot(self).sqrt()
    }
}

impl Add for Vec3 {
    type Output = Self;

    #[timed_state]
    fn add(self, other: Self) -> Self {
        Self([0, 1, 2].map(|axis| self.0[axis] + other.0[axis]))
    }
}

impl Sub for Vec3 {
    type Output = Self;

    #[timed_state]
    fn sub(self, other: Self) -> Self {
        Self([0, 1, 2].map(|axis| self.0[axis] - other.0[axis]))
    }
}

impl Mul<f64> for Vec3 {
    type Output = Self;

    #[timed_state]
    fn mul(self, factor: f64) -> Self {
        Self(self.0.map(|part| part * factor))
    }
}

#[derive(Clone, Copy, Default)]
struct Body {
    position: Vec3,
    velocity: Vec3,
    mass: f64,
    pull: Pull,
    key: u64,
}

/// What gravity does at a point.
#[derive(Clone, Copy, Default)]
struct Pull {
    acceleration: Vec3,
    potential: f64,
}

/// Some bodies as they act from afar.
#[derive(Clone, Copy, Default)]
struct Multipole {
    centre: Vec3,
    mass: f64,
    quadrupole: [[f64; 3]; 3],
}

impl Multipole {
    #[timed_state]
    fn of(bodies: &[Body]) -> Self {
        let mass: f64 = bodies.iter().map(|body| body.mass).sum();
        let moment =
            |axis: usize| bodies.iter().map(|body| body.mass * body.position.0[axis]).sum::<f64>();
        let centre = [0, 1, 2].map(|axis| moment(axis) / mass);
        let mut quadrupole = [[0.0; 3]; 3];
        for body in bodies {
            let offset = [0, 1, 2].map(|axis| body.position.0[axis] - centre[axis]);
            let squared: f64 = offset.iter().map(|part| part * part).sum();
            for (row, moments) in quadrupole.iter_mut().enumerate() {
                (0..3).for_each(|column| {
                    moments[column] += body.mass * 3.0 * offset[row] * offset[column]
                });
                moments[row] -= body.mass * squared;
            }
        }
        Self { centre: Vec3(centre), mass, quadrupole }
    }
}

struct Cell {
    multipole: Multipole,
    side: f64,
    bodies: Range<usize>,
    children: Vec<usize>,
}

impl Cell {
    #[timed_state]
    fn centre(&self) -> Vec3 {
        self.multipole.centre
    }

    #[timed_state]
    fn is_leaf(&self) -> bool {
        self.children.is_empty()
    }

    /// Whether the cell can act as a whole on all points within `radius` of `point`.
    #[timed_state]
    fn is_far_from(&self, point: Vec3, radius: f64) -> bool {
        ((self.centre() - point).length() - radius) * OPENING_ANGLE > self.side
    }
}

/// What acts on the bodies of one leaf.
#[derive(Default)]
struct Sources {
    bodies: Vec<(Vec3, f64)>,
    cells: Vec<Multipole>,
}

impl Sources {
    #[timed_state]
    fn pull_of_bodies(&self, Vec3(at): Vec3) -> Pull {
        let mut pull = Pull::default();
        for (Vec3(position), mass) in &self.bodies {
            let apart = [0, 1, 2].map(|axis| position[axis] - at[axis]);
            let inverse =
                1.0 / (apart.iter().map(|part| part * part).sum::<f64>() + SOFTENING).sqrt();
            (0..3)
                .for_each(|axis| pull.acceleration.0[axis] += mass * inverse.powi(3) * apart[axis]);
            pull.potential -= mass * inverse;
        }
        pull
    }

    #[timed_state]
    fn pull_of_cells(&self, Vec3(at): Vec3) -> Pull {
        let mut pull = Pull::default();
        for Multipole { centre: Vec3(centre), mass, quadrupole } in &self.cells {
            let apart = [0, 1, 2].map(|axis| centre[axis] - at[axis]);
            let dot = |row: [f64; 3]| row[0] * apart[0] + row[1] * apart[1] + row[2] * apart[2];
            let (inverse, turned) = (1.0 / (dot(apart) + SOFTENING).sqrt(), quadrupole.map(dot));
            let (fifth, skew) = (inverse.powi(5), dot(turned));
            let radial = mass * inverse.powi(3) + 2.5 * skew * fifth * inverse * inverse;
            (0..3).for_each(|axis| {
                pull.acceleration.0[axis] += radial * apart[axis] - fifth * turned[axis]
            });
            pull.potential -= mass * inverse + 0.5 * skew * fifth;
        }
        pull
    }
}

/// Children stand before their parents, so the root is the last cell.
struct Octree(Vec<Cell>);

impl Octree {
    /// Sorts the bodies, so that those of each cell lie together.
    #[timed_state]
    fn build(bodies: &mut [Body]) -> Self {
        let parts = bodies.iter().flat_map(|body| body.position.0);
        let side = 2.001 * parts.fold(0.0, |reach, part| part.abs().max(reach));
        bodies.iter_mut().for_each(|body| body.key = morton_key(body.position, side));
        sort_by_key(bodies);
        let mut tree = Self(Vec::new());
        tree.add_cell(bodies, 0..bodies.len(), side, LEVELS);
        tree
    }

    #[timed_state]
    fn add_cell(&mut self, all: &[Body], bodies: Range<usize>, side: f64, levels: u32) -> usize {
        let (mut children, mut start) = (Vec::new(), bodies.start);
        while start < bodies.end && bodies.len() > LEAF_BODIES && levels > 0 {
            let octant = |body: &Body| body.key >> (3 * (levels - 1));
            let end = start
                + all[start..bodies.end]
                    .partition_point(|body| octant(body) == octant(&all[start]));
            children.push(self.add_cell(all, start..end, side / 2.0, levels - 1));
            start = end;
        }
        self.0.push(Cell {
            multipole: Multipole::of(&all[bodies.clone()]),
            side,
            bodies,
            children,
        });
        self.0.len() - 1
    }

    #[timed_state]
    fn cell(&self, index: usize) -> &Cell {
        &self.0[index]
    }

    /// Lists what acts on the points within `radius` of `point`, from the cell `index` down.
    #[timed_state]
    fn walk(
        &self,
        index: usize,
        (point, radius): (Vec3, f64),
        bodies: &[Body],
        sources: &mut Sources,
    ) {
        let cell = self.cell(index);
        if cell.is_far_from(point, radius) {
            sources.cells.push(cell.multipole);
        } else if cell.is_leaf() {
            sources
                .bodies
                .extend(bodies[cell.bodies.clone()].iter().map(|body| (body.position, body.mass)));
        } else {
            cell.children
                .iter()
                .for_each(|&child| self.walk(child, (point, radius), bodies, sources));
        }
    }

    #[timed_state]
    fn pull_on_leaf(&self, leaf: &Cell, bodies: &mut [Body], sources: &mut Sources) {
        let distances =
            bodies[leaf.bodies.clone()].iter().map(|body| (body.position - leaf.centre()).length());
        let sphere = (leaf.centre(), distances.fold(0.0, f64::max));
        sources.bodies.clear();
        sources.cells.clear();
        self.walk(self.0.len() - 1, sphere, bodies, sources);
        for body in &mut bodies[leaf.bodies.clone()] {
            let (near, far) =
                (sources.pull_of_bodies(body.position), sources.pull_of_cells(body.position));
            // A body is among its own sources, where it adds only to the potential.
            let potential = near.potential + far.potential + body.mass / SOFTENING.sqrt();
            body.pull = Pull { acceleration: near.acceleration + far.acceleration, potential };
        }
    }
}

#[timed_state]
fn morton_key(Vec3(position): Vec3, side: f64) -> u64 {
    let grid = position.map(|part| ((part / side + 0.5) * f64::from(1 << LEVELS)) as u64);
    let bits = (0..LEVELS).rev().flat_map(|level| grid.map(|place| (place >> level) & 1));
    bits.fold(0, |key, bit| (key << 1) | bit)
}

#[timed_state]
fn sort_by_key(bodies: &mut [Body]) {
    bodies.sort_unstable_by_key(|body| body.key);
}

#[timed_state]
fn gravity(bodies: &mut [Body]) {
    let (tree, mut sources) = (Octree::build(bodies), Sources::default());
    for leaf in tree.0.iter().filter(|cell| cell.is_leaf()) {
        tree.pull_on_leaf(leaf, bodies, &mut sources);
    }
}

#[timed_state]
fn kick(bodies: &mut [Body], time: f64) {
    bodies
        .iter_mut()
        .for_each(|body| body.velocity = body.velocity + body.pull.acceleration * time);
}

#[timed_state]
fn drift(bodies: &mut [Body], time: f64) {
    bodies.iter_mut().for_each(|body| body.position = body.position + body.velocity * time);
}

/// One step of the leapfrog scheme.
#[timed_state]
fn step(bodies: &mut [Body]) {
    kick(bodies, TIME_STEP / 2.0);
    drift(bodies, TIME_STEP);
    gravity(bodies);
    kick(bodies, TIME_STEP / 2.0);
}

#[timed_state]
fn energy(bodies: &[Body]) -> f64 {
    bodies
        .iter()
        .map(|body| 0.5 * body.mass * (body.velocity.dot(body.velocity) + body.pull.potential))
        .sum()
}

struct Random(u64);

impl Random {
    /// Between 0 and 1.
    #[timed_state]
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        ((self.0 >> 11) as f64 + 0.5) / (1_u64 << 53) as f64
    }

    #[timed_state]
    fn direction(&mut self) -> Vec3 {
        let (height, angle) = (2.0 * self.uniform() - 1.0, 2.0 * PI * self.uniform());
        let radius = (1.0 - height * height).sqrt();
        Vec3([radius * angle.cos(), radius * angle.sin(), height])
    }
}

/// A Plummer sphere of mass 1, without its farthest 1%, in which each body has the local mean speed.
#[timed_state]
fn cluster(count: usize) -> Vec<Body> {
    let mut random = Random(1);
    let body = |_| {
        let radius = ((0.99 * random.uniform()).powf(-2.0 / 3.0) - 1.0).powf(-0.5);
        let speed = (0.5 / (1.0 + radius * radius).sqrt()).sqrt();
        let (position, velocity) = (random.direction() * radius, random.direction() * speed);
        Body { position, velocity, mass: 1.0 / count as f64, ..Body::default() }
    };
    (0..count).map(body).collect()
}

#[timed_state]
fn argument(position: usize, default: usize) -> usize {
    let Some(text) = std::env::args().nth(position) else { return default };
    text.parse().ok().filter(|&number| number > 1).unwrap_or_else(|| {
        eprintln!("{text:?} is no whole number above 1; usage: nbody [BODIES [STEPS]]");
        std::process::exit(2)
    })
}

fn main() {
    timed_state::init();
    let (count, steps) = (argument(1, 10_000), argument(2, 20));
    let mut bodies = cluster(count);
    gravity(&mut bodies);
    let before = energy(&bodies);
    for _ in 0..steps {
        step(&mut bodies);
        timed_state::step();
    }
    println!(
        "relative change in energy after {steps} steps: {:.1e}",
        energy(&bodies) / before - 1.0
    );
}
