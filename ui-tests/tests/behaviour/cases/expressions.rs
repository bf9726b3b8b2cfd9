//! `timed!` means what its expression means.

use std::num::ParseIntError;

use timed_state::{Color, Role, State, timed};

use super::support::{
    Noisy, block_on, calls, events_of, info, note, paths, pause, require_send, take_events,
};

pub fn control_flow() {
    fn parse(text: &str) -> Result<u8, ParseIntError> {
        timed!(
            "return",
            if text.is_empty() {
                return Ok(0);
            }
        );
        Ok(timed!("question", text.parse::<u8>()?) + 1)
    }
    assert_eq!([parse("").ok(), parse("1").ok(), parse("x").ok()], [Some(0), Some(2), None]);
    let mut turn = 0;
    let last = 'outer: loop {
        turn += 1;
        timed!(
            "loop",
            match turn {
                1 => continue,
                2 => {}
                _ => break 'outer turn,
            }
        );
    };
    assert_eq!(last, 3);
    let counts = ["return", "question", "loop"].map(|name| calls(module_path!(), name));
    assert_eq!(counts, [Some(3), Some(2), Some(3)]);
}

pub fn temporaries() {
    assert_eq!(timed!("borrow", String::from(" a ").trim()).len(), 1);
    let _ = (Noisy("temporary").len(), note("next"));
    let expected = take_events();
    let _ = (timed!("temporary", Noisy("temporary").len()), note("next"));
    assert_eq!(take_events(), expected);

    macro_rules! block {
        ($($wrap:tt)*) => {{
            $($wrap)*!("tail", { let _local = Noisy("local"); Noisy("temporary").len() });
            take_events()
        }};
    }
    macro_rules! plain {
        ($name:expr, $work:expr) => {
            $work
        };
    }
    assert_eq!(block!(timed), block!(plain));
}

pub fn assignments() {
    let (mut a, b);
    timed!("assign", b = 2);
    timed!("assign", a = b,);
    timed!("assign", a += b);
    assert!(timed!("assign", a == 4));
    let role;
    timed!("assign", role = barrier, role = a);
    assert_eq!(role, 4);
    assert_eq!(calls(module_path!(), "assign"), Some(5));
}

pub fn options_and_states() {
    let first = line!() + 1;
    timed!("options", role = file_io, color = "#0a0b0c", sample = 4, {
        note("ran");
    });
    let state = info(module_path!(), "options");
    assert_eq!((state.role, state.color), (Role::FileIo, Color::rgb(10, 11, 12)));
    assert_eq!((state.line, state.end_line), (first, first + 2));
    assert_eq!(timed!("disabled", enabled = false, take_events()), ["ran"]);
    assert_eq!(calls(module_path!(), "disabled"), Some(0));
    assert_eq!(timed!("grouped", group = "elsewhere", 1), 1);
    assert_eq!(info("elsewhere", "grouped").role, Role::Code);

    let level = State::new(module_path!(), "level 3");
    assert_eq!(timed!(level, 1) + timed!(State::new(module_path!(), "level 3"), 2), 3);
    assert_eq!(calls(module_path!(), "level 3"), Some(2));
}

pub fn awaits() {
    let future = require_send(async {
        timed!("awaits", {
            pause().await;
            let inner = async { pause().await };
            inner.await;
            timed!("resumed", "7".parse::<u8>())
        })
    });
    assert_eq!(block_on(future), Ok(7));
    assert_eq!(calls(module_path!(), "awaits"), Some(1));
    assert_eq!(paths(module_path!(), "resumed"), ["awaits/resumed"]);
}

pub fn nested_awaits_keep_their_order() {
    let work = async {
        pause().await;
        timed!("leaf", note("leaf"));
    };
    let future = async { timed!("outer", timed!("middle", timed!("inner", work.await))) };
    assert_eq!(events_of(future, 2), ["leaf", "ready"]);
    assert_eq!(paths(module_path!(), "leaf"), ["outer/middle/inner/leaf"]);
}

pub fn an_async_block_is_timed_when_polled() {
    let future = timed!("lazy", async move {
        pause().await;
        timed!("in lazy", 1)
    });
    assert_eq!(calls(module_path!(), "lazy"), Some(0));
    assert_eq!(block_on(future), 1);
    assert_eq!(paths(module_path!(), "in lazy"), ["lazy/in lazy"]);
}
