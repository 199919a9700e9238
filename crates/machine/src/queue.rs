//! Distances and counters as one idea.
//!
//! An instruction enters some queues, and ages with each later entry of the same queue. A use of its
//! registers is safe once it is old enough, or once a wait has retired it.

use gfxlens_isa::Name;

use crate::counters::{Counter, Scheme};
use crate::effects::Described;
use crate::kinds::Kinds;

macro_rules! queues {
    ($($(#[$doc:meta])* $variant:ident in $counter:expr,)*) => {
        /// The operations of one counter that complete in order with each other, or the instructions that
        /// one kind of distance counts.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Queue {
            $($(#[$doc])* $variant,)*
        }

        impl Queue {
            /// All, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The counter that a wait for it names. `None` for a distance.
            #[inline]
            pub fn counter(self) -> Option<Counter> {
                use Counter::*;
                match self {
                    $(Self::$variant => $counter,)*
                }
            }
        }
    };
}

// Which operations keep their order is from LLVM's `SIInsertWaitcnts`. Those of one counter stand together.
queues! {
    /// Each instruction is one, and `s_nop N` is N+1.
    WaitStates in None,
    /// Each vector instruction is one.
    ValuSlots in None,
    /// Each vector instruction but `v_nop` is one.
    ValuSlotsWithoutNops in None,
    /// Each ALU instruction that writes an SGPR is one.
    SgprWrites in None,
    /// Before gfx12 cache operations, and on gfx9 flat accesses.
    UnorderedLoads in Some(Load),
    /// Vector loads. Before gfx10, vector stores too.
    Loads in Some(Load),
    /// Vector stores, but for those to scratch.
    Stores in Some(Store),
    /// Stores to scratch.
    ScratchStores in Some(Store),
    /// Before gfx12 scalar memory, messages and GDS, and on gfx9 flat accesses.
    UnorderedDs in Some(Ds),
    /// LDS accesses.
    Lds in Some(Ds),
    /// From gfx12 on, scalar memory and messages.
    Scalar in Some(Km),
    /// Async copies to LDS.
    AsyncLoads in Some(Async),
    /// Async copies from LDS.
    AsyncStores in Some(Async),
    /// Tensor copies.
    TensorCopies in Some(Tensor),
    /// The translation of scalar addresses.
    ScalarAddresses in Some(X),
    /// The translation of vector addresses.
    VectorAddresses in Some(X),
    /// The reading of the VGPRs of DS instructions.
    LdsSources in Some(VmVsrc),
    /// The reading of the VGPRs of flat, global and scratch instructions.
    FlatSources in Some(VmVsrc),
    /// The reading of the VGPRs of buffer instructions.
    BufferSources in Some(VmVsrc),
    /// The vector instructions that have no pipe of their own.
    Core in Some(VaVdst),
    /// The matrix unit.
    Xdl in Some(VaVdst),
    /// Transcendentals.
    Trans in Some(VaVdst),
    /// Most f64 instructions.
    F64 in Some(VaVdst),
}

impl Queue {
    /// How many there are.
    pub const COUNT: usize = Self::ALL.len();

    /// Those of `va_vdst`.
    pub const PIPES: [Self; 4] = [Self::Core, Self::Xdl, Self::Trans, Self::F64];

    /// Those that a wait for `counter` applies to, on some GPU.
    #[inline]
    pub fn of(counter: Counter) -> &'static [Self] {
        match counter {
            Counter::Load => &[Self::UnorderedLoads, Self::Loads],
            Counter::Store => &[Self::Stores, Self::ScratchStores],
            Counter::Ds => &[Self::UnorderedDs, Self::Lds],
            Counter::Km => &[Self::Scalar],
            Counter::Async => &[Self::AsyncLoads, Self::AsyncStores],
            Counter::Tensor => &[Self::TensorCopies],
            Counter::X => &[Self::ScalarAddresses, Self::VectorAddresses],
            Counter::VmVsrc => &[Self::LdsSources, Self::FlatSources, Self::BufferSources],
            Counter::VaVdst => &Self::PIPES,
        }
    }

    /// Otherwise nothing ages in it, and only a wait for 0 retires anything.
    #[inline]
    pub fn is_in_order(self) -> bool {
        !matches!(
            self,
            Self::UnorderedLoads | Self::UnorderedDs | Self::Scalar | Self::ScalarAddresses
        )
    }

    /// Whether an access has delivered its result when it leaves this queue. Copies deliver none.
    #[inline]
    pub fn is_completion(self) -> bool {
        matches!(self.counter(), Some(Counter::Load | Counter::Store | Counter::Ds | Counter::Km))
    }

    /// Whether a GPU with these counters puts anything in it.
    pub fn exists_in(self, scheme: Scheme) -> bool {
        match self {
            Self::UnorderedLoads | Self::UnorderedDs => scheme < Scheme::Gfx12,
            Self::Stores | Self::ScratchStores => scheme > Scheme::Gfx9,
            _ if matches!(self.counter(), None | Some(Counter::Load | Counter::Ds)) => true,
            _ => scheme == Scheme::Gfx12,
        }
    }
}

/// How far a vector instruction has come in `va_vdst`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct VectorAge {
    /// The later operations that complete after it.
    pub later: u8,
    /// For a transcendental, the later vector operations of any pipe.
    vectors_since: u8,
    /// For an instruction of the core pipe, whether a WMMA has followed.
    is_behind_xdl: bool,
    /// Whether it is a WMMA that keeps no order with other pipes.
    is_unordered: bool,
}

/// LLVM 24 takes a WMMA with at least this many VGPRs in its result to complete behind all earlier vector
/// instructions, and before later ones of the core pipe (llvm/llvm-project#218326).
const ORDERED_WMMA_VGPRS: u8 = 8;

impl Described<'_> {
    /// Whether it is a WMMA by which LLVM 24 orders the pipes of `va_vdst`.
    pub fn orders_pipes(self) -> bool {
        let result = self.instruction.register(Name::Dst);
        self.kinds.contains(Kinds::XDL) && result.is_some_and(|it| it.count >= ORDERED_WMMA_VGPRS)
    }
}

