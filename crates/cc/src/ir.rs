//! The attributes of the functions in LLVM IR text, as clang prints it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use gfxlens_rewrite::instrument::Request;
use gfxlens_target::{Gpu, WaveSize, WaveSizeError};

use crate::macros::{ATTRIBUTES, NOPS_PROBE};

pub(crate) const WAVES_PER_EU: &str = "amdgpu-waves-per-eu";

/// The features that a listing and its assembler must agree on.
const LISTING_FEATURES: [&str; 5] =
    ["wavefrontsize32", "wavefrontsize64", "cumode", "xnack", "sramecc"];

/// A key and its value, which is empty for a flag.
pub(crate) type Attribute = (&'static str, String);

struct Definition<'a> {
    name: String,
    is_kernel: bool,
    /// Where its `#N` stands in the text, or would.
    group_place: Range<usize>,
    group: &'a str,
}

pub(crate) struct Ir<'a> {
    text: &'a str,
    definitions: Vec<Definition<'a>>,
    /// What stands between the braces, by `#N`.
    groups: HashMap<&'a str, &'a str>,
    /// The rest of the line, by name.
    globals: HashMap<String, &'a str>,
}

/// Splits the name from what follows an `@`.
fn split_name(text: &str) -> (String, &str) {
    let Some((quoted, rest)) = text.strip_prefix('"').and_then(|text| text.split_once('"')) else {
        let (name, rest) = text.split_at(
            text.find(|c: char| !c.is_ascii_alphanumeric() && !"$._-".contains(c))
                .unwrap_or(text.len()),
        );
        return (name.into(), rest);
    };
    let mut pieces = quoted.split('\\');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for (digits, plain) in pieces.filter_map(|piece| piece.split_at_checked(2)) {
        bytes.extend(u8::from_str_radix(digits, 16).into_iter().chain(plain.bytes()));
    }
    // A leading 1 tells LLVM not to mangle.
    (String::from_utf8_lossy(&bytes).trim_start_matches('\u{1}').into(), rest)
}

/// The place of the attribute group in `rest`, which starts with a function's parameters.
fn group_place(rest: &str) -> Range<usize> {
    let mut depth = 0;
    let closes = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    };
    let mut at = rest.find(closes).map_or(rest.len(), |close| close + 1);
    for word in rest[at..].split(' ').skip(1) {
        if word.starts_with('#') {
            return at..at + 1 + word.len();
        } else if !word.ends_with("unnamed_addr") && !word.starts_with("addrspace") {
            break;
        }
        at += 1 + word.len();
    }
    at..at
}

