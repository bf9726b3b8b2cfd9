//! The attribute on `impl` blocks, traits and modules.

use timed_state::{Role, State, timed_state};

use super::support::{calls, info, names};

#[timed_state(role = file_io)]
mod outer {
    #![allow(clippy::non_minimal_cfg)]

    pub struct Grid<const N: usize = 1>;

    impl<const N: usize> Grid<N>
    where
        fn() -> [u8; N]: Copy,
    {
        pub const CELLS: usize = if N > 1 { N } else { 1 };

        pub const fn constant() -> usize {
            Self::CELLS
        }

        pub fn braces_in_type() -> Grid<{ 1 + 1 }> {
            Grid
        }

        #[timed_state(skip)]
        pub fn skipped() -> usize {
            1
        }

        #[cfg_attr(all(), timed_state(skip))]
        pub fn skipped_if() -> usize {
            2
        }

        #[cfg_attr(any(), timed_state(skip))]
        pub fn kept() -> usize {
            3
        }

        #[timed_state::timed_state(name = "own", role = lock)]
        pub fn renamed() -> usize {
            4
        }

        #[cfg(any())]
        pub fn absent() {}
    }

    pub trait Shape {
        fn required(&self) -> usize;

        fn provided(&self) -> usize {
            self.required()
        }
    }

    #[timed_state(skip)]
    impl Shape for Grid {
        fn required(&self) -> usize {
            5
        }
    }

    #[timed_state(color = "#010203")]
    pub mod inner {
        pub fn deep() -> usize {
            fn local() -> usize {
                6
            }
            local()
        }
    }
}

pub fn what_is_timed_and_what_is_passed_over() {
    use outer::Shape;
    type Grid = outer::Grid;
    const ONE: usize = Grid::constant();
    let _: outer::Grid<2> = Grid::braces_in_type();
    let methods = [Grid::skipped(), Grid::skipped_if(), Grid::kept(), Grid::renamed()];
    assert_eq!((ONE, methods, outer::Grid.provided()), (1, [1, 2, 3, 4], 5));

    let group = concat!(module_path!(), "::outer");
    assert_eq!(names(group), ["Grid::braces_in_type", "Grid::kept", "Shape::provided", "own"]);
    for name in names(group) {
        assert_eq!(calls(group, &name), Some(1), "{name}");
    }
}

pub fn options_are_inherited() {
    let group = concat!(module_path!(), "::outer");
    assert_eq!(info(group, "Grid::kept").role, Role::FileIo);
    assert_eq!(info(group, "own").role, Role::Lock);
    assert_eq!(outer::inner::deep(), 6);
    let group = concat!(module_path!(), "::outer::inner");
    assert_eq!(names(group), ["deep"]);
    let deep = info(group, "deep");
    assert_eq!((deep.role, deep.color), (Role::FileIo, timed_state::Color::rgb(1, 2, 3)));
    assert_eq!(calls(group, "deep"), Some(1));
}

fn shared() -> State {
    State::new(module_path!(), "shared")
}

struct Solver;

#[timed_state(state = shared())]
impl Solver {
    fn step(&self) {}

    async fn later(&self) {}

    #[timed_state(name = "apart")]
    fn apart(&self) {}
}

#[timed_state(state = states[at])]
async fn chosen(states: Vec<State>, at: usize) -> usize {
    states.len() + at
}

pub fn a_state_declared_elsewhere() {
    Solver.step();
    Solver.apart();
    super::support::block_on(Solver.later());
    assert_eq!(super::support::block_on(chosen(vec![shared()], 0)), 1);
    assert_eq!(calls(module_path!(), "shared"), Some(3));
    assert_eq!(calls(module_path!(), "apart"), Some(1));
    assert_eq!(calls(module_path!(), "Solver::step"), None);
}

mod facade {
    pub(super) use timed_state as timing;
}

#[cfg_attr(not(any()), facade::timing::timed_state(crate = facade::timing))]
impl Solver {
    fn through_facade(&self) {}
}

#[timed_state(crate = crate::cases::containers::facade::timing)]
mod far {
    pub fn function() {}
}

pub fn another_path_to_the_crate() {
    Solver.through_facade();
    far::function();
    assert_eq!(calls(module_path!(), "Solver::through_facade"), Some(1));
    assert_eq!(calls(concat!(module_path!(), "::far"), "function"), Some(1));
}
