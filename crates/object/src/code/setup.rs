//! What a kernel descriptor has the launch put into registers.
//!
//! Bits and defaults are those of LLVM's `AMDHSAKernelDescriptor.h` and of its assembler.

use gfxlens_asm::Error;

use super::descriptor::Lookup;

/// The kinds of user SGPRs in the order in which they are set up, each with its count.
pub const USER_SGPRS: [(&str, u8); 7] = [
    ("private_segment_buffer", 4),
    ("dispatch_ptr", 2),
    ("queue_ptr", 2),
    ("kernarg_segment_ptr", 2),
    ("dispatch_id", 2),
    ("flat_scratch_init", 2),
    ("private_segment_size", 1),
];

/// The registers that hold a value when a wave starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Setup {
    /// A bit for each of [`USER_SGPRS`].
    pub user_sgpr_kinds: u8,
    /// All user SGPRs.
    pub user_sgprs: u8,
    /// The dwords of the kernarg segment that follow those kinds: the first, and how many.
    pub preloaded_dwords: (u16, u8),
    /// Which of the workgroup's IDs follow the user SGPRs.
    pub has_workgroup_ids: [bool; 3],
    /// How many of the work-item's IDs there are, from 1 to 3.
    pub workitem_dimensions: u8,
}

impl Setup {
    /// The first SGPR of a kind of [`USER_SGPRS`], if the kernel has it.
    pub fn user_sgpr(self, name: &str) -> Option<u8> {
        let kind = USER_SGPRS.iter().position(|each| each.0 == name)?;
        (self.user_sgpr_kinds >> kind & 1 == 1).then(|| self.sgprs_before(kind))
    }

    /// The SGPR of the first preloaded dword.
    pub fn first_preloaded_sgpr(self) -> u8 {
        self.sgprs_before(USER_SGPRS.len())
    }

    fn sgprs_before(self, kind: usize) -> u8 {
        let present = (0..kind).filter(|earlier| self.user_sgpr_kinds >> earlier & 1 == 1);
        present.map(|earlier| USER_SGPRS[earlier].1).sum()
    }

    /// The high half of `properties` is the field for preloading.
    pub(super) fn from_words(rsrc2: u32, properties: u32) -> Self {
        Self {
            user_sgpr_kinds: properties as u8 & 0x7f,
            // The sixth bit is the trap handler's before gfx1250, and never set in a file.
            user_sgprs: (rsrc2 >> 1) as u8 & 0x3f,
            preloaded_dwords: ((properties >> 23) as u16, (properties >> 16) as u8 & 0x7f),
            has_workgroup_ids: [7, 8, 9].map(|bit| rsrc2 >> bit & 1 == 1),
            workitem_dimensions: 1 + ((rsrc2 >> 11) as u8 & 3).min(2),
        }
    }

    pub(super) fn from_directives(value: &Lookup<'_>) -> Result<Self, Error> {
        let keys =
            [".amdhsa_user_sgpr_", ".amdhsa_system_sgpr_", ".amdhsa_system_vgpr_workitem_id"];
        let mut setup = Self::from_keys(value, keys, true)?;
        let field = |key, bits: u32| value(key).map(|it| it.unwrap_or(0) & ((1 << bits) - 1));
        setup.preloaded_dwords = (
            field(".amdhsa_user_sgpr_kernarg_preload_offset", 9)? as u16,
            field(".amdhsa_user_sgpr_kernarg_preload_length", 7)? as u8,
        );
        let implied = setup.first_preloaded_sgpr() + setup.preloaded_dwords.1;
        setup.user_sgprs = value(".amdhsa_user_sgpr_count")?.map_or(implied, |it| it as u8) & 0x3f;
        Ok(setup)
    }

    pub(super) fn from_v2_directives(value: &Lookup<'_>) -> Result<Self, Error> {
        let keys = ["enable_sgpr_", "enable_sgpr_", "enable_vgpr_workitem_id"];
        let user_sgprs = value("user_sgpr_count")?.unwrap_or(0) as u8 & 0x3f;
        Ok(Self { user_sgprs, ..Self::from_keys(value, keys, false)? })
    }

    fn from_keys(
        value: &Lookup<'_>,
        [user, system, workitem]: [&str; 3],
        has_x: bool,
    ) -> Result<Self, Error> {
        let flag =
            |key: &[&str], default| value(&key.concat()).map(|it| it.map_or(default, |it| it != 0));
        let mut setup = Self::default();
        for (bit, (name, _)) in USER_SGPRS.into_iter().enumerate() {
            setup.user_sgpr_kinds |= u8::from(flag(&[user, name], false)?) << bit;
        }
        for (has, axis) in setup.has_workgroup_ids.iter_mut().zip(["x", "y", "z"]) {
            *has = flag(&[system, "workgroup_id_", axis], has_x && axis == "x")?;
        }
        setup.workitem_dimensions = 1 + value(workitem)?.unwrap_or(0).min(2) as u8;
        Ok(setup)
    }
}
