//! The catalogue of rules. The distances are with the GPUs, in `gpus`.
//!
//! "LLVM" as a source is `llvm/lib/Target/AMDGPU` of version 24. No rule was tried on a GPU.

#[macro_use]
mod gfx1250;
#[macro_use]
mod gfx9;
#[macro_use]
mod lds;
#[macro_use]
mod rdna;

/// How bad a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// One source asks for it, and a better one does not.
    Note,
    /// It may be harmless, or some version of LLVM emits it.
    Warning,
    /// The results can be wrong.
    Error,
}

/// What is known of a rule.
#[derive(Debug)]
pub struct About {
    /// Such as `W1`.
    pub id: &'static str,
    /// Such as `wmma-result-as-factor`.
    pub name: &'static str,
    /// That of its findings, unless its explanation names an exception.
    pub severity: Severity,
    /// A finding in words. `{r}` stands for the register and `{d}` for the distance.
    pub finding: &'static str,
    /// What it asks for, and why.
    pub explanation: &'static str,
    /// What the rule rests on, with a URL or a section of a manual.
    pub source: &'static str,
}

/// Takes lists of rows in brackets. The macro of a family stands for its own list.
macro_rules! rules {
    ([$($rows:tt)*] $family:ident $($rest:tt)*) => { $family! { [$($rows)*] $($rest)* } };
    ([$($rows:tt)*] [$($more:tt)*] $($rest:tt)*) => { rules! { [$($rows)* $($more)*] $($rest)* } };
    ([$($variant:ident $id:literal $name:literal $severity:ident $finding:literal $explanation:literal $source:expr,)*]) => {
        /// A rule.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule { $(#[doc = concat!($id, ", `", $name, "`.")] $variant,)* }

        impl Rule {
            /// All, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
        }

        const ABOUT: &[About] = &[$(About {
            id: $id,
            name: $name,
            severity: Severity::$severity,
            finding: $finding,
            explanation: $explanation,
            source: $source,
        },)*];
    };
}

impl Rule {
    /// Its row of the catalogue.
    pub fn about(self) -> &'static About {
        &ABOUT[self as usize]
    }

    /// Whether `memory` applies it, and not `check`.
    pub fn needs_launch(self) -> bool {
        (Self::LdsRaceNoBarrier..=Self::LdsOutOfBounds).contains(&self)
    }

    /// Whether it is about what stands right beside an instruction, or about the order of tensor copies.
    /// Reordering keeps both as they were.
    pub fn survives_reordering(self) -> bool {
        matches!(
            self,
            Rule::GetregNotIdle
                | Rule::AsyncBarrierArrive
                | Rule::TensorDrain
                | Rule::EntryPrologue
                | Rule::SetregModeNops
                | Rule::PermPk16Successor
                | Rule::MatrixReuse
        )
    }

    /// By its name or ID, in any letter case, with `-` or `_`.
    pub fn find(text: &str) -> Option<Self> {
        let text = text.trim().replace('_', "-");
        let is_named = |rule: &Self| {
            [rule.about().id, rule.about().name].iter().any(|name| name.eq_ignore_ascii_case(&text))
        };
        Self::ALL.iter().copied().find(is_named)
    }
}

/// A set of rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RuleSet(u128);

const _: () = assert!(Rule::ALL.len() <= u128::BITS as usize);

impl RuleSet {
    /// Whether it has `rule`.
    pub fn contains(self, rule: Rule) -> bool {
        self.0 >> rule as u8 & 1 == 1
    }
}

impl FromIterator<Rule> for RuleSet {
    fn from_iter<I: IntoIterator<Item = Rule>>(rules: I) -> Self {
        Self(rules.into_iter().fold(0, |set, rule| set | 1 << rule as u8))
    }
}

macro_rules! llvm_file {
    ($name:literal) => {
        concat!(
            "LLVM, https://github.com/llvm/llvm-project/blob/main/llvm/lib/Target/AMDGPU/",
            $name
        )
    };
}

/// An issue or a pull request: GitHub forwards from the one to the other.
macro_rules! llvm_thread {
    ($number:literal) => {
        concat!("https://github.com/llvm/llvm-project/issues/", $number)
    };
}

const HAZARDS: &str = llvm_file!("GCNHazardRecognizer.cpp");
const WAITS: &str = llvm_file!("SIInsertWaitcnts.cpp");
const FEATURES: &str = llvm_file!("AMDGPU.td");
const USAGE: &str = "LLVM's guide, https://llvm.org/docs/AMDGPUUsage.html";
const NOP_TABLE: &str = "AMD's CDNA4 ISA guide, section 4.5, table 11";
const MFMA_TABLE: &str = "AMD's CDNA4 ISA guide, section 7.6, table 38, with the distances of LLVM";

