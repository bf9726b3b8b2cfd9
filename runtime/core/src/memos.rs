//! Room for the data of services, under a lock that is there anyway.

use std::any::Any;

/// At most one value of each type. A service keeps its values apart from the others' by giving them private types.
#[derive(Default)]
pub struct Memos(Vec<Box<dyn Any + Send>>);

impl Memos {
    /// The value of this type, which begins as its default.
    pub fn get<T: Any + Send + Default>(&mut self) -> &mut T {
        let known = self.0.iter().position(|memo| memo.is::<T>());
        let at = known.unwrap_or_else(|| {
            self.0.push(Box::new(T::default()));
            self.0.len() - 1
        });
        self.0[at].downcast_mut().expect("it has this type")
    }
}
