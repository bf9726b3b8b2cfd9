//! The eight nearest neighbours of random points in space, by the crate `kdtree`.

use kdtree::KdTree;
use kdtree::distance::squared_euclidean;

fn main() {
    let (mut state, mut tree) = (1_u64, KdTree::new(3));
    let mut uniform = move |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    };
    (0..50_000).for_each(|at| tree.add([0; 3].map(&mut uniform), at).unwrap());
    let eighth = |_| tree.nearest(&[0; 3].map(&mut uniform), 8, &squared_euclidean).unwrap()[7].0;
    println!("{}", (0..400_000).map(eighth).sum::<f64>());
}