rules! {
    [
    WaveSizeUnsupported "K1" "wave-size-unsupported" Error ""
        "The descriptor or the metadata asks for a wave size that the GPU lacks. gfx6 to gfx9 have only \
        wave64, and gfx1250 and gfx1251 only wave32. Clang refuses this, but the assembler does not."
        concat!("a report, ", llvm_thread!(97633)),
    WaveSizeMismatch "K2" "wave-size-mismatch" Error ""
        "The descriptor, the metadata and the code disagree on the wave size. The hardware obeys the \
        descriptor and the runtime the metadata. The code shows its size by how it changes EXEC, so \
        code that never does shows none."
        "a report, https://github.com/ROCm/rocm-systems/issues/6506",
    RegisterBeyondAllocation "K3" "register-beyond-allocation" Error ""
        "An instruction names a register that the descriptor does not allocate. Where VGPRs and AGPRs \
        share a file, a VGPR from accum_offset on is another name for an AGPR. That is a warning if the \
        code names no AGPR, as in some kernels that are written by hand."
        USAGE,
    ReservedRegisterUsed "K4" "reserved-register-used" Error ""
        "An instruction names a register that the metadata reserves for tools, by its \
        .amdgpu_tools.reserved_* keys."
        "a proposal for LLVM, https://reviews.llvm.org/D17764",
    CannotLaunch "K5" "cannot-launch" Error ""
        "Not even one workgroup of the kernel's size fits, for lack of registers, LDS or wave slots. If \
        the kernel only states a maximum size and a smaller workgroup fits, this is a note."
        USAGE,
    ImpossibleFeature "K6" "impossible-feature" Error ""
        "The target ID or the descriptor turns on something that the GPU lacks: xnack, sramecc, WGP mode \
        or threadgroup split. Or the target is generic, and the code object is older than version 6. \
        Turning off what the GPU lacks is a warning."
        USAGE,
    MetadataMismatch "K7" "metadata-mismatch" Warning ""
        "The metadata states more registers than the descriptor allocates, or another size of LDS or \
        scratch. The runtime sizes the launch by the metadata."
        USAGE,
    NoKernel "K8" "no-kernel" Note ""
        "A code object holds no kernel. Libraries have such objects as a matter of course, but LLVM also \
        silently drops a kernel that asks for a wave size which its GPU lacks."
        concat!("a report, ", llvm_thread!(97633)),
    RunsOffEnd "K9" "runs-off-end" Error ""
        "A path reaches the end of a kernel or declared function without s_endpgm or a return, so the \
        wave goes on with whatever lies behind it. A trap ends a path, and so does a call with nothing \
        behind it, since it may not return. An empty body and a bare run of instructions are exempt. A \
        branch to the very end is a warning: LLVM emits one for a case that it takes to be unreachable."
        "AMD's ISA manuals, \"Program Flow Control\"",
    NoActiveLane "K10" "no-active-lane" Error
        "EXEC is 0 here, so this does nothing"
        "Every path here has passed a branch that shows EXEC to be 0, and has not written it since. A \
        register allocator has put spills there, behind a loop over the lanes. Code that sets EXEC to 0 \
        itself is taken to mean it."
        "https://github.com/llvm/llvm-project/issues/166657",
    StackTooSmall "K11" "stack-too-small" Warning ""
        "A kernel that calls through a pointer or recursively has a dynamic stack. HIP gives that 1,024 \
        bytes unless hipLimitStackSize is raised, and a larger frame overwrites another wave's scratch. A \
        listing states each frame. A code object shows only part of some."
        "https://github.com/ROCm/rocm-libraries/issues/12473",
    UndefinedSymbol "K12" "undefined-symbol" Error ""
        "The linker leaves a symbol undefined without a word, and the code object then does not load. A \
        weak one is no fault, nor is one that no relocation uses. A variable is a warning, since a host may define it before loading."
        "https://github.com/ROCm/legacy-rocm-build/issues/2985",
    ]
    gfx1250_rules gfx9_rules rdna_rules lds_rules
    [
    ClauseExtent "B2" "clause-extent" Warning
        "the clause runs past the end of its block, or into another kind of instruction"
        "s_clause N covers the next N+1 instructions, which must be accesses of one kind in one block."
        concat!("the output of LLVM 22, 23 and 24; ", llvm_file!("SIInsertHardClauses.cpp")),
    MatrixReuse "B3" "matrix-reuse" Warning
        "{r} is marked for reuse by a WMMA, but changes or is not what the next one reads"
        "matrix_a_reuse and matrix_b_reuse promise that the next WMMA has the same operand."
        concat!("LLVM, ", llvm_thread!(204050)),

    LoadResultRead "C1" "load-result-read" Error
        "{r} is read while a load may still be writing it"
        "A load's result is there only after a wait on its counter. Loads of one kind return in order, so \
        the count may be the number of later ones. Scalar loads do not, and need a wait for 0. A flat load \
        needs both of its counters. A return from a function counts as a read of every register. On gfx8, \
        where every global access is flat, a missing lgkmcnt is a \
        warning, and only if the address seems to lie in LDS."
        WAITS,
    LoadResultOverwritten "C2" "load-result-overwritten" Error
        "{r} is written while a load may still be writing it"
        "The load could land last. Before gfx12, a vector memory load may overwrite another, since they \
        return in order. An LDS load that overwrites another is a warning."
        WAITS,
    FunctionEntryWait "C3" "function-entry-wait" Warning
        "the function does not start by waiting for its caller's loads"
        "By LLVM's calling convention, the caller leaves its loads outstanding."
        WAITS,
    SystemStoreWait "C4" "system-store-wait" Note
        "a store of system scope does not wait for earlier accesses"
        "On gfx1200 and gfx1201, LLVM waits for loadcnt, kmcnt and storecnt before a store with \
        scope:SCOPE_SYS, unless that serves as an atomic store. The instruction does not tell which it is."
        llvm_file!("SIMemoryLegalizer.cpp"),
    LdsStoreAtBarrier "C5" "lds-store-at-barrier" Warning
        "a store to LDS may be outstanding at this barrier"
        "A barrier does not wait for memory, so a wave that it releases can read the old value. LLVM 22 and \
        23 drop this wait at the head of some loops. It is harmless if no other wave reads the store before \
        a later barrier, which cannot be told without addresses. It is a note where only a wave with no \
        active lane skips the wait."
        "https://github.com/llvm/llvm-project/pull/220357",
    CopyNotAwaited "C6" "copy-not-awaited" Warning
        "a copy to LDS passes this barrier and a read of LDS, and is never awaited"
        "The copy reaches the end of the kernel, or itself, with no wait on its counter at all. Each wave \
        waits only for its own copies, so the wait belongs before the barrier. A wait that comes too late \
        is not found."
        "https://github.com/ROCm/rocm-systems/pull/9949",
    LdsReadBehindLoad "C7" "lds-read-behind-load" Note
        "LDS is read with no wait since a load to LDS"
        "Up to gfx10, a load to LDS is in vmcnt, and a read of its data must wait for it. This read may \
        well be of other data."
        WAITS,
    ReplaySourceOverwritten "X1" "replay-source-overwritten" Error
        "{r} is written while an access that reads it may be replayed"
        "On gfx1250 with bit 25 of MODE set, an access is replayed after a page fault. Its sources, EXEC \
        included, must survive until it leaves xcnt. Another vector memory instruction may overwrite \
        them, and in the compiler profile that stands for the wait."
        WAITS,
    AtomicReplayed "X2" "atomic-replayed" Warning
        "an atomic may be replayed along with an earlier access"
        "On gfx1250 with bit 25 of MODE set, an atomic must not be repeated after a page fault, so xcnt \
        must be 0 before it. LLVM does the same for volatile accesses, which the instruction does not tell \
        from others."
        llvm_file!("SIMemoryLegalizer.cpp"),
    ExpertValuResult "E1" "expert-valu-result" Error
        "a memory instruction touches {r} while the VALU may still be writing it"
        "In expert scheduling mode, the hardware does not hold memory instructions for vector results. \
        va_vdst is in order only within a pipe: matrix, transcendental, f64, and the rest. The compiler \
        profile accepts the further order that LLVM 24 assumes."
        WAITS,
    ExpertValuSource "E2" "expert-valu-source" Error
        "a load writes {r} while the VALU may still be reading it"
        "In expert scheduling mode, a load must also wait for va_vdst if it overwrites a source. LLVM 22 \
        and 23 do not; wrong results were reported."
        "LLVM 24, and a report of wrong results, https://github.com/ROCm/llvm-project/issues/1793",
    ExpertMemorySource "E3" "expert-memory-source" Error
        "{r} is written while a memory instruction may still be reading it"
        "In expert scheduling mode, the sources of a memory instruction must survive until it leaves \
        vm_vsrc. That is in order within LDS, within flat, global and scratch, and within buffers."
        WAITS,
    ]
}
