//! A Delaunay triangulation of random points, by the crate `delaunator`.

use delaunator::{Point, triangulate};

fn main() {
    let (mut state, mut triangles) = (1_u64, 0);
    let mut uniform = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    };
    for _ in 0..20 {
        let points: Vec<_> = (0..100_000).map(|_| Point { x: uniform(), y: uniform() }).collect();
        triangles += triangulate(&points).len();
    }
    println!("{triangles}");
}
