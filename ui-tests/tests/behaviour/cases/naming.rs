//! Names, descriptions and places.

use timed_state::{Role, timed_state};

use super::support::{info, names};

#[expect(dead_code, reason = "a state is listed whether or not it is entered")]
mod methods {
    use timed_state::timed_state;

    struct Grid<'a, T>(&'a T);

    impl<T> Grid<'_, T> {
        #[timed_state]
        fn alone() {
            #[timed_state]
            fn nested() {}
        }

        #[timed_state]
        async fn later(&self) {}

        #[timed_state]
        fn r#type() {}
    }

    trait Shape {
        fn area(&self) {}
    }

    #[timed_state]
    impl Shape for u32 {
        fn area(&self) {}
    }

    #[timed_state]
    impl<T> Shape for Vec<T> {
        fn area(&self) {}
    }

    #[timed_state]
    impl Shape for Grid<'_, fn() -> u8> {
        fn area(&self) {}
    }

    #[timed_state]
    impl dyn Shape {
        fn erased(&self) {}
    }

    trait Blanket {
        fn any(&self);
    }

    #[timed_state]
    impl<T> Blanket for T {
        fn any(&self) {}
    }
}

pub fn methods_are_named_for_their_type() {
    let expected = [
        "Blanket::any",
        "Grid::alone",
        "Grid::area",
        "Grid::later",
        "Grid::type",
        "Vec::area",
        "dyn Shape::erased",
        "nested",
        "u32::area",
    ];
    assert_eq!(names(concat!(module_path!(), "::methods")), expected);
}

const BEFORE: u32 = line!();
/// First line.
#[timed_state]
#[doc = concat!(" Second", " line.")]
#[doc(alias = "other")]
fn described() -> u32 {
    line!()
}

#[timed_state]
impl Place {
    /// A method.
    async fn method() -> u32 {
        line!()
    }
}

struct Place;

pub fn descriptions_and_lines() {
    let state = info(module_path!(), "described");
    assert_eq!(state.description, "First line.\nSecond line.");
    assert_eq!((state.line, state.end_line), (BEFORE + 5, described() + 1));
    assert_eq!((&*state.file, state.role), (file!(), Role::Function));

    let (state, body) = (info(module_path!(), "Place::method"), Place::method());
    let body = super::support::block_on(body);
    assert_eq!(
        (&*state.description, state.line, state.end_line),
        ("A method.", body - 1, body + 1)
    );
}
