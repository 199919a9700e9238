//! The whole metadata note, and the YAML of `.amdgpu_metadata` that assembles to it.

use std::fmt::Write;

use rmpv::Value;

use crate::problem::{Fault, ProblemKind};

/// The schema nests 5 deep, and `rmpv` counts some levels twice.
const MAX_DEPTH: usize = 64;

const KERNELS: &str = "amdhsa.kernels";

/// The metadata of a code object of version 3 or later.
#[derive(Clone, Debug, PartialEq)]
pub struct Note(Vec<(Value, Value)>);

impl Note {
    /// Linking concatenates notes. Their lists of kernels and of `printf` formats are joined.
    pub(super) fn join<'a>(notes: impl Iterator<Item = &'a [u8]>) -> Result<Option<Self>, Fault> {
        let damaged = |cause: &dyn std::fmt::Display| {
            Fault::new(ProblemKind::DamagedMetadata, format!("the metadata is damaged: {cause}"))
        };
        let mut joined: Vec<(Value, Value)> = Vec::new();
        for mut bytes in notes {
            let value = rmpv::decode::read_value_with_max_depth(&mut bytes, MAX_DEPTH);
            let Value::Map(entries) = value.map_err(|error| damaged(&error))? else {
                return Err(damaged(&"it is no map"));
            };
            if joined.is_empty() {
                joined = entries;
                continue;
            }
            for (key, value) in entries {
                let is_list = matches!(key.as_str(), Some(KERNELS | "amdhsa.printf"));
                match (joined.iter_mut().find(|(known, _)| *known == key), value) {
                    (Some((_, Value::Array(known))), Value::Array(more)) if is_list => {
                        known.extend(more);
                    }
                    (Some(_), _) => {}
                    (None, value) => joined.push((key, value)),
                }
            }
        }
        Ok((!joined.is_empty()).then_some(Self(joined)))
    }

    /// Keeps the kernels for whose function symbols `keep` holds.
    pub fn retain_kernels(&mut self, keep: impl Fn(&str) -> bool) {
        for (key, value) in &mut self.0 {
            if let (Some(KERNELS), Value::Array(kernels)) = (key.as_str(), value) {
                kernels.retain(|kernel| {
                    let symbol = kernel[".symbol"].as_str().or(kernel[".name"].as_str());
                    symbol.is_some_and(|symbol| keep(symbol.strip_suffix(".kd").unwrap_or(symbol)))
                });
            }
        }
    }

    /// As MessagePack, with `key` left out of each kernel.
    pub(super) fn bytes_without(mut self, key: &str) -> Vec<u8> {
        for (name, value) in &mut self.0 {
            if let (Some(KERNELS), Value::Array(kernels)) = (name.as_str(), value) {
                for kernel in kernels {
                    if let Value::Map(entries) = kernel {
                        entries.retain(|(own, _)| own.as_str() != Some(key));
                    }
                }
            }
        }
        let mut bytes = Vec::new();
        // Writing to memory cannot fail.
        let _ = rmpv::encode::write_value(&mut bytes, &Value::Map(self.0));
        bytes
    }

    /// What stands between `.amdgpu_metadata` and its end.
    ///
    /// # Errors
    /// If it holds a value that the assembler's YAML has no spelling for.
    pub fn yaml(&self) -> Result<String, Fault> {
        let mut yaml = String::from("---\n");
        write_map(&mut yaml, &self.0, 0, false)?;
        Ok(yaml + "...\n")
    }
}

/// `follows_dash` says that the first key continues the line of a list's dash.
fn write_map(
    yaml: &mut String,
    entries: &[(Value, Value)],
    indent: usize,
    follows_dash: bool,
) -> Result<(), Fault> {
    for (index, (key, value)) in entries.iter().enumerate() {
        yaml.extend(std::iter::repeat_n(' ', if follows_dash && index == 0 { 1 } else { indent }));
        write_scalar(yaml, key)?;
        yaml.push(':');
        write_value(yaml, value, indent + 2, false)?;
    }
    Ok(())
}

fn write_value(
    yaml: &mut String,
    value: &Value,
    indent: usize,
    follows_dash: bool,
) -> Result<(), Fault> {
    match value {
        Value::Map(entries) if entries.is_empty() => yaml.push_str(" {}\n"),
        Value::Array(elements) if elements.is_empty() => yaml.push_str(" []\n"),
        Value::Map(entries) => {
            yaml.extend((!follows_dash).then_some('\n'));
            write_map(yaml, entries, indent, follows_dash)?;
        }
        Value::Array(elements) => {
            yaml.push('\n');
            for element in elements {
                yaml.extend(std::iter::repeat_n(' ', indent).chain(['-']));
                write_value(yaml, element, indent + 2, true)?;
            }
        }
        scalar => {
            yaml.push(' ');
            write_scalar(yaml, scalar)?;
            yaml.push('\n');
        }
    }
    Ok(())
}

fn write_scalar(yaml: &mut String, value: &Value) -> Result<(), Fault> {
    match (value, value.as_str()) {
        (_, Some(text)) => write_text(yaml, text),
        (Value::Boolean(_) | Value::Integer(_), _) => yaml.push_str(&value.to_string()),
        _ => {
            let reason = "the metadata has a value that is no text, integer or flag";
            return Err(Fault::new(ProblemKind::Unsupported, reason));
        }
    }
    Ok(())
}

fn write_text(yaml: &mut String, text: &str) {
    // LLVM takes whatever parses as a number or flag for one, even in quotes, unless it has a tag.
    const FLAGS_AND_FLOATS: [&str; 11] =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "inf", "infinity", "nan"];
    let starts_as_name = |c: char| c.is_ascii_alphabetic() || c == '_';
    let is_name = text.strip_prefix('.').unwrap_or(text).starts_with(starts_as_name);
    if !is_name || FLAGS_AND_FLOATS.iter().any(|word| word.eq_ignore_ascii_case(text)) {
        yaml.push_str("!str ");
    }
    if is_name && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
        return yaml.push_str(text);
    }
    yaml.push('"');
    for c in text.chars() {
        // The assembler strips its comments before it reads the YAML.
        if c == ' ' || c.is_ascii_graphic() && !"\"\\;/#".contains(c) {
            yaml.push(c);
        } else if c.is_ascii() {
            let _ = write!(yaml, "\\x{:02x}", u32::from(c));
        } else {
            let _ = write!(yaml, "\\U{:08x}", u32::from(c));
        }
    }
    yaml.push('"');
}
