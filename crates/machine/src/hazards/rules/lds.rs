//! The rules of `gfxlens memory`, which need a launch.

macro_rules! lds_rules { ([$($rows:tt)*] $($behind:tt)*) => { rules! { [$($rows)*] [
    LdsRaceNoBarrier "L1" "lds-race-no-barrier" Error
        "no barrier stands between them"
        "Two waves touch the same bytes of LDS, at least one writes, and no barrier orders them. gfxlens \
        memory finds this by running the addresses of one workgroup. It is a warning if the workgroup's \
        size is only assumed, if a branch on the way was guessed, or if it shows with one set of trial \
        values only."
        "a missing barrier in shipped kernels, https://github.com/ROCm/aiter/pull/4995",
    LdsRaceNoWait "L2" "lds-race-no-wait" Error
        "the first may still be in flight when its wave signals the barrier"
        "A barrier does not wait for memory. So a wave must wait for its accesses to LDS, reads and copies \
        too, before it signals the barrier that is to order them against another wave's. A wait behind the \
        signal is too late. gfxlens memory finds this, with the same exceptions as for L1."
        "reads in flight at a barrier, https://github.com/triton-lang/triton/issues/11696",
    LdsRaceOwnCopy "L3" "lds-race-own-copy" Error
        "one is a copy, and no wait stands between them"
        "A wave's DS instructions keep their order, but a copy between global memory and LDS counts in \
        another counter. It needs a wait before the same wave touches its bytes. gfxlens memory finds this, \
        with the same exceptions as for L1."
        "weak waits for copies, https://github.com/ROCm/aiter/pull/5561",
    LdsOutOfBounds "L4" "lds-out-of-bounds" Warning
        "it goes beyond the workgroup's LDS"
        "The hardware drops a write beyond the allocation, and a read gives 0. The allocation is rounded \
        up, so such code may seem to work. Some kernels drop lanes this way on purpose. gfxlens memory finds \
        this. If the dynamic LDS is not known, an instruction that lies wholly behind the static LDS is \
        taken to use that."
        "AMD's ISA manuals, \"Out-of-Range behavior\"",
] $($behind)* } } }
