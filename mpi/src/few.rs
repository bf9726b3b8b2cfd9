//! Room for the few handles or statuses of a usual call, without an allocation.

use std::mem::MaybeUninit;

const ON_THE_STACK: usize = 32;

/// Gives `work` room for `count` values.
#[inline(always)]
pub(crate) fn with_room<T, R>(count: usize, work: impl FnOnce(&mut [MaybeUninit<T>]) -> R) -> R {
    let (mut few, mut many) = ([const { MaybeUninit::uninit() }; ON_THE_STACK], Vec::new());
    work(few.get_mut(..count).unwrap_or_else(|| {
        many.reserve_exact(count);
        &mut many.spare_capacity_mut()[..count]
    }))
}

/// Gives `work` a copy of `values`.
#[inline(always)]
pub(crate) fn with_copy<T: Copy, R>(values: &[T], work: impl FnOnce(&[T]) -> R) -> R {
    with_room(values.len(), |room| {
        room.iter_mut().zip(values).for_each(|(place, &value)| _ = place.write(value));
        // SAFETY: each of the places has just been written.
        work(unsafe { std::slice::from_raw_parts(room.as_ptr().cast(), values.len()) })
    })
}
