//! The patterns by which tables name mnemonics.

/// Whether `name` is one of `patterns`, in which `*` stands for any text.
pub(crate) fn matches_any(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern.as_bytes(), name.as_bytes()))
}

fn matches(pattern: &[u8], name: &[u8]) -> bool {
    let same = pattern.iter().zip(name).take_while(|(a, b)| a == b).count();
    match &pattern[same..] {
        [] => same == name.len(),
        [b'*'] => true,
        [b'*', rest @ ..] => (same..name.len()).any(|at| matches(rest, &name[at..])),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pattern_covers_the_whole_name() {
        let is_match = |pattern| super::matches_any(&[pattern], "v_cmp_eq_f64");
        assert!(
            ["v_cmp_eq_f64", "v_cmp*", "*_f64", "v_*_eq_*4", "v_cmp_*eq_f64"].map(is_match)
                == [true; 5]
        );
        assert!(["v_cmp", "cmp*", "*_f6", "v_cmp_eq_f64_*", ""].map(is_match) == [false; 5]);
    }
}
