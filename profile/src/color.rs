use std::fmt;

use crate::stable_hash;

/// A state's colour. It prints as `#rrggbb`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Color([u8; 3]);

impl Color {
    /// The colour with these components.
    #[must_use]
    pub const fn rgb(red: u8, green: u8, blue: u8) -> Self {
        Self([red, green, blue])
    }

    /// Red, green and blue.
    #[must_use]
    pub const fn components(self) -> [u8; 3] {
        self.0
    }

    /// The colour of a state that names none: any hue, in a range of tones that takes dark text.
    pub(crate) fn derived(group: &str, name: &str) -> Self {
        let hash = stable_hash([group, name]);
        let hue = (hash >> 32) % 1536;
        let low = 70 + (hash >> 8) % 60;
        let high = 195 + (hash >> 20) % 45;
        let component = |peak: u64| {
            let distance = hue.abs_diff(peak).min(1536 - hue.abs_diff(peak));
            let strength = 512_u64.saturating_sub(distance).min(256);
            (low + (high - low) * strength / 256) as u8
        };
        Self([component(0), component(512), component(1024)])
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(f, "#{red:02x}{green:02x}{blue:02x}")
    }
}
