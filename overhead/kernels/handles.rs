//! A Delaunay triangulation by the crate `spade`, whose layers of handles make several calls in a nanosecond.

use spade::{DelaunayTriangulation, Point2, Triangulation};

fn main() {
    let (mut state, mut area) = (1_u64, 0.0);
    let mut uniform = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    };
    for _ in 0..2 {
        let points: Vec<_> = (0..100_000).map(|_| Point2::new(uniform(), uniform())).collect();
        let mesh = DelaunayTriangulation::<Point2<f64>>::bulk_load(points).unwrap();
        area += mesh.inner_faces().map(|face| face.area()).sum::<f64>();
    }
    println!("{area}");
}
