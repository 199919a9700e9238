//! Advice on a kernel that asks for the buffer through which `printf` and `assert` call the host.

use gfxlens_idioms::Cure;
use gfxlens_idioms::Language::{Hip, Triton};
use gfxlens_machine::Op;
use gfxlens_object::Argument;

use super::AdviceRecord;
use super::entry::Subject;
use super::kind::Topic;

/// It costs no time, but can keep the kernel from running at all.
const WEIGHT: f64 = 0.02;

pub(super) const MESSAGE: &str = "the kernel asks for a hostcall buffer, as printf and assert do";

pub(super) const EXPLANATION: &str = "printf, assert and malloc call the host through a buffer that needs \
    PCIe atomics. Where the system lacks them, the launch fails even if nothing is printed. It is \
    recognised by the argument hidden_hostcall_buffer.";

const NO_MESSAGES: &str = "there are no messages";

const ASSERTS: &str = "assert(u[i] < m);\ny[u[i]] = x[i];";

pub(super) const CURES: &[Cure] = &[
    Cure::new(Hip, "compile with -DNDEBUG", ASSERTS, "")
        .with_option("-DNDEBUG")
        .changing(NO_MESSAGES),
    Cure::new(
        Hip,
        "stop with __builtin_trap() instead",
        ASSERTS,
        "if (u[i] >= m) __builtin_trap();\ny[u[i]] = x[i];",
    )
    .changing(NO_MESSAGES),
    Cure::new(
        Hip,
        "for printf, compile with -mprintf-kind=buffered",
        "printf(\"%f\\n\", x[i]);",
        "",
    )
    .with_option("-mprintf-kind=buffered")
    .changing(NO_MESSAGES),
    Cure::new(
        Triton,
        "remove tl.device_print and tl.device_assert",
        "tl.device_print(\"x\", x)\ny = x",
        "y = x",
    )
    .changing(NO_MESSAGES),
];

pub(super) fn advise(subject: &Subject<'_>, arguments: &[Argument]) -> Option<AdviceRecord> {
    arguments.iter().find(|each| each.value_kind.as_deref() == Some("hidden_hostcall_buffer"))?;

    // Triton declares it in some kernels that never call the host, and then there is nothing to remove.
    let may_call_host = |each| matches!(Op::of(each), Op::Message | Op::Call);
    if subject.language == Triton && !subject.function.instructions.iter().any(may_call_host) {
        return None;
    }
    let record = AdviceRecord {
        at_stake: "without PCIe atomics the launch fails, even if nothing is printed".into(),
        weight: WEIGHT,
        ..subject.kernel_entry(Topic::Hostcall, MESSAGE.into())
    };
    Some(record.cured_by(CURES.iter().filter(|cure| cure.language == subject.language)))
}
