//! Each formula at the edges of its range. The expected values in `edges.csv` were computed by a separate
//! program in Python's unbounded integers.

use std::collections::BTreeSet;

use super::formulas::{self, Flag};

const EDGES: &str = include_str!("edges.csv");

/// The result and the flag of `name`, which starts with `s_`, `v_` or `clamp_`.
fn apply(name: &str, inputs: [u64; 4]) -> (u64, Option<u64>) {
    let (unit, name) = name.split_once('_').unwrap();
    let plain = |formula| (formula, Flag::Untouched);
    let test =
        name.strip_prefix("cmp_").and_then(formulas::comparison).or(formulas::bit_test(name));
    let (formula, flag) = match unit {
        _ if test.is_some() => test.map(plain),
        "s" => formulas::scalar(name).or(formulas::bitwise(name).map(plain)),
        "v" => formulas::vector(name),
        _ => formulas::saturating(name).map(plain),
    }
    .unwrap_or_else(|| panic!("{name} has no formula"));
    let result = (formula.compute)(inputs);
    let flag = match flag {
        Flag::Untouched => None,
        Flag::IsNonZero => Some((result != 0).into()),
        Flag::Is(test) => Some((test.compute)(inputs)),
    };
    (result, flag)
}

#[test]
fn each_formula_gives_the_right_value_at_its_edges() {
    for line in EDGES.lines() {
        let (name, cases) = line.split_once(',').unwrap();
        for case in cases.split(',') {
            let (inputs, outputs) = case.split_once('=').unwrap();
            let numbers = |text: &str| {
                Vec::from_iter(text.split(' ').map(|it| u64::from_str_radix(it, 16).unwrap()))
            };
            let (inputs, outputs) = (numbers(inputs), numbers(outputs));
            let (result, flag) =
                apply(name, std::array::from_fn(|at| inputs.get(at).copied().unwrap_or(0)));
            assert_eq!((result, flag), (outputs[0], outputs.get(1).copied()), "{name} {case}");
        }
    }
}

#[test]
fn each_name_in_the_formulas_has_edges() {
    let tested: BTreeSet<&str> =
        EDGES.lines().map(|line| line.split([',']).next().unwrap()).collect();
    let is_tested =
        |name: &str| tested.iter().any(|it| format!("{it}_").contains(&format!("_{name}_")));
    let source = include_str!("formulas.rs");
    let patterns = source.lines().filter_map(|line| Some(line.split_once("=>")?.0));
    let names: Vec<_> =
        patterns.flat_map(|pattern| pattern.split('"').skip(1).step_by(2)).collect();
    let untested: Vec<_> = names.iter().filter(|name| !is_tested(name)).collect();
    assert!(names.len() > 150 && untested.is_empty(), "{untested:?}");
}
