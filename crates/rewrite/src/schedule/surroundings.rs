//! What is worked out once for a function, so that the time for each of its blocks does not grow with it.

use gfxlens_analysis::Code;
use gfxlens_analysis::check::{Entrance, Options, Outstanding, Translated};
use gfxlens_analysis::liveness::Liveness;
use gfxlens_isa::{Flow, Register};
use gfxlens_machine::sequences::states_previous_msb;
use gfxlens_machine::{Kinds, Op};

use super::followed::Followed;

pub(super) struct Surroundings<'a> {
    pub code: &'a Code<'a>,
    pub entrance: Entrance,
    pub followed: Followed<'a>,
    pub outstanding: Outstanding<'a>,
    /// `None` without replay.
    pub translated: Option<Translated>,
    /// `None` if no register is to be renamed.
    pub liveness: Option<Liveness<'a>>,
    pub has_cmpx: bool,
    /// Whether it has an `s_set_vgpr_msb`, and whether those have the fields before them in their high byte.
    pub switches_msb: bool,
    pub states_previous_msb: bool,
}

impl<'a> Surroundings<'a> {
    pub fn new(code: &'a Code<'a>, entrance: Entrance, checks: &Options, renames: bool) -> Self {
        let (function, all) = (code.function, || code.ids().map(|at| code.at(at)));
        let modes = checks.modes(function, entrance);
        // What a callee reads and writes is not known.
        let can_rename =
            !function.flows.contains(&Flow::Call) && !all().any(|it| it.fixes_registers());
        Self {
            code,
            entrance,
            followed: Followed { code, modes },
            outstanding: Outstanding::new(code, entrance, checks),
            translated: modes.replays.then(|| Translated::new(code, entrance)),
            liveness: (renames && can_rename).then(|| Liveness::new(function)),
            has_cmpx: all()
                .any(|it| it.kinds.contains(Kinds::VALU) && it.instruction.writes(Register::EXEC)),
            switches_msb: all().any(|each| each.op == Op::SetVgprMsb),
            states_previous_msb: states_previous_msb(function),
        }
    }
}
