//! Typed indices, so that an instruction, a block and a loop cannot be taken for one another.

use std::fmt::Debug;
use std::marker::PhantomData;
use std::ops::{Add, Deref, DerefMut, Index, IndexMut, Range, RangeFrom, RangeTo, Sub};

/// An index into one kind of table.
pub trait Id: Copy + Ord + Debug {
    /// The one at `index`, counted from 0.
    fn new(index: usize) -> Self;

    /// Its place, counted from 0.
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// The one at place 0.
            pub const FIRST: Self = Self(0);

            /// The one at `index`, counted from 0. The limits on inputs keep that within 32 bits.
            #[inline]
            pub const fn new(index: usize) -> Self {
                debug_assert!(index <= u32::MAX as usize);
                Self(index as u32)
            }

            /// Its place, counted from 0.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }

            /// This one and the later ones before `end`.
            #[inline]
            pub const fn until(self, end: Self) -> Ids<Self> {
                Ids { start: self, end }
            }

            /// The one that is `count` places earlier, or else the first.
            #[inline]
            pub const fn saturating_sub(self, count: usize) -> Self {
                Self::new(self.index().saturating_sub(count))
            }
        }

        impl Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self::new(index)
            }

            #[inline]
            fn index(self) -> usize {
                self.index()
            }
        }

        impl Add<usize> for $name {
            type Output = Self;

            #[inline]
            fn add(self, count: usize) -> Self {
                Self::new(self.index() + count)
            }
        }

        impl Sub<usize> for $name {
            type Output = Self;

            #[inline]
            fn sub(self, count: usize) -> Self {
                Self::new(self.index() - count)
            }
        }

        impl Sub for $name {
            type Output = usize;

            #[inline]
            fn sub(self, earlier: Self) -> usize {
                self.index() - earlier.index()
            }
        }
    )*};
}

ids! {
    /// An instruction of a function, in the order of the code.
    InstId,
    /// A block of a function, in the order of the code.
    BlockId,
    /// A loop of a function. Each comes before the loops inside it.
    LoopId,
}

/// A run of indices. A `Range` of them would be no iterator.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ids<I> {
    /// The first.
    pub start: I,
    /// The one behind the last.
    pub end: I,
}

impl<I: Id> Ids<I> {
    /// Whether `id` is one of them.
    #[inline]
    pub fn contains(&self, id: &I) -> bool {
        (self.start..self.end).contains(id)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }
}

impl<I: Id> Iterator for Ids<I> {
    type Item = I;

    #[inline]
    fn next(&mut self) -> Option<I> {
        let first = self.start;
        (first < self.end).then(|| {
            self.start = I::new(first.index() + 1);
            first
        })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = self.end.index().saturating_sub(self.start.index());
        (count, Some(count))
    }
}

impl<I: Id> DoubleEndedIterator for Ids<I> {
    #[inline]
    fn next_back(&mut self) -> Option<I> {
        (self.start < self.end).then(|| {
            self.end = I::new(self.end.index() - 1);
            self.end
        })
    }
}

impl<I: Id> ExactSizeIterator for Ids<I> {}

/// A table with an entry for each `I`. A part of it is a plain slice, which counts from its own start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdVec<I, T>(Vec<T>, PhantomData<I>);

impl<I: Id, T> IdVec<I, T> {
    /// `count` copies of `value`.
    pub fn filled(value: T, count: usize) -> Self
    where
        T: Clone,
    {
        vec![value; count].into()
    }

    /// The entry of `id`, unless that lies behind the end.
    #[inline]
    pub fn get(&self, id: I) -> Option<&T> {
        self.0.get(id.index())
    }

    /// The index behind the last entry.
    #[inline]
    pub fn end(&self) -> I {
        I::new(self.0.len())
    }

    /// The indices of all entries.
    #[inline]
    pub fn ids(&self) -> Ids<I> {
        Ids { start: I::new(0), end: self.end() }
    }

    /// Each entry with its index.
    #[inline]
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (I, &T)> + Clone {
        self.ids().zip(&self.0)
    }
}

impl<I, T> Default for IdVec<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T> From<Vec<T>> for IdVec<I, T> {
    fn from(entries: Vec<T>) -> Self {
        Self(entries, PhantomData)
    }
}

impl<I, T> FromIterator<T> for IdVec<I, T> {
    fn from_iter<E: IntoIterator<Item = T>>(entries: E) -> Self {
        Vec::from_iter(entries).into()
    }
}

impl<'a, I, T> IntoIterator for &'a IdVec<I, T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl<I, T> IntoIterator for IdVec<I, T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<I, T> Deref for IdVec<I, T> {
    type Target = Vec<T>;

    #[inline]
    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<I, T> DerefMut for IdVec<I, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

macro_rules! index_by {
    ($($key:ident: $type:ty => $output:ty, $place:expr;)*) => {$(
        impl<I: Id, T> Index<$type> for IdVec<I, T> {
            type Output = $output;

            #[inline]
            fn index(&self, $key: $type) -> &$output {
                &self.0[$place]
            }
        }

        impl<I: Id, T> IndexMut<$type> for IdVec<I, T> {
            #[inline]
            fn index_mut(&mut self, $key: $type) -> &mut $output {
                &mut self.0[$place]
            }
        }
    )*};
}

index_by! {
    id: I => T, id.index();
    ids: Ids<I> => [T], ids.start.index()..ids.end.index();
    ids: Range<I> => [T], ids.start.index()..ids.end.index();
    ids: RangeFrom<I> => [T], ids.start.index()..;
    ids: RangeTo<I> => [T], ..ids.end.index();
}
