//! The words of the W, T, P and S rules, which are mostly those of gfx1250.

#[rustfmt::skip]
macro_rules! gfx1250_rules { ([$($before:tt)*] $($behind:tt)*) => { rules! { [$($before)*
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
        concat!("a report of wrong results, ", llvm_thread!(222932)),
    WmmaScale "W6" "wmma-scale" Note
        "{r}, a scale of a WMMA, is touched {d} after a WMMA"
        "The scales of a WMMA are assumed to need the distances of A and B. No LLVM pads them."
        concat!("an assumption, by analogy with ", llvm_thread!(149865)),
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
        "AMD's optimiser StinkyTofu, https://github.com/ROCm/rocm-libraries/pull/9998",
    PermlaneAfterCmpx "P1" "permlane-after-cmpx" Error
        "v_permlane comes {d} after v_cmpx writes EXEC"
        "On RDNA1 and from gfx11 on, a vector instruction must lie between v_cmpx and v_permlane. v_nop \
        does not count, since the sequencer discards it."
        HAZARDS,
    PermPk16Successor "P2" "perm-pk16-successor" Note
        "this may not come right after v_perm_pk16"
        "The instruction after v_perm_pk16 must be a WMMA, a one-cycle VALU or a 32-bit or 16-bit vector \
        transcendental. LLVM 24 does not pad this."
        concat!("a change that is proposed for LLVM, ", llvm_thread!(214406)),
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
        llvm_file!("AMDGPULowerVGPREncoding.cpp"),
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
        concat!("the output of LLVM 22, 23 and 24; ", llvm_file!("SIFrameLowering.cpp")),
    SmemSoftClause "S7" "smem-soft-clause" Warning
        "a page fault would replay this run of scalar loads with {r} changed"
        "On gfx1250, adjacent scalar memory instructions are replayed together, whatever the target ID says \
        of xnack. See V16."
        HAZARDS,
    SetregModeNops "S8" "setreg-mode-nops" Note
        "MODE is written without two v_nops before"
        "On gfx1250, LLVM means to put two v_nops before each write of MODE, but does so only for \
        hwreg(MODE, 0, 1)."
        HAZARDS,
    MsbPreviousState "S9" "msb-previous-state" Warning
        "the high byte of s_set_vgpr_msb is not the state before it"
        "On gfx1250 and gfx1251, bits 15:8 of the operand repeat the state that it ends. If the wave is \
        interrupted at a vector instruction just before the switch, Linux's trap handler restores the \
        state from them, and that instruction then uses other VGPRs."
        "cwsr_trap_handler_gfx12.asm in https://github.com/torvalds/linux/tree/master/drivers/gpu/drm/amd/amdkfd",
] $($behind)* } } }
