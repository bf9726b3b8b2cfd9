//! `declare_states!`.

use timed_state::{Color, Role, State, declare_states, snapshot, timed, timed_state};

const BEFORE: u32 = line!();
declare_states! {
    #[states(group = "comm", role = collective)]
    enum Comm {
        /// Ghost cells.
        #[state(name = "halo exchange", role = point_to_point, color = "#1f77b4")]
        Halo,
        #[cfg(any())]
        #[state(name = "Residual")]
        Absent,
        #[cfg(not(any()))]
        Residual,
        #[state(group = "other")]
        r#Loop,
    }

    #[derive(Clone, Copy, Default, PartialOrd, Ord, std::fmt::Debug)]
    #[repr(i8)]
    enum Numbered {
        High = 100,
        #[cfg(any())]
        Absent,
        #[default]
        Low = -3,
        Next,
    }

    enum Empty {}

    enum AllAbsent {
        #[cfg(any())]
        Absent,
    }

    #[cfg(any())]
    enum Empty { Absent }
}

pub fn variants_are_described() {
    assert_eq!((Comm::COUNT, Comm::ALL), (3, [Comm::Halo, Comm::Residual, Comm::Loop]));
    let [halo, residual, other] = Comm::ALL.map(|variant| variant.state().info());
    assert_eq!((&*halo.group, &*halo.name), ("comm", "halo exchange"));
    assert_eq!((halo.role, halo.color), (Role::PointToPoint, Color::rgb(0x1f, 0x77, 0xb4)));
    assert_eq!((&*halo.description, halo.line), ("Ghost cells.", BEFORE + 6));
    assert_eq!((&*residual.name, residual.role), ("Residual", Role::Collective));
    assert_eq!((&*other.group, &*other.name), ("other", "Loop"));
    assert_eq!(State::new("comm", "Residual"), Comm::Residual.into());
}

pub fn every_way_to_enter_counts() {
    #[timed_state(state = Comm::Halo)]
    fn post() -> timed_state::Span {
        Comm::Residual.start()
    }
    let before = snapshot();
    drop(Comm::Halo.enter());
    timed!(Comm::Halo, post()).stop();
    let phase = snapshot() - before;
    assert_eq!(Comm::ALL.map(|variant| phase.get(variant).calls()), [3, 1, 0]);
}

pub fn discriminants_and_derives_pass_through() {
    assert_eq!(Numbered::ALL.map(|variant| variant as i8), [100, -3, -2]);
    assert_eq!(Numbered::ALL.map(|variant| variant.state().info().name), ["High", "Low", "Next"]);
    assert!(Numbered::default() < Numbered::High);
    assert_eq!((size_of::<Numbered>(), &*Numbered::Low.state().info().group), (1, "Numbered"));
}

pub fn empty_enums() {
    assert_eq!((Empty::COUNT, Empty::ALL), (0, []));
    assert_eq!((AllAbsent::COUNT, AllAbsent::ALL), (0, []));
}
