//! The buffers in LDS that Triton's `.ttgir` allocates.
//!
//! It has their shapes and lines, but no offsets. As in Triton, a buffer is taken to be in use from its
//! allocation to the last use of any view of it, and others may have its space outside that range.

use foldhash::HashMap;

use super::{Frame, LdsBuffer};

/// A real kernel has a handful. The search for the peak takes the square of this.
const MAX_BUFFERS: usize = 256;
/// Locations refer to one another, and a damaged file may do so in a circle.
const MAX_LOCATION_DEPTH: usize = 32;

/// The names that follow each `%`.
fn values(text: &str) -> impl Iterator<Item = &str> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || "_$.-".contains(c);
    text.split('%').skip(1).filter_map(move |rest| rest.split(|c| !is_part(c)).next())
}

/// The bytes of a type such as `2x64x32xf16`.
fn size_bytes(type_name: &str) -> Option<u32> {
    let (mut elements, mut rest) = (1u32, type_name);
    while let Some((Ok(size), tail)) = rest.split_once('x').map(|(size, tail)| (size.parse(), tail))
    {
        (elements, rest) = (elements.checked_mul(size)?, tail);
    }
    let digits = rest.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty());
    let bits: u32 = if rest.starts_with("!tt.ptr") { 64 } else { digits?.parse().ok()? };
    elements.checked_mul(bits.div_ceil(8))
}

/// The first name and the first line that `location` leads to. Of a call, it is those of the caller.
fn resolve<'a>(
    mut location: &'a str,
    aliases: &HashMap<&str, &'a str>,
) -> (Option<String>, Option<Frame>) {
    let mut name = None;
    for _ in 0..MAX_LOCATION_DEPTH {
        if let Some((text, rest)) = location.strip_prefix('"').and_then(|rest| rest.split_once('"'))
        {
            if let Some(rest) = rest.strip_prefix(':') {
                let line = rest.split(':').next().and_then(|line| line.parse().ok());
                return (name, line.map(|line| Frame { file: text.into(), line, md5: None }));
            }
            name.get_or_insert_with(|| text.into());
            location = rest.trim_start_matches('(');
        } else if let Some((_, caller)) = location.split_once(" at ") {
            location = caller;
        } else {
            let start = location.find('#').unwrap_or(0);
            let alias = location[start..].split([')', ',', ']']).next();
            let Some(next) = alias.and_then(|alias| aliases.get(alias)) else { break };
            location = next;
        }
    }
    (name, None)
}

