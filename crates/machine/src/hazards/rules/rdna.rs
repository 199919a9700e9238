//! The words of the R and D rules: those of RDNA.

#[rustfmt::skip]
macro_rules! rdna_rules { ([$($before:tt)*] $($behind:tt)*) => { rules! { [$($before)*
    RdnaWmmaResultAsFactor "R1" "rdna-wmma-result-as-factor" Error
        "{r} is read as A, B or index {d} after a WMMA writes it"
        "On gfx11, gfx1200, gfx1201 and gfx1310, one vector instruction must lie between the two WMMAs."
        HAZARDS,
    TransUse "R2" "trans-use" Error
        "{r} is read {d} after a transcendental writes it"
        "On gfx1100 to gfx1103, 6 vector instructions must pass, or 2 transcendentals, or a vector memory \
        or LDS instruction, or a wait for va_vdst."
        HAZARDS,
    MaskRewritten "R3" "mask-rewritten" Error
        "{r} is read after a write that followed its use as a lane mask"
        "On gfx11 in wave64, the write needs a wait before the next read. It is a warning if the VALU \
        writes, or has had another scalar operand in between, since LLVM pads those only from version 22. \
        The halves of VCC count as one."
        HAZARDS,
    PartialForwarding "R4" "partial-forwarding" Error
        "{r} and another source were written on either side of a change of EXEC"
        "On gfx11 in wave64, this needs a wait for va_vdst if at most 2 vector instructions lie between \
        the writes, and at most 4 before the read."
        HAZARDS,
    SgprRewritten "R5" "sgpr-rewritten" Error
        "{r} is read before its new value is committed"
        "On gfx1200 and gfx1201, once the VALU has read a pair of SGPRs, each later write of one needs a \
        wait before it is read. A scalar load or a buffer instruction between them also serves. \
        After a write by the VALU it is a warning if the SALU has read any SGPR since, as that waits too."
        llvm_file!("AMDGPUWaitSGPRHazards.cpp"),
    Mad64Overlap "R6" "mad64-overlap" Warning
        "{r} is both a source and a part of the result of a 64-bit multiply-add"
        "On gfx1100 to gfx1103, v_mad_u64_u32 and v_mad_i64_i32 can forward their own result to a source \
        (MADIntraFwdBug). Use other registers for the result. It is a note if only the high half \
        of the addend is shared and no use of the result's high half follows, as in LLVM's 32-bit \
        products."
        concat!("LLVM, ", llvm_thread!(79460)),
    DeallocWithoutNop "R7" "dealloc-without-nop" Warning
        "the VGPRs are freed with no s_nop just before"
        "On gfx11, gfx1200 and gfx1201, LLVM puts s_nop 0 before s_sendmsg sendmsg(MSG_DEALLOC_VGPRS). Its \
        first versions for gfx11 did not."
        WAITS,
    VopdInterlock "R8" "vopd-interlock" Warning
        "a VOPD pair may read {r} before it is written, since the source beside it has the same parity"
        "On gfx11, a pair can lose the interlock for a source if both SRC0s, or both SRC1s, are different \
        VGPRs and both even or both odd. No safe distance is published; a write in the last 4 vector \
        instructions is reported. LLVM 22 to 24 form such pairs in many kernels, so only the first of a \
        function is shown. Use VGPRs of different parity, or split the pair."
        concat!("LLVM's fix, ", llvm_thread!(220348)),

    VmemSgprOverwritten "D1" "vmem-sgpr-overwritten" Error
        "{r} is written while a memory instruction may still be reading it"
        "On RDNA1, a vector memory or LDS instruction reads its SGPRs, EXEC and M0 late. Before the SALU or \
        a scalar load names one as its result, a vector instruction must pass, or s_waitcnt 0, or a wait \
        for vm_vsrc. \
        After a wait for 0 on just the counter of the access it is a warning: LLVM still pads, but \
        Mesa does not."
        HAZARDS,
    SmemSgprOverwritten "D2" "smem-sgpr-overwritten" Error
        "{r} is written by the VALU while a scalar memory instruction may still be reading it"
        "On RDNA1, a wait for lgkmcnt(0) must lie between the two, or an SALU instruction that is no SOPP \
        and no wait."
        HAZARDS,
    ExecOverwritten "D3" "exec-overwritten" Error
        "the VALU writes EXEC while another unit may still be reading it"
        "On RDNA1, a wait for sa_sdst must lie between the two, or a vector instruction that writes an \
        SGPR."
        HAZARDS,
    LdsBranchVmem "D4" "lds-branch-vmem" Error
        "only a branch parts an LDS access from a vector memory access"
        "On RDNA1, the two can lose their order if a branch lies between them, whichever comes first. A \
        wait for vscnt keeps it. A flat access gives a warning, since not every LLVM counts it."
        HAZARDS,
    ScalarStoreThenLoad "D5" "scalar-store-then-load" Warning
        "a scalar load from {r} follows a scalar store to it with no wait"
        "On RDNA1, a scalar load of an address that was just stored to needs lgkmcnt(0) first. Only the \
        base is compared, not the offset. LLVM emits no scalar store."
        "Mesa, https://gitlab.freedesktop.org/mesa/mesa/-/blob/main/src/amd/compiler/README-ISA.md",
    BranchOffset3f "D6" "branch-offset-3f" Error
        "the offset of the branch is 0x3f"
        "On RDNA1, such a branch goes wrong (Offset3fBug). LLVM's assembler adds a nop where a label is \
        that far, so only machine code and a number in a listing can have it."
        FEATURES,
    DenormAfterAtomic "D7" "denorm-after-atomic" Error
        "s_denorm_mode comes {d} after a floating-point atomic"
        "On RDNA1 and RDNA2, 3 wait states must lie between the two, or a vector instruction, or an \
        s_waitcnt."
        HAZARDS,
    BufferAfterNsa "D8" "buffer-after-nsa" Error
        "a buffer instruction comes {d} after a long image instruction"
        "On RDNA1, a buffer instruction with bit 1 or 2 of its offset set needs a wait state after an image \
        instruction that lists more than 5 addresses, and so has 16 bytes or more."
        HAZARDS,
    InstPrefetch "D9" "inst-prefetch" Error
        "s_inst_prefetch can hang this GPU"
        "On RDNA1, LLVM never emits it (InstFwdPrefetchBug). Leave it out."
        FEATURES,
    FlatOffset "D10" "flat-offset" Error
        "the offset of a flat instruction may be ignored"
        "On RDNA1, a flat instruction ignores its offset if the address is in global memory \
        (FlatSegmentOffsetBug). Add it to the address."
        FEATURES,
] $($behind)* } } }
