//! Target IDs such as `gfx90a:sramecc+:xnack-`, and which code loads on which device.

use std::fmt;
use std::str::FromStr;

use crate::gpu::{Feature, Gpu};
use crate::product::Product;

/// A processor with its feature settings. A feature that is not set means "any".
///
/// [`FromStr`] accepts what clang accepts; [`Display`](fmt::Display) gives the canonical form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TargetId {
    gpu: &'static Gpu,
    settings: [Option<bool>; Feature::ALL.len()],
}

/// Whether code loads on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compatibility {
    /// It loads.
    Loads,
    /// The code needs a feature setting that the device's ID leaves open.
    DependsOnDevice,
    /// The code was built for the opposite setting of this feature.
    WrongSetting(Feature),
    /// The code is for another processor.
    WrongGpu,
}

impl Compatibility {
    /// Whether some device that fits the ID loads the code.
    pub fn may_load(self) -> bool {
        matches!(self, Self::Loads | Self::DependsOnDevice)
    }
}

/// Why a text is not a target ID.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TargetIdError {
    /// No GPU has this name.
    UnknownGpu(String),
    /// This part is not `sramecc` or `xnack` followed by a sign.
    MalformedFeature(String),
    /// The feature is named twice.
    RepeatedFeature(Feature),
    /// The GPU has no such switch.
    UnsupportedFeature(&'static Gpu, Feature),
    /// The text does not have the form `arch-vendor-os-environment-ID`.
    MalformedTriple(String),
}

impl TargetId {
    /// The GPU with every feature at "any".
    pub fn new(gpu: &'static Gpu) -> Self {
        Self { gpu, settings: [None; Feature::ALL.len()] }
    }

    /// Sets a feature on, off or to "any". It is not checked against the GPU, since compilers
    /// record settings that clang would refuse, such as `gfx1250:xnack-`.
    #[must_use]
    pub fn with_setting(mut self, feature: Feature, setting: Option<bool>) -> Self {
        self.settings[feature as usize] = setting;
        self
    }

    /// Reads what a person would type: a target ID, legacy name, product or full triple, in any
    /// letter case.
    ///
    /// # Errors
    /// If it names no known GPU, or a feature that the GPU lacks.
    pub fn from_user_input(text: &str) -> Result<Self, TargetIdError> {
        let lower = text.trim().to_ascii_lowercase();
        if lower.starts_with("amdgcn-") || lower.starts_with("amdgpu") {
            return Self::from_triple(&lower)?.checked();
        }
        let (name, features) = lower.split_once(':').unwrap_or((&lower, ""));
        let name = Product::find(name).map_or(name, |product| product.gpu_name());
        let typed = text.trim().split(':').next().unwrap_or_default();
        let gpu = Gpu::from_name(name).ok_or_else(|| TargetIdError::UnknownGpu(typed.into()))?;
        Self::new(gpu).with_features(features)?.checked()
    }

    /// Reads the string of `.amdgcn_target` or `amdhsa.target` as LLVM 22, 23 or 24 writes it:
    /// `amdgcn-amd-amdhsa--gfx942`, `amdgcn-amd-amdhsa-unknown-gfx942` or
    /// `amdgpu9.42-amd-amdhsa-unknown-gfx942`. In the `gfx906+xnack` of code object v3 a
    /// feature can also stand for "any", and is read as that.
    ///
    /// # Errors
    /// If the string is malformed or names no known GPU.
    pub fn from_triple(text: &str) -> Result<Self, TargetIdError> {
        let malformed = || TargetIdError::MalformedTriple(text.into());
        // Names and signs hold dashes too, so only the first four separate.
        let parts: Vec<&str> = text.splitn(5, '-').collect();
        let &[arch, _, _, _, id] = parts.as_slice() else { return Err(malformed()) };
        let (name, features) = id.split_at(id.find([':', '+']).unwrap_or(id.len()));
        let gpu = if name.is_empty() {
            Gpu::all().iter().find(|gpu| gpu.triple_arch() == arch).ok_or_else(malformed)?
        } else {
            Gpu::from_name(name).ok_or_else(|| TargetIdError::UnknownGpu(name.into()))?
        };
        Self::new(gpu).with_features(features.strip_prefix(':').unwrap_or_default())
    }

    /// The processor.
    pub fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    /// On, off, or `None` for "any".
    pub fn setting(&self, feature: Feature) -> Option<bool> {
        self.settings[feature as usize]
    }

    /// Whether code built for `self` loads on `device`, by the rule of ROCr's
    /// `Isa::IsCompatible`. Generic code also needs a runtime that knows generic targets.
    pub fn compatibility(&self, device: &Self) -> Compatibility {
        if self.gpu.name != device.gpu.name && device.gpu.generic != Some(self.gpu.name) {
            return Compatibility::WrongGpu;
        }
        let mut verdict = Compatibility::Loads;
        for feature in Feature::ALL {
            match (self.setting(feature), device.setting(feature)) {
                (Some(code), Some(device)) if code != device => {
                    return Compatibility::WrongSetting(feature);
                }
                (Some(_), None) => verdict = Compatibility::DependsOnDevice,
                _ => {}
            }
        }
        verdict
    }

    /// Applies a list such as `sramecc+:xnack-`. Clang tolerates one trailing colon.
    fn with_features(mut self, features: &str) -> Result<Self, TargetIdError> {
        for part in features.split_terminator(':') {
            let signed = |sign, on| part.strip_suffix(sign).map(|name| (name, on));
            let (feature, on) = signed('+', true)
                .or_else(|| signed('-', false))
                .and_then(|(name, on)| {
                    Some((Feature::ALL.into_iter().find(|feature| feature.name() == name)?, on))
                })
                .ok_or_else(|| TargetIdError::MalformedFeature(part.into()))?;
            if self.setting(feature).is_some() {
                return Err(TargetIdError::RepeatedFeature(feature));
            }
            self = self.with_setting(feature, Some(on));
        }
        Ok(self)
    }

    fn checked(self) -> Result<Self, TargetIdError> {
        let lacking =
            |&feature: &Feature| self.setting(feature).is_some() && !self.gpu.can_select(feature);
        match Feature::ALL.into_iter().find(lacking) {
            Some(feature) => Err(TargetIdError::UnsupportedFeature(self.gpu, feature)),
            None => Ok(self),
        }
    }
}

impl FromStr for TargetId {
    type Err = TargetIdError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, features) = text.split_once(':').unwrap_or((text, ""));
        let gpu = Gpu::from_name(name).ok_or_else(|| TargetIdError::UnknownGpu(name.into()))?;
        Self::new(gpu).with_features(features)?.checked()
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.gpu.name)?;
        for feature in Feature::ALL {
            if let Some(on) = self.setting(feature) {
                write!(f, ":{}{}", feature.name(), if on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for TargetIdError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownGpu(name) => write!(f, "unknown GPU '{name}'"),
            Self::MalformedFeature(part) => write!(
                f,
                "invalid target ID: '{part}' is not one of sramecc+, sramecc-, xnack+ and xnack-"
            ),
            Self::RepeatedFeature(feature) => {
                write!(f, "invalid target ID: {} is named twice", feature.name())
            }
            Self::UnsupportedFeature(gpu, feature) => {
                write!(f, "invalid target ID: {gpu} has no {} setting", feature.name())
            }
            Self::MalformedTriple(text) => {
                write!(f, "'{text}' is not a target such as 'amdgcn-amd-amdhsa--gfx942'")
            }
        }
    }
}

impl std::error::Error for TargetIdError {}