/// In the order of their allocation. There is none if the text is not understood.
pub(super) fn buffers(ttgir: &str) -> Vec<LdsBuffer> {
    let aliases: HashMap<&str, &str> = (ttgir.lines().filter(|line| line.starts_with("#loc")))
        .filter_map(|line| line.split_once(" = loc("))
        .collect();
    let (mut buffers, mut ranges) = (Vec::new(), Vec::new());
    let mut views: HashMap<&str, Vec<usize>> = HashMap::default();
    // For each region that is open, its first line and whether it is a loop.
    let mut regions: Vec<(usize, bool)> = Vec::new();
    for (at, line) in ttgir.lines().map(str::trim).enumerate() {
        if line.starts_with('}')
            && let Some((start, true)) = regions.pop()
        {
            // What a loop uses and did not allocate is needed in its next iteration.
            for (_, last) in
                ranges.iter_mut().filter(|&&mut (first, last)| first < start && last > start)
            {
                *last = at;
            }
        }
        if line.ends_with('{') {
            regions.push((
                at,
                line.contains("scf.for") || line.contains("scf.while") || line.contains("} do"),
            ));
        }
        let Some((_, result_type)) = line.rsplit_once("memdesc<") else { continue };
        let (results, operation) =
            line.split_once(" = ").filter(|_| line.starts_with('%')).unwrap_or(("", line));
        let mut used: Vec<usize> =
            values(operation).filter_map(|each| views.get(each)).flatten().copied().collect();
        used.sort_unstable();
        used.dedup();
        used.iter().for_each(|&buffer| ranges[buffer].1 = at);
        if operation.split(' ').next().is_some_and(|name| name.ends_with(".local_alloc")) {
            let type_name = result_type.split(',').next().unwrap_or_default();
            let Some(size_bytes) = size_bytes(type_name).filter(|_| buffers.len() < MAX_BUFFERS)
            else {
                return Vec::new();
            };
            let (name, frame) =
                resolve(line.rsplit_once(" loc(").map_or("", |each| each.1), &aliases);
            used = vec![buffers.len()];
            ranges.push((at, at));
            buffers.push(LdsBuffer {
                name,
                type_name: Some(type_name.into()),
                size_bytes,
                frame,
                is_at_peak: true,
            });
        } else if result_type.contains("-> tensor<") {
            used.clear();
        }
        // A loop's arguments stand for what it was given.
        for (before, after) in operation.split(" = ").zip(operation.split(" = ").skip(1)) {
            if let Some((argument, given)) = values(before).last().zip(values(after).next()) {
                views.insert(argument, views.get(given).cloned().unwrap_or_default());
            }
        }
        views.extend(values(results).map(|result| (result, used.clone())));
    }
    let is_in_use = |buffer: usize, at| (ranges[buffer].0..=ranges[buffer].1).contains(&at);
    let bytes_at = |&at: &usize| {
        let in_use = buffers.iter().enumerate().filter(|&(buffer, _)| is_in_use(buffer, at));
        in_use.map(|(_, each)| u64::from(each.size_bytes)).sum::<u64>()
    };
    let peak = ranges.iter().map(|&(first, _)| first).max_by_key(bytes_at).unwrap_or(0);
    for (index, buffer) in buffers.iter_mut().enumerate() {
        buffer.is_at_peak = is_in_use(index, peak);
    }
    buffers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_follow_from_types() {
        let types = [
            "2x64x32xf16",
            "4x8xbf16",
            "16xf8E4M3FN",
            "3xi1",
            "2x!tt.ptr<f16>",
            "4x",
            "65536x65536xi8",
        ];
        assert_eq!(
            types.map(size_bytes),
            [Some(8192), Some(64), Some(16), Some(3), Some(16), None, None]
        );
    }

    #[test]
    fn a_buffer_that_a_loop_uses_through_a_view_lasts_to_the_end_of_that() {
        let found = buffers(
            r#"
  %q = ttg.local_alloc %x : (tensor<64xf32>) -> !ttg.memdesc<64xf32, #shared> loc(#loc2)
  %y = ttg.local_load %q : !ttg.memdesc<64xf32, #shared> -> tensor<64xf32> loc(#loc2)
  %k = ttg.local_alloc : () -> !ttg.memdesc<2x16xf32, #shared> loc(#loc3)
  %k_0 = ttg.memdesc_index %k[%c] : !ttg.memdesc<2x16xf32> -> !ttg.memdesc<16xf32> loc(#loc3)
  %r = scf.for %i = %c to %n step %c iter_args(%a = %k_0) -> (!ttg.memdesc<16xf32>) {
    %z = ttg.local_load %a : !ttg.memdesc<16xf32> -> tensor<16xf32> loc(#loc3)
    %v = ttg.local_alloc %y : (tensor<48xf32>) -> !ttg.memdesc<48xf32, #shared> loc(#loc4)
  } loc(#loc1)
#loc1 = loc("/src/a b.py":7:9)
#loc2 = loc("Q"(#loc1))
#loc3 = loc(callsite(#loc4 at #loc2))
#loc4 = loc(#loc4)"#,
        );
        let facts = |each: &LdsBuffer| {
            (each.size_bytes, each.frame.as_ref().map(|at| at.line), each.is_at_peak)
        };
        assert_eq!(
            Vec::from_iter(found.iter().map(facts)),
            [(256, Some(7), false), (128, Some(7), true), (192, None, true)]
        );
        assert_eq!(found[0].name.as_deref(), Some("Q"));
    }
}
