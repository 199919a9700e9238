//! The words of the M, V and A rules: those of gfx8 and gfx9, CDNA included.

#[rustfmt::skip]
macro_rules! gfx9_rules { ([$($before:tt)*] $($behind:tt)*) => { rules! { [$($before)*
    MfmaResultRead "M1" "mfma-result-read" Error
        "{r} is read {d} after an MFMA writes it"
        "On gfx90a, gfx942 and gfx950, the VALU does not wait for the result of an MFMA. The distance is \
        about the MFMA's passes plus 3. Each instruction is one wait state, and s_nop N is N+1. On gfx950, \
        19 where 20 are needed is a warning in M1, M2, M3 and M5, since LLVM accepts it. In M1 it is also \
        a warning if the distance is enough once each MFMA in between waits for the passes of the one \
        before. The guide does not count so, but AMD's own kernels rely on it."
        MFMA_TABLE,
    MfmaResultStored "M2" "mfma-result-stored" Error
        "{r} is read by a memory instruction {d} after an MFMA writes it"
        "Memory instructions do not wait for the result of an MFMA either. See M1."
        MFMA_TABLE,
    MfmaResultOverwritten "M3" "mfma-result-overwritten" Error
        "{r} is written {d} after an MFMA writes it"
        "An MFMA's result could land after that of the VALU or of a load. See M1."
        MFMA_TABLE,
    MfmaAddendOverwritten "M4" "mfma-addend-overwritten" Error
        "{r} is written {d} after an MFMA reads it as C"
        "An MFMA goes on reading C for its passes less one. That does not hold for f64, nor for f32 \
        inputs from gfx942 on."
        MFMA_TABLE,
    MfmaResultAsFactor "M5" "mfma-result-as-factor" Error
        "{r} is read as A, B, index or scale {d} after an MFMA writes it"
        "Only the accumulator is forwarded from one MFMA to the next. See M1."
        MFMA_TABLE,
    MfmaAccumulatorOverlap "M6" "mfma-accumulator-overlap" Error
        "{r} is read as C {d} after an MFMA writes it"
        "The accumulator is forwarded only if it is the very same tuple; a partial overlap needs about the \
        MFMA's passes. On gfx942, the guide also asks that between an MFMA with f32 inputs and one with \
        narrower inputs, which is a warning, since LLVM pads nothing there. llvm/llvm-project#218363 asks \
        the same between different opcodes on one tuple, which is a note."
        MFMA_TABLE,
    MfmaShortChain "M7" "mfma-short-chain" Error
        "{r} is read as C {d} after an MFMA writes it"
        "A chain through the accumulator needs no distance, except after a 2-pass MFMA from gfx942 on, \
        and between two f64 4x4 MFMAs."
        MFMA_TABLE,
    MfmaSourceWritten "M8" "mfma-source-written" Error
        "an MFMA reads {r} {d} after the VALU writes it"
        "An MFMA reads its operands 2 wait states too early for a VALU result."
        MFMA_TABLE,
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
    IndexedMatrixResult "M12" "indexed-matrix-result" Warning
        "an index can reach {r} {d} after a matrix instruction writes it"
        "v_movrel, and the VALU under s_set_gpr_idx_on, add M0 to the number of a VGPR. If that lands on \
        the result of an MFMA or WMMA, the distances of M1 and M3, or of W2 and W3, hold. The index is \
        taken to be below 32, the length of LLVM's longest array. LLVM does not always pad this, so \
        compiled code can have it."
        MFMA_TABLE,
    SgprToVmem "V1" "sgpr-to-vmem" Error
        "{r} is read by a memory instruction {d} after the VALU writes it"
        "On gfx8 and gfx9, vector memory instructions do not wait for an SGPR that the VALU writes, as with \
        v_readfirstlane."
        NOP_TABLE,
    DppSourceWritten "V2" "dpp-source-written" Error
        "{r} is read through DPP {d} after the VALU writes it"
        "On gfx8 and gfx9, DPP reads its first source 2 wait states too early for a VALU result. LLVM also \
        pads for the other sources, which DPP does not move, and for the old value of the result, which \
        masked lanes keep. Those are warnings: Mesa pads for neither, and AMD's own kernels do without."
        NOP_TABLE,
    DppAfterExec "V3" "dpp-after-exec" Error
        "DPP comes {d} after the VALU writes EXEC"
        "On gfx8 and gfx9, DPP needs 5 wait states to see the new EXEC."
        NOP_TABLE,
    DivFmasAfterVcc "V4" "div-fmas-after-vcc" Error
        "v_div_fmas comes {d} after the VALU writes VCC"
        "On gfx8 and gfx9, v_div_fmas needs 4 wait states to see the new VCC."
        NOP_TABLE,
    LaneSelectWritten "V5" "lane-select-written" Error
        "{r} selects a lane {d} after the VALU writes it"
        "On gfx8 and gfx9, v_readlane and v_writelane need 4 wait states to see such a lane select."
        NOP_TABLE,
    HwregAfterSetreg "V6" "hwreg-after-setreg" Error
        "a hardware register is accessed {d} after s_setreg writes it"
        "On gfx8 and gfx9, s_getreg and s_setreg need 2 wait states after a write of the same register."
        NOP_TABLE,
    M0Read "V7" "m0-read" Error
        "M0 is read {d} after the SALU writes it"
        "On gfx8 and gfx9, s_sendmsg, s_ttracedata and GDS need a wait state to see the new M0. On gfx9 so \
        do s_movrel, the addtid forms, buffer_store_lds_dword, and global and scratch loads to LDS. A \
        buffer load to LDS gives a warning: LLVM pads it, but the guide does not list it, and AMD's own \
        kernels do without."
        NOP_TABLE,
    WideStoreData "V8" "wide-store-data" Error
        "{r} is written {d} after a wide store reads it"
        "On gfx8 and gfx9, a store of more than 64 bits reads its data late, unless it is a buffer store \
        whose soffset is an SGPR. From gfx942 on, llvm/llvm-project#202333 gives that one a wait state \
        too; it is a warning, since LLVM 22 pads none. There the guide also asks a wait state before a \
        load or an MFMA overwrites the data, which is a note."
        NOP_TABLE,
    DotResult "V9" "dot-result" Error
        "{r} is touched {d} after a dot product writes it"
        "From gfx90a on, the result of v_dot is forwarded only as the addend of the same opcode. An MFMA \
        that reads it gives a warning, since LLVM does not pad that."
        HAZARDS,
    TransForwarding "V10" "trans-forwarding" Error
        "{r} is read {d} after a transcendental writes it"
        "From gfx942 on, only another transcendental may read the result at once."
        NOP_TABLE,
    PartialWriteForwarding "V11" "partial-write-forwarding" Error
        "{r} is touched {d} after a write of a part of it"
        "From gfx942 on, a result that goes to a byte or to the high half is not forwarded. LLVM also \
        pads after packed instructions, which looks like a side effect and is a note."
        NOP_TABLE,
    SgprToValu "V12" "sgpr-to-valu" Error
        "{r} is read by the VALU {d} after the VALU writes it"
        "From gfx942 on, the VALU needs 2 wait states to see an SGPR or VCC that it wrote. The guide asks \
        that for a constant, and nothing for a carry-in, which is a note. It does not name the mask of \
        v_cndmask, which is a warning. LLVM pads all three, and AMD's own kernels only the first. Once the \
        SALU has rewritten the register, nothing is needed."
        NOP_TABLE,
    ReadlaneSourceWritten "V13" "readlane-source-written" Error
        "a lane of {r} is read {d} after the VALU writes it"
        "From gfx942 on, v_readlane and v_readfirstlane need a wait state to see a VALU result."
        NOP_TABLE,
    LaneAccessAfterExec "V14" "lane-access-after-exec" Error
        "a lane is accessed {d} after the VALU writes EXEC"
        "From gfx942 on, v_readlane, v_readfirstlane and v_writelane need 4 wait states after v_cmpx."
        NOP_TABLE,
    PermlaneSwap "V15" "permlane-swap" Error
        "v_permlane swaps {d} after the VALU writes {r}"
        "On gfx950, the swaps need 2 wait states after a write of their VGPRs, and 4 after v_cmpx."
        NOP_TABLE,
    SoftClause "V16" "soft-clause" Warning
        "a page fault would replay this run of accesses with {r} changed"
        "Unless the target is xnack-, adjacent scalar or adjacent vector memory instructions are replayed \
        together after a page fault. So none may write what one of them reads, and no store may follow \
        a load. LLVM looks back only five instructions, so compiled code can have longer such runs."
        HAZARDS,
    ShiftByLastVgpr "V17" "shift-by-last-vgpr" Error
        "a 64-bit shift takes its amount from {r}, the last VGPR of an allocation"
        "On gfx90a, gfx942 and gfx950, v_lshlrev_b64, v_lshrrev_b64 and v_ashrrev_i64 go wrong if the \
        amount is in the last VGPR that the wave has. Use another register. It is a warning if AGPRs \
        follow, or if the allocation is not known and may end there: at v7, v15 and so on, with the next \
        VGPR unused. LLVM 22 avoids this only on gfx90a."
        concat!("LLVM, ", llvm_thread!(183839)),
    StaleVccz "V18" "stale-vccz" Error
        "the branch tests VCCZ after a write of only {r}"
        "On gfx8 and gfx9, a write of one half of VCC does not update VCCZ, even if the other half is \
        written too. It stays stale until all of VCC is written at once."
        WAITS,
    ZeroFlagAsData "V19" "zero-flag-as-data" Error
        "whether {r} is 0 is read {d} after the VALU writes it"
        "On gfx8 and gfx9, the VALU needs 5 wait states to see src_vccz or src_execz after it has written \
        VCC or EXEC."
        NOP_TABLE,
    VskipWritten "V20" "vskip-written" Error
        "this comes {d} after VSKIP is written"
        "On gfx8 and gfx9, a vector instruction needs 2 wait states after an s_setreg that covers VSKIP, \
        bit 28 of MODE. It is a warning if a constant clears that bit along with others. s_getreg of MODE \
        needs 2 after s_setvskip."
        NOP_TABLE,
    RfeAfterTrapsts "V21" "rfe-after-trapsts" Error
        "s_rfe comes {d} after s_setreg writes TRAPSTS"
        "On gfx8 and gfx9, the return from a trap needs a wait state to see the new TRAPSTS."
        NOP_TABLE,
    Fp8ConversionVop1 "V22" "fp8-conversion-vop1" Note
        "this conversion from FP8 is in its VOP1 form"
        "On gfx942, LLVM calls the VOP1 forms of v_cvt_f32_fp8 and v_cvt_f32_bf8 unreliable \
        (CvtFP8VOP1Bug), and uses SDWA with src0_sel:BYTE_0."
        FEATURES,

    ValuToMai "A1" "valu-to-mai" Error
        "{r} is used by an MFMA or v_accvgpr_write {d} after the VALU writes it"
        "On gfx908, both need 2 wait states to see a VGPR that the VALU wrote, and 4 to see the new EXEC."
        HAZARDS,
    AgprResultAsAddend "A2" "agpr-result-as-addend" Error
        "{r} is read as C {d} after an MFMA writes it"
        "On gfx908, the accumulator is forwarded only if it is the very same tuple. A partial overlap needs \
        2 wait states."
        HAZARDS,
    AgprResultAsFactor "A3" "agpr-result-as-factor" Error
        "{r} is read as A or B {d} after an MFMA writes it"
        "On gfx908, an MFMA needs 4 wait states to see the result of another as A or B."
        HAZARDS,
    AgprResultRead "A4" "agpr-result-read" Error
        "{r} is read {d} after an MFMA writes it"
        "On gfx908, v_accvgpr_read needs 4, 10 or 18 wait states after an MFMA of 2, 8 or 16 passes."
        HAZARDS,
    AgprResultOverwritten "A5" "agpr-result-overwritten" Error
        "{r} is written {d} after an MFMA writes it"
        "On gfx908, v_accvgpr_write needs 1, 7 or 15 wait states after an MFMA of 2, 8 or 16 passes."
        HAZARDS,
    AgprAddendOverwritten "A6" "agpr-addend-overwritten" Error
        "{r} is written {d} after an MFMA reads it as C"
        "On gfx908, v_accvgpr_write needs 5 or 13 wait states after an MFMA of 8 or 16 passes."
        HAZARDS,
    AgprWritten "A7" "agpr-written" Error
        "{r} is touched {d} after v_accvgpr_write writes it"
        "On gfx908, an MFMA needs 1 wait state to see it as C and 3 as A or B, and v_accvgpr_read needs 3. \
        LLVM also pads before a second write, which looks like a side effect and is a note."
        HAZARDS,
    AgprReadStored "A8" "agpr-read-stored" Error
        "{r} is read by a memory instruction {d} after v_accvgpr_read writes it"
        "On gfx908, vector memory and LDS instructions need 2 wait states to see that result."
        HAZARDS,
    StoreBehindAgprMove "A9" "store-behind-agpr-move" Error
        "{r} is read by a memory instruction {d} after the VALU writes it"
        "On gfx908, a lone v_accvgpr_read or v_accvgpr_write between the two defeats their interlock."
        HAZARDS,
    MfmaConstantAddend "A10" "mfma-constant-addend" Error
        "C of the MFMA is an inline constant"
        "On gfx908, an MFMA mishandles an inline constant as C (MFMAInlineLiteralBug). Write it to the \
        AGPRs first."
        FEATURES,
] $($behind)* } } }
