//! The options, in the syntax of LLVM's option parser: one or two dashes, and the last one wins.

use std::ffi::OsString;
use std::path::Path;

use crate::cli::arguments::nearest;

const FLAGS: [&str; 4] = ["limits", "help", "h", "version"];
const VALUED: [&str; 9] = [
    "mcpu",
    "mtriple",
    "mattr",
    "wg-size",
    "flat-workgroup-size",
    "vgprs",
    "sgprs",
    "lds",
    "dynamic-vgpr-block-size",
];

/// An empty text means that the option was not given.
#[derive(Default)]
pub(super) struct Options {
    pub mcpu: String,
    pub mtriple: String,
    pub mattr: String,
    pub wg_size: String,
    pub lds: String,
    pub vgprs: Option<u32>,
    pub sgprs: Option<u32>,
    pub dynamic_vgpr_block_size: u32,
    pub limits: bool,
    pub help: bool,
    pub version: bool,
}

impl Options {
    /// The options, and a line for each thing that is wrong with them.
    pub fn parse(program: &str, args: &[OsString]) -> (Self, Vec<String>) {
        let tool = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
        let mut options = Self::default();
        let mut complaints = Vec::new();
        let mut args = args.iter().map(|arg| arg.to_string_lossy());
        while let Some(arg) = args.next() {
            let option = arg.strip_prefix("--").or(arg.strip_prefix('-')).unwrap_or_default();
            let (name, value) =
                option.split_once('=').map_or((option, None), |(n, v)| (n, Some(v)));
            let outcome = if FLAGS.contains(&name) {
                options.set(name, value.unwrap_or_default())
            } else if VALUED.contains(&name) {
                let value = value.map(Into::into).or_else(|| args.next());
                value.map_or(Err("requires a value!".into()), |value| options.set(name, &value))
            } else {
                complaints.push(format!(
                    "{tool}: Unknown command line argument '{arg}'.  Try: '{program} --help'"
                ));
                let known = VALUED
                    .into_iter()
                    .chain(FLAGS)
                    .filter(|known| known.len() > 1 && !name.is_empty());
                let value = value.map(|value| format!("={value}")).unwrap_or_default();
                complaints.extend(
                    nearest(name, known)
                        .map(|name| format!("{tool}: Did you mean '--{name}{value}'?")),
                );
                continue;
            };
            complaints.extend(
                outcome.err().map(|cause| format!("{tool}: for the --{name} option: {cause}")),
            );
        }
        (options, complaints)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        match name {
            "mcpu" => self.mcpu = value.into(),
            "mtriple" => self.mtriple = value.into(),
            "mattr" => self.mattr = value.into(),
            "wg-size" | "flat-workgroup-size" => self.wg_size = value.into(),
            "lds" => self.lds = value.into(),
            "vgprs" => self.vgprs = register_count(value)?,
            "sgprs" => self.sgprs = register_count(value)?,
            "dynamic-vgpr-block-size" => {
                let size = unsigned(value).and_then(|size| size.try_into().ok());
                self.dynamic_vgpr_block_size =
                    size.ok_or_else(|| format!("'{value}' value invalid for uint argument!"))?;
            }
            "limits" => self.limits = boolean(value)?,
            "version" => self.version = boolean(value)?,
            _ => self.help = boolean(value)?,
        }
        Ok(())
    }
}

fn boolean(value: &str) -> Result<bool, String> {
    match value {
        "" | "true" | "True" | "TRUE" | "1" => Ok(true),
        "false" | "False" | "FALSE" | "0" => Ok(false),
        _ => Err(format!("'{value}' is invalid value for boolean argument! Try 0 or 1")),
    }
}

/// An `int`, of which any negative value means "not given".
fn register_count(value: &str) -> Result<Option<u32>, String> {
    let (sign, magnitude) = value.strip_prefix('-').map_or((1, value), |rest| (-1, rest));
    let count = unsigned(magnitude).and_then(|n| i32::try_from(sign * i128::from(n)).ok());
    count
        .map(|count| count.try_into().ok())
        .ok_or_else(|| format!("'{value}' value invalid for integer argument!"))
}

fn unsigned(text: &str) -> Option<u64> {
    match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => digits(&text[2..], 16),
        [b'0', b'b' | b'B', ..] => digits(&text[2..], 2),
        [b'0', b'o', ..] => digits(&text[2..], 8),
        [b'0', ..] => digits(text, 8),
        _ => digits(text, 10),
    }
}

/// Unlike Rust, LLVM takes no `+`.
fn digits(text: &str, radix: u32) -> Option<u64> {
    u64::from_str_radix(text, radix).ok().filter(|_| !text.starts_with('+'))
}

/// `N`, `MIN:MAX` or `MIN-MAX`.
pub(super) fn workgroup_sizes(text: &str) -> Option<(u32, u32)> {
    let (min, max) = text.split_once(':').or(text.split_once('-')).unwrap_or((text, text));
    let size = |text: &str| u32::try_from(digits(text.trim(), 10)?).ok().filter(|&size| size > 0);
    Some((size(min)?, size(max)?)).filter(|(min, max)| min <= max)
}

pub(super) fn lds_bytes(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let (number, suffix) =
        text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let scale = match suffix {
        "" => 1,
        "k" | "kb" | "kib" => 1 << 10,
        "m" | "mb" | "mib" => 1 << 20,
        _ => return None,
    };
    digits(number.trim(), 10)?.checked_mul(scale)
}
