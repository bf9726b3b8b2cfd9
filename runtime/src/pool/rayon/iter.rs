//! Rayon cuts an iterator into pieces, and one thread takes each through the whole chain of adapters.
//! So adopting the path for the life of a piece covers the closures before us and after us alike.

use rayon::iter::plumbing::{
    Consumer, Folder, Producer, ProducerCallback, Reducer, UnindexedConsumer,
};
use rayon::iter::{IndexedParallelIterator, ParallelIterator};

use crate::{CallPath, Guard};

/// Adds [`in_call_path`](InCallPath::in_call_path) to parallel iterators.
pub trait InCallPath: ParallelIterator {
    /// Runs the whole chain below the state that calls this, wherever in the chain it stands.
    ///
    /// `flat_map`, `flatten`, `chain` and `skip` cut a chain into parts that run apart. Call this in
    /// each part: `rows.par_iter().in_call_path().flat_map(cells).in_call_path().for_each(work)`.
    fn in_call_path(self) -> Adopting<Self> {
        Adopting { inner: self, path: CallPath::current() }
    }
}

impl<I: ParallelIterator> InCallPath for I {}

/// A parallel iterator made by [`InCallPath::in_call_path`].
#[derive(Clone, Debug)]
#[must_use = "iterators do nothing unless they are consumed"]
pub struct Adopting<I> {
    inner: I,
    path: CallPath,
}

/// A consumer, a reducer, a producer or a callback, with the path for its pieces.
struct WithPath<'a, T>(T, &'a CallPath);

/// A piece at work: a folder or a sequential iterator.
struct Piece<T> {
    inner: T,
    _adopted: Guard,
}

impl<I: ParallelIterator> ParallelIterator for Adopting<I> {
    type Item = I::Item;

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        self.inner.drive_unindexed(WithPath(consumer, &self.path))
    }

    fn opt_len(&self) -> Option<usize> {
        self.inner.opt_len()
    }
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for Adopting<I> {
    fn len(&self) -> usize {
        self.inner.len()
    }

    fn drive<C: Consumer<I::Item>>(self, consumer: C) -> C::Result {
        self.inner.drive(WithPath(consumer, &self.path))
    }

    fn with_producer<B: ProducerCallback<I::Item>>(self, callback: B) -> B::Output {
        self.inner.with_producer(WithPath(callback, &self.path))
    }
}

impl<'a, T, C: Consumer<T>> Consumer<T> for WithPath<'a, C> {
    type Folder = Piece<C::Folder>;
    type Reducer = WithPath<'a, C::Reducer>;
    type Result = C::Result;

    fn split_at(self, index: usize) -> (Self, Self, Self::Reducer) {
        let (left, right, reducer) = self.0.split_at(index);
        (WithPath(left, self.1), WithPath(right, self.1), WithPath(reducer, self.1))
    }

    fn into_folder(self) -> Self::Folder {
        Piece { _adopted: self.1.adopt(), inner: self.0.into_folder() }
    }

    fn full(&self) -> bool {
        self.0.full()
    }
}

impl<T, C: UnindexedConsumer<T>> UnindexedConsumer<T> for WithPath<'_, C> {
    fn split_off_left(&self) -> Self {
        WithPath(self.0.split_off_left(), self.1)
    }

    fn to_reducer(&self) -> Self::Reducer {
        WithPath(self.0.to_reducer(), self.1)
    }
}

impl<T, R: Reducer<T>> Reducer<T> for WithPath<'_, R> {
    fn reduce(self, left: T, right: T) -> T {
        self.1.run(|| self.0.reduce(left, right))
    }
}

impl<T, F: Folder<T>> Folder<T> for Piece<F> {
    type Result = F::Result;

    fn consume(self, item: T) -> Self {
        Piece { inner: self.inner.consume(item), ..self }
    }

    fn consume_iter<I: IntoIterator<Item = T>>(self, items: I) -> Self {
        Piece { inner: self.inner.consume_iter(items), ..self }
    }

    fn complete(self) -> F::Result {
        self.inner.complete()
    }

    fn full(&self) -> bool {
        self.inner.full()
    }
}

impl<T, B: ProducerCallback<T>> ProducerCallback<T> for WithPath<'_, B> {
    type Output = B::Output;

    fn callback<P: Producer<Item = T>>(self, producer: P) -> B::Output {
        self.0.callback(WithPath(producer, self.1))
    }
}

impl<P: Producer> Producer for WithPath<'_, P> {
    type Item = P::Item;
    type IntoIter = Piece<P::IntoIter>;

    fn into_iter(self) -> Self::IntoIter {
        Piece { _adopted: self.1.adopt(), inner: self.0.into_iter() }
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let (left, right) = self.0.split_at(index);
        (WithPath(left, self.1), WithPath(right, self.1))
    }

    fn fold_with<F: Folder<P::Item>>(self, folder: F) -> F {
        self.1.run(|| self.0.fold_with(folder))
    }

    fn min_len(&self) -> usize {
        self.0.min_len()
    }

    fn max_len(&self) -> usize {
        self.0.max_len()
    }
}

impl<I: Iterator> Iterator for Piece<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.inner.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.inner.size_hint()
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Piece<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        self.inner.next_back()
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Piece<I> {}
