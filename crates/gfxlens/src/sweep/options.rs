//! The choices of a sweep.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use gfxlens_target::{Gpu, Product};

use super::{Expression, SweepError, Value, Values};
use crate::scan::ScanOptions;

/// What the command line and Python allow one compilation.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

/// `$XDG_CACHE_HOME/gfxlens/sweep`, or else the same in `~/.cache`.
pub fn default_cache() -> Option<PathBuf> {
    let given = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let base = given.filter(|path| path.is_absolute());
    Some(base.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("gfxlens/sweep"))
}

/// What to compile, and how it is launched.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SweepOptions {
    /// The kernel and the GPU. `read.jobs` counts compilers, by default one for each core.
    pub scan: ScanOptions,
    /// Each name with its values. Their product is compiled.
    pub vary: Vec<(String, Vec<Value>)>,
    /// Names with one value, for the command and the expressions.
    pub constants: Values,
    /// A configuration is compiled only if none of these is 0.
    pub conditions: Vec<Expression>,
    /// How each configuration is launched.
    pub launch: Launch,
    /// The device, for the number of its compute units.
    pub product: Option<&'static Product>,
    /// That number itself; of WGPs for a kernel in WGP mode.
    pub compute_units: Option<NonZeroU32>,
    /// For one run of the command. By default there is no limit.
    pub timeout: Option<Duration>,
    /// The folder in which results are kept, such as [`default_cache`]. By default none are.
    pub cache: Option<PathBuf>,
}

/// What the code does not say of a launch. A score needs `grid`, `trips` and `iteration_flops`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Launch {
    /// The work-items of a workgroup, for a kernel that does not fix them.
    pub workgroup_size: Option<Expression>,
    /// The dynamic LDS of a workgroup, where the files do not state it.
    pub dynamic_lds_bytes: Option<Expression>,
    /// The number of workgroups.
    pub grid: Option<Expression>,
    /// How often a workgroup runs the main loop, as the source has it.
    pub trips: Option<Expression>,
    /// A workgroup's matrix operations in one of those iterations. A multiply and its add are two.
    pub iteration_flops: Option<Expression>,
    /// The bytes that it loads from global memory in one of them.
    pub iteration_bytes: Option<Expression>,
}

impl Launch {
    /// # Errors
    /// If an expression uses a name that is not among `known`.
    pub fn require_names(&self, known: &[&str]) -> Result<(), SweepError> {
        let Self {
            workgroup_size,
            dynamic_lds_bytes,
            grid,
            trips,
            iteration_flops,
            iteration_bytes,
        } = self;
        let all =
            [workgroup_size, dynamic_lds_bytes, grid, trips, iteration_flops, iteration_bytes];
        all.into_iter().flatten().try_for_each(|each| each.require_names(known)).map_err(SweepError)
    }
}

impl SweepOptions {
    /// The combinations of `vary` that meet the conditions. The last name varies fastest.
    ///
    /// # Errors
    /// If a name or a condition cannot be used, or the combinations are too many or none.
    pub fn configurations(&self) -> Result<Vec<Values>, SweepError> {
        gfxlens_sweep::configurations(&self.vary, &self.constants, &self.conditions)
            .map_err(SweepError)
    }

    /// Those of the device, and the product that had to be assumed for them.
    pub(super) fn units_of(&self, gpu: &Gpu) -> Option<(u32, Option<&'static Product>)> {
        let named = self.product.filter(|product| product.gpu_name() == gpu.name());
        match self.compute_units.map(u32::from).or_else(|| named?.compute_units()) {
            Some(units) => Some((units, None)),
            None => Product::usual(gpu.name())
                .and_then(|usual| Some((usual.compute_units()?, Some(usual)))),
        }
    }
}