impl<'a> Ir<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut ir =
            Self { text, definitions: Vec::new(), groups: HashMap::new(), globals: HashMap::new() };
        for line in text.lines() {
            if let Some((head, tail)) =
                line.strip_prefix("define ").and_then(|line| line.split_once('@'))
            {
                let (name, rest) = split_name(tail);
                let (start, place) =
                    (rest.as_ptr().addr() - text.as_ptr().addr(), group_place(rest));
                let (is_kernel, group) =
                    (head.contains("amdgpu_kernel"), rest[place.clone()].trim());
                ir.definitions.push(Definition {
                    name,
                    is_kernel,
                    group,
                    group_place: start + place.start..start + place.end,
                });
            } else if let Some((group, body)) =
                line.strip_prefix("attributes ").and_then(|line| line.split_once(" = {"))
            {
                ir.groups.insert(group, body.trim_end_matches('}').trim());
            } else if let Some((name, rest)) = line.strip_prefix('@').map(split_name) {
                ir.globals.insert(name, rest);
            }
        }
        ir
    }

    fn group(&self, definition: &Definition<'_>) -> &'a str {
        self.groups.get(definition.group).copied().unwrap_or_default()
    }

    fn value(&self, definition: &Definition<'_>, key: &str) -> Option<&'a str> {
        let (_, rest) = self.group(definition).split_once(&format!("\"{key}\""))?;
        Some(rest.strip_prefix("=\"").and_then(|value| value.split('"').next()).unwrap_or_default())
    }

    fn kernels(&self) -> impl Iterator<Item = &Definition<'a>> {
        self.definitions.iter().filter(|definition| definition.is_kernel)
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.kernels().map(|kernel| kernel.name.as_str())
    }

    /// The names of the variables, be they defined or not.
    pub fn variables(&self) -> BTreeSet<String> {
        self.globals.keys().cloned().collect()
    }

    /// The least of a function's `amdgpu_waves_per_eu`, if that has a maximum too.
    pub fn least_waves_below_a_maximum(&self, name: &str) -> Option<&'a str> {
        let definition = self.definitions.iter().find(|definition| definition.name == name)?;
        Some(self.value(definition, WAVES_PER_EU)?.split_once(',')?.0)
    }

    /// The kernels' GPU as options, for a job that names none. Its listing would be for another GPU
    /// than its code.
    pub fn target_options(&self) -> Result<Vec<String>, String> {
        let mut named =
            self.kernels().filter_map(|kernel| Some((kernel, self.value(kernel, "target-cpu")?)));
        let Some((kernel, cpu)) = named.next() else { return Ok(Vec::new()) };
        if let Some((_, other)) = named.find(|&(_, other)| other != cpu) {
            return Err(format!("there are kernels for both {cpu} and {other}, and no -mcpu"));
        }
        let features = self.value(kernel, "target-features").unwrap_or_default().split(',');
        let features = features
            .filter(|feature| LISTING_FEATURES.contains(&feature.trim_start_matches(['+', '-'])))
            .flat_map(|feature| ["-target-feature", feature]);
        Ok(["-target-cpu", cpu].into_iter().chain(features).map(Into::into).collect())
    }

    /// What each kernel asks for: by its function attributes, and in a probe by their stand-ins.
    pub fn requests(&self, is_probe: bool) -> BTreeMap<String, Request> {
        let request = |kernel: &Definition<'_>| {
            let number = |key| {
                self.value(kernel, key)
                    .and_then(|value| value.split(',').next()?.parse().ok())
                    .unwrap_or(0)
            };
            let nops =
                self.value(kernel, if is_probe { NOPS_PROBE[1] } else { ATTRIBUTES[0] }).is_some();
            (
                kernel.name.clone(),
                Request {
                    nops,
                    vgprs: number(ATTRIBUTES[1]),
                    sgprs: number(ATTRIBUTES[2]),
                    min_waves_per_simd: number(WAVES_PER_EU),
                },
            )
        };
        let mut requests: BTreeMap<String, Request> = self.kernels().map(request).collect();
        // Each annotation names a function, its tag, its file and, if it has any, its arguments.
        let annotations = self
            .globals
            .get("llvm.global.annotations")
            .filter(|_| is_probe)
            .copied()
            .unwrap_or_default();
        for element in annotations.split("} {") {
            let names: Vec<String> =
                element.split('@').skip(1).map(|text| split_name(text).0).collect();
            let global = |index: usize| {
                names
                    .get(index)
                    .and_then(|name| self.globals.get(name))
                    .copied()
                    .unwrap_or_default()
            };
            let Some(request) = names.first().and_then(|name| requests.get_mut(name)) else {
                continue;
            };
            let digits =
                global(3).split_once("} { i32 ").and_then(|(_, rest)| rest.split(' ').next());
            let count =
                digits.and_then(|digits| digits.parse::<i32>().ok()).unwrap_or(0).cast_unsigned();
            for (tag, slot) in ATTRIBUTES[1..].iter().zip([&mut request.vgprs, &mut request.sgprs])
            {
                *slot = if count > 0 && global(1).contains(&format!("c\"{tag}\\00\"")) {
                    count
                } else {
                    *slot
                };
            }
        }
        requests
    }

    /// The back end silently drops a function that asks for a wave size which its GPU lacks.
    /// `cpu` and `features` are those of the job.
    pub fn check_wave_sizes(&self, cpu: &str, features: &str) -> Result<(), String> {
        for definition in &self.definitions {
            let gpu = Gpu::from_name(self.value(definition, "target-cpu").unwrap_or(cpu));
            let features = self.value(definition, "target-features").unwrap_or(features);
            let is_asked = |size: &WaveSize| {
                features
                    .split(',')
                    .any(|feature| feature == format!("+wavefrontsize{}", size.lanes()))
            };
            let mut asked = [WaveSize::Wave32, WaveSize::Wave64].into_iter().filter(is_asked);
            if let Some((size, gpu)) =
                gpu.and_then(|gpu| Some((asked.find(|&size| !gpu.supports(size))?, gpu)))
            {
                return Err(format!(
                    "{}: '{}' asks for {size}, which {gpu} lacks",
                    WaveSizeError::Unsupported(size),
                    definition.name
                ));
            }
        }
        Ok(())
    }

    /// The text in which functions have further attributes. A number that is there stays if it is lower.
    pub fn with_attributes(
        &self,
        mut attributes_of: impl FnMut(&str, bool) -> Vec<Attribute>,
    ) -> String {
        let (mut text, mut groups, mut copied) = (String::new(), String::new(), 0);
        // Functions share their groups, so each gets a new one.
        let mut next = self
            .groups
            .keys()
            .filter_map(|group| group[1..].parse::<usize>().ok())
            .max()
            .map_or(0, |last| last + 1);
        for definition in &self.definitions {
            let attributes = attributes_of(&definition.name, definition.is_kernel);
            if attributes.is_empty() {
                continue;
            }
            let mut group = self.group(definition).to_string();
            for (key, value) in attributes {
                let spell = |value: &str| {
                    if value.is_empty() {
                        format!("\"{key}\"")
                    } else {
                        format!("\"{key}\"=\"{value}\"")
                    }
                };
                let old = self.value(definition, key);
                let is_lower = |old: &&str| {
                    key.starts_with("amdgpu-num")
                        && old
                            .parse::<u32>()
                            .ok()
                            .zip(value.parse().ok())
                            .is_some_and(|(old, new)| old < new && old > 0)
                };
                group = format!(
                    "{} {}",
                    old.map_or(group.clone(), |old| group.replace(&spell(old), "")),
                    spell(old.filter(is_lower).unwrap_or(&value))
                );
            }
            text += &format!("{} #{next}", &self.text[copied..definition.group_place.start]);
            groups += &format!("attributes #{next} = {{ {} }}\n", group.trim());
            (copied, next) = (definition.group_place.end, next + 1);
        }
        text + &self.text[copied..] + &groups
    }
}

/// As the review's clang would have put them on a kernel.
pub(crate) fn attributes_for(request: Request) -> Vec<Attribute> {
    let counts = [(ATTRIBUTES[1], request.vgprs), (ATTRIBUTES[2], request.sgprs)]
        .into_iter()
        .filter(|&(_, count)| count > 0);
    request
        .nops
        .then(|| (ATTRIBUTES[0], String::new()))
        .into_iter()
        .chain(counts.map(|(key, count)| (key, count.to_string())))
        .collect()
}