impl VectorAge {
    /// `va_vdst` counts no further.
    pub const LARGEST: u8 = gfxlens_isa::syntax::ALU_WAIT_FIELDS.va_vdst.largest() as u8;

    /// That of an instruction which has just issued.
    pub fn of(described: Described<'_>) -> Self {
        let is_unordered = described.kinds.contains(Kinds::XDL) && !described.orders_pipes();
        Self { is_unordered, ..Self::default() }
    }

    /// The operations that an instruction adds to its pipe. A scaled WMMA is two. The sequencer may discard
    /// a `v_nop`, on which LLVM 24 nevertheless relies.
    pub fn operations(kinds: Kinds, is_strict: bool) -> u8 {
        match kinds.contains(Kinds::SCALED_WMMA) {
            true => 2,
            false => u8::from(!is_strict || !kinds.contains(Kinds::V_NOP)),
        }
    }

    /// Notes a later vector instruction behind one of the pipe `own`. Unless `is_strict`, it relies on the
    /// orders between pipes that LLVM 24 does.
    pub fn pass(&mut self, own: Queue, later: Described<'_>, is_strict: bool) {
        let (Some(pipe), count) = (later.events.pipe, Self::operations(later.kinds, is_strict))
        else {
            return;
        };
        let completes_later = match (own, pipe) {
            _ if own == pipe => true,
            _ if is_strict || self.is_unordered => false,
            (Queue::Xdl, Queue::Core) => true,
            (Queue::Core, Queue::Xdl) => {
                later.orders_pipes() && std::mem::replace(&mut self.is_behind_xdl, true)
            }
            _ => false,
        };
        if completes_later {
            self.later = Self::LARGEST.min(self.later + count);
        }
        if own == Queue::Trans && !is_strict {
            self.vectors_since = Self::LARGEST.min(self.vectors_since + count);
        }
        if self.vectors_since == Self::LARGEST {
            self.later = Self::LARGEST;
        }
    }

    /// What holds where two paths meet.
    pub fn least(self, other: Self) -> Self {
        Self {
            later: self.later.min(other.later),
            vectors_since: self.vectors_since.min(other.vectors_since),
            is_behind_xdl: self.is_behind_xdl && other.is_behind_xdl,
            is_unordered: self.is_unordered || other.is_unordered,
        }
    }
}
