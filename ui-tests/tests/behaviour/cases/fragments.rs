//! Code that comes from `macro_rules` keeps its grouping and its hygiene.

use timed_state::{declare_states, timed, timed_state};

use super::support::{block_on, calls, info, pause};

macro_rules! doubled {
    ($e:expr) => {{
        #[timed_state]
        fn sync() -> i32 {
            $e * 2
        }
        #[timed_state]
        async fn later() -> i32 {
            pause().await;
            $e * 2
        }
        #[timed_state]
        fn inner() -> i32 {
            #![allow(unused_mut)]
            $e * 2
        }
        #[timed_state]
        async fn inner_later() -> i32 {
            #![allow(unused_mut)]
            $e * 2
        }
        #[timed_state]
        fn returned() -> impl std::future::Future<Output = i32> {
            let n = $e * 2;
            async move { (n + $e * 2) / 2 }
        }
        #[timed_state]
        async fn signature(array: [u8; $e * 2]) -> [u8; $e * 2] {
            array
        }
        struct Holder;
        #[timed_state]
        impl Holder {
            const N: i32 = $e * 2;
            fn method() -> i32 {
                $e * 2
            }
        }
        #[timed_state]
        mod module {
            pub const N: i32 = $e * 2;
            pub static BLOCK: i32 = {
                let n = $e * 2;
                (n + n) / 2
            };
            pub fn function() -> i32 {
                $e * 2
            }
        }
        declare_states! { enum Numbered { Four = $e * 2 } }
        [
            sync(),
            block_on(later()),
            inner(),
            block_on(inner_later()),
            block_on(returned()),
            block_on(signature([0; 4])).len() as i32,
            Holder::N,
            Holder::method(),
            module::N,
            module::BLOCK,
            module::function(),
            Numbered::Four as i32,
            timed!("plain", $e * 2),
            timed!("whole", $e) * 2,
            timed!("block", { $e * 2 }),
            block_on(timed!("future", async { $e * 2 })),
            block_on(async {
                timed!("awaits", {
                    pause().await;
                    $e * 2
                })
            }),
            block_on(async { timed!("awaited", std::future::ready($e * 2).await) }),
        ]
    }};
}

pub fn expressions_keep_their_grouping() {
    assert_eq!(doubled!(1 + 1), [4; 18]);
}

macro_rules! statements {
    ($statement:stmt, $pattern:pat, $type:ty, $e:expr) => {
        struct Count<const N: i8>;

        #[timed_state]
        impl Count<$e> {
            async fn get(self, _: Count<$e>) -> i8 {
                $e
            }
        }

        #[timed_state]
        fn other_fragments(value: &$type) -> bool {
            #![allow(unused_mut)]
            $statement;
            matches!(value.to_string().len(), $pattern) && $e.is_positive()
        }
    };
}

statements!(std::hint::black_box(1), 1 | 2, dyn std::fmt::Display, -1_i8);

pub fn other_fragments_keep_their_meaning() {
    assert!(!other_fragments(&10));
    assert_eq!(block_on(Count::<-1>.get(Count)), -1);
}

macro_rules! function {
    ($(#[$meta:meta])* $vis:vis [$($async:tt)?] $name:ident $body:block) => {
        #[timed_state]
        $(#[$meta])*
        $vis $($async)? fn $name() -> u8 $body
    };
}

function!(#[doc = "From a fragment."] #[inline] pub(crate) [] visible { 1 });
function!([] private { 2 });
function!(pub(crate) [async] suspends { pause().await; 3 });

macro_rules! items {
    ($free:item $($method:item)*) => {
        #[timed_state]
        $free
        #[timed_state]
        impl Items { $($method)* }
    };
}

struct Items;

items! {
    /// An item.
    fn free() -> u8 { 4 }
    const FIVE: u8 = 5;
    fn method() -> u8 { Self::FIVE }
    #[timed_state(skip)]
    fn skipped() -> u8 { 6 }
}

macro_rules! with_options {
    ($meta:meta, $name:literal, $role:ident) => {
        #[timed_state($meta, role = $role)]
        fn optioned() -> u8 {
            timed!($name, role = $role, 7)
        }
    };
}

with_options!(name = "renamed", "literal", barrier);

pub fn items_blocks_and_attributes() {
    assert_eq!([visible(), private(), block_on(suspends())], [1, 2, 3]);
    assert_eq!([free(), Items::method(), Items::skipped(), optioned()], [4, 5, 6, 7]);
    for name in ["visible", "private", "suspends", "free", "Items::method", "renamed", "literal"] {
        assert_eq!(calls(module_path!(), name), Some(1), "{name}");
    }
    assert_eq!(calls(module_path!(), "Items::skipped"), None);
    assert_eq!(info(module_path!(), "visible").description, "From a fragment.");
}

macro_rules! same_spelling {
    ($outer:ident) => {
        #[timed_state]
        async fn two_values($outer: u8, value: u8) -> u8 {
            $outer * 10 + value
        }
    };
}

same_spelling!(value);

#[timed_state]
async fn our_names(__timed_output: u8, __timed_state: u8, (__arg2,): (u8,)) -> u8 {
    let (__timed_call, _timed_state_scope) = (8, 16);
    let inner = timed!("ours", async { __timed_call }.await) + timed!("ours", _timed_state_scope);
    __timed_output + __timed_state + __arg2 + inner
}

#[no_implicit_prelude]
mod bare {
    #[::timed_state::timed_state]
    pub async fn function() -> u8 {
        ::timed_state::timed!("bare", async { 1 }.await)
    }

    ::timed_state::declare_states! { pub enum Bare { Only = 2 } }
}

pub fn hygiene() {
    assert_eq!(block_on(two_values(1, 2)), 12);
    assert_eq!(block_on(our_names(1, 2, (4,))), 31);
    assert_eq!(block_on(bare::function()), 1);
    assert_eq!(bare::Bare::Only.state().info().name, "Only");
}
