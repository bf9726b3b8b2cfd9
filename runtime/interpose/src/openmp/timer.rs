//! What timing OpenMP needs of the runtime.

use timed_state_core::caller::FunctionAt;
use timed_state_core::probe::Guarded;
use timed_state_core::site::Site;
use timed_state_profile::Role;

/// Begins work for a call path on the calling thread, until its result drops.
pub type Adopt = Box<dyn Fn() -> Guarded + Send + Sync>;

pub trait Timer: Sync {
    /// The state of this name in OpenMP's group, defined now if it is new.
    fn define(&self, name: &str, role: Role, description: &str) -> &'static Site;

    /// The call path that the calling thread is in.
    fn current_path(&self) -> Adopt;

    /// Charges the time for which workers were idle to the innermost state.
    fn add_idle(&self, idle_ns: u64);

    /// The function at `address`, if this build can read symbols.
    fn function_at(&self, address: usize) -> Option<FunctionAt>;
}
