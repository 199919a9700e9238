//! The catalogue of rules. The distances are with the GPUs, in `gpus`.
//!
//! "LLVM" as a source is `llvm/lib/Target/AMDGPU` of version 24. No rule was tried on a GPU.

/// How bad a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// Some source asks for it, but no LLVM does.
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
    /// Where the rule is from.
    pub source: &'static str,
}

macro_rules! rules {
    ($($variant:ident $id:literal $name:literal $severity:ident $finding:literal $explanation:literal $source:expr,)*) => {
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

const HAZARDS: &str = "LLVM, GCNHazardRecognizer.cpp";
const WAITS: &str = "LLVM, SIInsertWaitcnts.cpp";
const USAGE: &str = "LLVM, \"User Guide for AMDGPU Backend\"";

rules! {
    WaveSizeUnsupported "K1" "wave-size-unsupported" Error ""
        "The descriptor or the metadata asks for a wave size that the GPU lacks. gfx6 to gfx9 have only \
        wave64, and gfx1250 and gfx1251 only wave32. Clang refuses this, but the assembler does not."
        "llvm/llvm-project#97633",
    WaveSizeMismatch "K2" "wave-size-mismatch" Error ""
        "The descriptor, the metadata and the code disagree on the wave size. The hardware obeys the \
        descriptor and the runtime the metadata. The code shows its size by how it changes EXEC, so \
        code that never does shows none."
        "ROCm/rocm-systems#6506",
    RegisterBeyondAllocation "K3" "register-beyond-allocation" Error ""
        "An instruction names a register that the descriptor does not allocate. Where VGPRs and AGPRs \
        share a file, a VGPR from accum_offset on is another name for an AGPR. That is a warning if the \
        code names no AGPR, as in some kernels that are written by hand."
        USAGE,
    ReservedRegisterUsed "K4" "reserved-register-used" Error ""
        "An instruction names a register that the metadata reserves for tools, by its \
        .amdgpu_tools.reserved_* keys."
        "LLVM review D17764",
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
        "llvm/llvm-project#97633",
    RunsOffEnd "K9" "runs-off-end" Error ""
        "A path reaches the end of a kernel or declared function without s_endpgm or a return, so the \
        wave goes on with whatever lies behind it. A trap ends a path, and so does a call with nothing \
        behind it, since it may not return. An empty body and a bare run of instructions are exempt. A \
        branch to the very end is a warning: LLVM emits one for a case that it takes to be unreachable."
        "AMD's ISA manuals, \"Program Flow Control\"",

    WmmaResultAsFactor "W1" "wmma-result-as-factor" Error
        "{r} is read as A, B or index {d} after a WMMA writes it"
        "On gfx1250 and gfx1251, a WMMA runs beside later vector instructions with no interlock. Before \
        another reads its result as A, B or the sparse index, K+1 vector instructions must pass. K is 1 \
        to 16, by the producer and the silicon. Scalar and memory instructions do not count. A result \
        that is read as C needs no distance. On gfx1251, 8 to 15 after a mixed form whose A is FP4 is a \
        warning in all W rules, since LLVM pads only that far."
        HAZARDS,
    WmmaResultRead "W2" "wmma-result-read" Error
        "{r} is read {d} after a WMMA writes it"
        "Before the VALU reads the result of a WMMA, K vector instructions must pass. See W1 for K."
        HAZARDS,
    WmmaResultOverwritten "W3" "wmma-result-overwritten" Error
        "{r} is written {d} after a WMMA writes it"
        "Before the VALU overwrites the result of a WMMA, K vector instructions must pass. See W1 for K."
        HAZARDS,
    WmmaFactorOverwritten "W4" "wmma-factor-overwritten" Error
        "{r} is written {d} after a WMMA reads it as A, B or index"
        "A WMMA goes on reading A, B and the index while K vector instructions pass. See W1 for K."
        HAZARDS,
    WmmaAddendOverwritten "W5" "wmma-addend-overwritten" Error
        "{r} is written {d} after a WMMA reads it as C"
        "A WMMA goes on reading C while K vector instructions pass. LLVM 22 to 24 do not pad this, so \
        compiled code can have it; wrong results were reported. See W1 for K."
        "llvm/llvm-project#222932",
    WmmaScale "W6" "wmma-scale" Note
        "{r}, a scale of a WMMA, is touched {d} after a WMMA"
        "The scales of a WMMA are assumed to need the distances of A and B. No LLVM pads them."
        "an assumption",
    ValuWmmaResultAsFactor "W7" "valu-wmma-result-as-factor" Error
        "{r} is read as A, B or index {d} after a WMMA writes it"
        "The f32 and f64 WMMAs run on the VALU. Between one of them and another WMMA, one vector \
        instruction must pass if a result becomes A, B or the index."
        HAZARDS,
    TransResultRead "T1" "trans-result-read" Error
        "{r} is read {d} after a transcendental writes it"
        "On gfx1250 and gfx1251, a transcendental runs beside the next vector instruction, which may \
        not read its result. In the T rules, the other half of the same VGPR gives a note."
        HAZARDS,
    TransSourceOverwritten "T2" "trans-source-overwritten" Error
        "{r} is written {d} after a transcendental reads it"
        "The vector instruction after a transcendental may not overwrite its source. LLVM misses this \
        if that is a VOPD pair, which is then a warning."
        HAZARDS,
    TransOverlap "T3" "trans-overlap" Note
        "{r} is touched {d} after a transcendental"
        "AMD's optimiser also keeps two transcendentals apart if one writes what the other touches. The \
        same is assumed for overwriting a result. LLVM pads neither."
        "StinkyTofu in ROCm/rocm-libraries, InsertCoexecHazardPass.cpp",
    PermlaneAfterCmpx "P1" "permlane-after-cmpx" Error
        "v_permlane comes {d} after v_cmpx writes EXEC"
        "From gfx11 on, a vector instruction must lie between v_cmpx and v_permlane. v_nop does not \
        count, since the sequencer discards it."
        HAZARDS,
    PermPk16Successor "P2" "perm-pk16-successor" Note
        "this may not come right after v_perm_pk16"
        "The instruction after v_perm_pk16 must be a WMMA, a one-cycle VALU or a 32-bit or 16-bit vector \
        transcendental. LLVM 24 does not pad this."
        "an assumption",
    ScratchBaseRead "S1" "scratch-base-read" Error
        "the scratch base is read {d} after {r} is written"
        "On gfx1250, a write of s102 or s103 can be forwarded in place of the low or high half of the \
        flat scratch base, until 10 more SGPR writes or a wait have passed."
        HAZARDS,
    GetregNotIdle "S2" "getreg-not-idle" Warning
        "s_getreg reads a status register without a wait for the ALUs"
        "On gfx1250, s_wait_alu 0 must come just before s_getreg of STATUS, STATE_PRIV, EXCP_FLAG_PRIV \
        or EXCP_FLAG_USER."
        HAZARDS,
    MsbAfterSetreg "S3" "msb-after-setreg" Warning
        "s_set_vgpr_msb comes right after a write of MODE"
        "On gfx1250, some instruction must lie between them. LLVM 22 does not pad this."
        "LLVM, AMDGPULowerVGPREncoding.cpp",
    AsyncBarrierArrive "S4" "async-barrier-arrive" Warning
        "the arrival lacks its wait for vm_vsrc"
        "ds_atomic_async_barrier_arrive_b64 needs a wait for vm_vsrc just before it and just after."
        HAZARDS,
    TensorDrain "S5" "tensor-drain" Warning
        "a tensor copy follows another with no s_wait_tensorcnt of 10 or less"
        "On gfx1250, LLVM 24 puts such a wait between any two tensor copies. Earlier versions do not."
        HAZARDS,
    EntryPrologue "S6" "entry-prologue" Note
        "the kernel does not start by setting bit 25 of MODE"
        "LLVM starts each gfx1250 kernel with a prologue that sets this bit, the replay mode."
        "the output of LLVM 22, 23 and 24",
    SmemSoftClause "S7" "smem-soft-clause" Warning
        "a page fault would replay this run of scalar loads with {r} changed"
        "On gfx1250, adjacent scalar memory instructions are replayed together. See V16."
        HAZARDS,
    SetregModeNops "S8" "setreg-mode-nops" Note
        "MODE is written without two v_nops before"
        "On gfx1250, LLVM means to put two v_nops before each write of MODE, but does so only for \
        hwreg(MODE, 0, 1)."
        HAZARDS,

    MfmaResultRead "M1" "mfma-result-read" Error
        "{r} is read {d} after an MFMA writes it"
        "On gfx90a, gfx942 and gfx950, the VALU does not wait for the result of an MFMA. The distance \
        is about the MFMA's passes plus 3. Each instruction is one wait state, and s_nop N is N+1. On \
        gfx950, 19 where 20 are needed is a warning in M1, M2, M3 and M5, since LLVM accepts it."
        HAZARDS,
    MfmaResultStored "M2" "mfma-result-stored" Error
        "{r} is read by a memory instruction {d} after an MFMA writes it"
        "Memory instructions do not wait for the result of an MFMA either. See M1."
        HAZARDS,
    MfmaResultOverwritten "M3" "mfma-result-overwritten" Error
        "{r} is written {d} after an MFMA writes it"
        "An MFMA's result could land after that of the VALU or of a load. See M1."
        HAZARDS,
    MfmaAddendOverwritten "M4" "mfma-addend-overwritten" Error
        "{r} is written {d} after an MFMA reads it as C"
        "An MFMA goes on reading C for its passes less one. That does not hold for f64, nor for f32 \
        inputs from gfx942 on."
        HAZARDS,
    MfmaResultAsFactor "M5" "mfma-result-as-factor" Error
        "{r} is read as A, B, index or scale {d} after an MFMA writes it"
        "Only the accumulator is forwarded from one MFMA to the next. See M1."
        HAZARDS,
    MfmaAccumulatorOverlap "M6" "mfma-accumulator-overlap" Error
        "{r} is read as C {d} after an MFMA writes it"
        "The accumulator is forwarded only if it is the very same tuple; a partial overlap needs about \
        the MFMA's passes. llvm/llvm-project#218363 asks the same between different opcodes on one \
        tuple, which is a note."
        HAZARDS,
    MfmaShortChain "M7" "mfma-short-chain" Error
        "{r} is read as C {d} after an MFMA writes it"
        "A chain through the accumulator needs no distance, except after a 2-pass MFMA from gfx942 on, \
        and between two f64 4x4 MFMAs."
        HAZARDS,
    MfmaSourceWritten "M8" "mfma-source-written" Error
        "an MFMA reads {r} {d} after the VALU writes it"
        "An MFMA reads its operands 2 wait states too early for a VALU result."
        HAZARDS,
    MfmaAfterExec "M9" "mfma-after-exec" Error
        "an MFMA comes {d} after the VALU writes EXEC"
        "An MFMA needs 4 wait states to see the new EXEC."
        HAZARDS,
    FmaF64AfterMfma "M10" "fma-f64-after-mfma" Error
        "an f64 FMA comes {d} after an f64 MFMA"
        "They need 2 wait states between them, whatever their registers."
        HAZARDS,
    StoreBehindF64Mfma "M11" "store-behind-f64-mfma" Error
        "{r} is read by a memory instruction {d} after the VALU writes it"
        "On gfx90a, an f64 MFMA between the two defeats their interlock."
        HAZARDS,
    SgprToVmem "V1" "sgpr-to-vmem" Error
        "{r} is read by a memory instruction {d} after the VALU writes it"
        "On CDNA, vector memory instructions do not wait for an SGPR that the VALU writes, as with \
        v_readfirstlane."
        HAZARDS,
    DppSourceWritten "V2" "dpp-source-written" Error
        "{r} is read through DPP {d} after the VALU writes it"
        "On CDNA, DPP reads its VGPRs 2 wait states too early for a VALU result. LLVM also pads for the \
        old value of the result, which masked lanes keep; that is a warning."
        HAZARDS,
    DppAfterExec "V3" "dpp-after-exec" Error
        "DPP comes {d} after the VALU writes EXEC"
        "On CDNA, DPP needs 5 wait states to see the new EXEC."
        HAZARDS,
    DivFmasAfterVcc "V4" "div-fmas-after-vcc" Error
        "v_div_fmas comes {d} after the VALU writes VCC"
        "On CDNA, v_div_fmas needs 4 wait states to see the new VCC."
        HAZARDS,
    LaneSelectWritten "V5" "lane-select-written" Error
        "{r} selects a lane {d} after the VALU writes it"
        "On CDNA, v_readlane and v_writelane need 4 wait states to see such a lane select."
        HAZARDS,
    HwregAfterSetreg "V6" "hwreg-after-setreg" Error
        "a hardware register is accessed {d} after s_setreg writes it"
        "On CDNA, s_getreg and s_setreg need 2 wait states after a write of the same register."
        HAZARDS,
    M0Read "V7" "m0-read" Error
        "M0 is read {d} after the SALU writes it"
        "On CDNA, s_movrel, s_sendmsg, s_ttracedata, GDS, the addtid forms and loads to LDS need a wait \
        state to see the new M0."
        HAZARDS,
    WideStoreData "V8" "wide-store-data" Error
        "{r} is written {d} after a wide store reads it"
        "On CDNA, a store of more than 64 bits reads its data late. From gfx942 on, a buffer store \
        whose soffset is an SGPR needs one wait state; that is a warning, since LLVM 22 pads none."
        "LLVM, GCNHazardRecognizer.cpp; llvm/llvm-project#202333",
    DotResult "V9" "dot-result" Error
        "{r} is touched {d} after a dot product writes it"
        "On CDNA, the result of v_dot is forwarded only as the addend of the same opcode. An MFMA that reads \
        it gives a warning, since LLVM does not pad that."
        HAZARDS,
    TransForwarding "V10" "trans-forwarding" Error
        "{r} is read {d} after a transcendental writes it"
        "From gfx942 on, only another transcendental may read the result at once."
        HAZARDS,
    PartialWriteForwarding "V11" "partial-write-forwarding" Error
        "{r} is touched {d} after a write of a part of it"
        "From gfx942 on, a result that goes to a byte or to the high half is not forwarded. LLVM also \
        pads after packed instructions, which looks like a side effect and is a note."
        HAZARDS,
    SgprToValu "V12" "sgpr-to-valu" Error
        "{r} is read by the VALU {d} after the VALU writes it"
        "From gfx942 on, the VALU needs 2 wait states to see an SGPR or VCC that it wrote, also as a \
        carry or a mask."
        HAZARDS,
    ReadlaneSourceWritten "V13" "readlane-source-written" Error
        "a lane of {r} is read {d} after the VALU writes it"
        "From gfx942 on, v_readlane and v_readfirstlane need a wait state to see a VALU result."
        HAZARDS,
    LaneAccessAfterExec "V14" "lane-access-after-exec" Error
        "a lane is accessed {d} after the VALU writes EXEC"
        "From gfx942 on, v_readlane, v_readfirstlane and v_writelane need 4 wait states after v_cmpx."
        HAZARDS,
    PermlaneSwap "V15" "permlane-swap" Error
        "v_permlane swaps {d} after the VALU writes {r}"
        "On gfx950, the swaps need 2 wait states after a write of their VGPRs, and 4 after v_cmpx."
        HAZARDS,
    SoftClause "V16" "soft-clause" Warning
        "a page fault would replay this run of accesses with {r} changed"
        "Unless the target is xnack-, adjacent scalar or adjacent vector memory instructions are replayed \
        together after a page fault. So none may write what one of them reads, and no store may follow \
        a load. LLVM looks back only five instructions, so compiled code can have longer such runs."
        HAZARDS,

    RdnaWmmaResultAsFactor "R1" "rdna-wmma-result-as-factor" Error
        "{r} is read as A, B or index {d} after a WMMA writes it"
        "On gfx11, gfx1200 and gfx1201, one vector instruction must lie between the two WMMAs."
        HAZARDS,
    TransUse "R2" "trans-use" Error
        "{r} is read {d} after a transcendental writes it"
        "On gfx1100 to gfx1103, 6 vector instructions must pass, or 2 transcendentals, or a vector memory \
        or LDS instruction, or a wait for va_vdst."
        HAZARDS,
    MaskRewritten "R3" "mask-rewritten" Error
        "{r} is read after a write that followed its use as a lane mask"
        "On gfx11 in wave64, the write needs a wait before the next read. It is a warning if the VALU \
        writes, or has had another scalar operand in between, since LLVM pads those only from version 22."
        HAZARDS,
    PartialForwarding "R4" "partial-forwarding" Error
        "{r} and another source were written on either side of a change of EXEC"
        "On gfx11 in wave64, this needs a wait for va_vdst if at most 2 vector instructions lie between \
        the writes, and at most 4 before the read."
        HAZARDS,
    SgprRewritten "R5" "sgpr-rewritten" Error
        "{r} is read before its new value is committed"
        "On gfx1200 and gfx1201, once the VALU has read a pair of SGPRs, each later write of one needs a \
        wait before it is read. A scalar load or a buffer instruction between them also serves."
        "LLVM, AMDGPUWaitSGPRHazards.cpp",

    ClauseExtent "B2" "clause-extent" Warning
        "the clause runs past the end of its block, or into another kind of instruction"
        "s_clause N covers the next N+1 instructions, which must be accesses of one kind in one block."
        "the output of LLVM 22, 23 and 24",
    MatrixReuse "B3" "matrix-reuse" Warning
        "{r} is marked for reuse by a WMMA, but changes or is not what the next one reads"
        "matrix_a_reuse and matrix_b_reuse promise that the next WMMA has the same operand."
        "llvm/llvm-project#204050",

    LoadResultRead "C1" "load-result-read" Error
        "{r} is read while a load may still be writing it"
        "A load's result is there only after a wait on its counter. Loads of one kind return in order, \
        so the count may be the number of later ones. Scalar loads do not, and need a wait for 0. A flat \
        load needs both of its counters. A return from a function counts as a read of every register."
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
    ReplaySourceOverwritten "X1" "replay-source-overwritten" Error
        "{r} is written while an access that reads it may be replayed"
        "On gfx1250 with bit 25 of MODE set, an access is replayed after a page fault. Its sources, EXEC \
        included, must survive until it leaves xcnt. Another vector memory instruction may overwrite \
        them, and in the compiler profile that stands for the wait."
        WAITS,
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
        "LLVM, SIInsertWaitcnts.cpp; ROCm/llvm-project#1793",
    ExpertMemorySource "E3" "expert-memory-source" Error
        "{r} is written while a memory instruction may still be reading it"
        "In expert scheduling mode, the sources of a memory instruction must survive until it leaves \
        vm_vsrc. That is in order within LDS, within flat, global and scratch, and within buffers."
        WAITS,
}
