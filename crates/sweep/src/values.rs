//! The values that vary, and their product.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::Expression;
use crate::expression::is_name;

/// The most configurations that are compiled. At a second each, they take three hours of CPU time.
pub const MAX_CONFIGURATIONS: usize = 10_000;

/// The most combinations that are put to the conditions.
pub const MAX_PRODUCT: usize = 1_000_000;

/// What a name stands for.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// In an expression it is 0 or 1.
    Flag(bool),
    /// A whole number.
    Integer(i64),
    /// Another number. An expression cannot use it.
    Real(f64),
    /// Anything else.
    Text(String),
}

impl From<&str> for Value {
    /// An integer only if it prints the same again, so that a command gets what was typed.
    fn from(text: &str) -> Self {
        let integer = text.parse().ok().filter(|number: &i64| number.to_string() == text);
        integer.map_or_else(|| Self::Text(text.into()), Self::Integer)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(f),
            Self::Integer(number) => number.fmt(f),
            Self::Real(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// Names with their values, in the order in which they were given. It serialises as a map.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values(Vec<(String, Value)>);

impl Values {
    /// The first that has this name.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.iter().find(|each| each.0 == name).map(|each| each.1)
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// These, and after them `others`.
    pub fn with(&self, others: &Self) -> Self {
        self.0.iter().chain(&others.0).cloned().collect()
    }
}

impl FromIterator<(String, Value)> for Values {
    fn from_iter<T: IntoIterator<Item = (String, Value)>>(pairs: T) -> Self {
        Self(pairs.into_iter().collect())
    }
}

impl Serialize for Values {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl fmt::Display for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self.iter().map(|(name, value)| format!("{name}={value}")).collect();
        f.write_str(&pairs.join(" "))
    }
}

/// Reads `NAME=A,B,C`. Blanks around a value are dropped, and `\,` is a comma inside one.
///
/// # Errors
/// If there is no `=`.
pub fn parse_list(text: &str) -> Result<(String, Vec<Value>), String> {
    let (name, list) =
        text.split_once('=').ok_or("expected a name and its values, such as TILE=64,128")?;
    // No argument of a program can hold a NUL.
    let list = list.replace("\\,", "\0");
    let values = list.split(',').map(|value| value.trim().replace('\0', ",").as_str().into());
    Ok((name.trim().into(), values.collect()))
}

/// The combinations of `lists` that meet all `conditions`. The last name varies fastest.
///
/// # Errors
/// If a name or a condition cannot be used, or the combinations are too many or none.
pub fn configurations(
    lists: &[(String, Vec<Value>)],
    constants: &Values,
    conditions: &[Expression],
) -> Result<Vec<Values>, String> {
    let names: Vec<_> =
        lists.iter().map(|list| list.0.as_str()).chain(constants.iter().map(|it| it.0)).collect();
    for (at, name) in names.iter().enumerate() {
        if !is_name(name) {
            return Err(format!("'{name}' is no name: use letters, digits and _"));
        } else if names[..at].contains(name) {
            return Err(format!("{name} is given twice"));
        }
    }
    if let Some((name, _)) = lists.iter().find(|list| list.1.is_empty()) {
        return Err(format!("{name} has no value"));
    }
    conditions.iter().try_for_each(|condition| condition.require_names(&names))?;

    let limit = if conditions.is_empty() { MAX_CONFIGURATIONS } else { MAX_PRODUCT };
    let product = lists.iter().try_fold(1usize, |count, list| count.checked_mul(list.1.len()));
    let Some(product) = product.filter(|&product| product <= limit) else {
        let count = product.map_or("too many".into(), |product| product.to_string());
        return Err(format!("the values make {count} combinations, and the limit is {limit}"));
    };
    let mut found = Vec::new();
    let mut chosen: Vec<(&str, &Value)> = Vec::new();
    'combinations: for number in 0..product {
        let mut stride = product;
        chosen.clear();
        chosen.extend(lists.iter().map(|(name, values)| {
            stride /= values.len();
            (name.as_str(), &values[number / stride % values.len()])
        }));
        let values = || -> Values {
            chosen.iter().map(|&(name, value)| (name.into(), value.clone())).collect()
        };
        let lookup = |name: &str| {
            chosen.iter().find(|each| each.0 == name).map(|each| each.1).or(constants.get(name))
        };
        for condition in conditions {
            match condition.evaluate_with(&lookup) {
                Ok(0) => continue 'combinations,
                Ok(_) => {}
                Err(cause) => return Err(format!("with {}, {cause}", values())),
            }
        }
        if found.len() == MAX_CONFIGURATIONS {
            return Err(format!(
                "more than the limit of {MAX_CONFIGURATIONS} combinations meet the conditions"
            ));
        }
        found.push(values());
    }
    if found.is_empty() {
        return Err(format!("none of the {product} combinations meets the conditions"));
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(lists: &[&str], conditions: &[&str]) -> Result<Vec<String>, String> {
        let lists: Vec<_> = lists.iter().map(|list| parse_list(list).unwrap()).collect();
        let conditions: Vec<_> = conditions.iter().map(|text| text.parse().unwrap()).collect();
        let constants = Values::from_iter([("K".into(), Value::Integer(6))]);
        Ok(configurations(&lists, &constants, &conditions)?.iter().map(Values::to_string).collect())
    }

    #[test]
    fn the_last_name_varies_fastest_and_conditions_filter() {
        assert_eq!(
            expand(&["A=1,2", "B=3,4"], &["A*B != K"]).unwrap(),
            ["A=1 B=3", "A=1 B=4", "A=2 B=4"]
        );
    }

    #[test]
    fn a_value_stays_as_it_was_typed() {
        let (name, values) = parse_list(r#" T = 64, 010,a "b" 'c',pair<a\,b>,,x=y"#).unwrap();
        let texts =
            ["010", r#"a "b" 'c'"#, "pair<a,b>", "", "x=y"].map(|it| Value::Text(it.into()));
        assert_eq!(
            (name.as_str(), &values[0], &values[1..]),
            ("T", &Value::Integer(64), &texts[..])
        );
    }

    #[test]
    fn what_cannot_be_expanded_is_refused_with_its_cause() {
        let digits: Vec<_> = (0..30).map(|at| format!("N{at}=0,1,2,3,4,5,6,7,8,9")).collect();
        let digits: Vec<_> = digits.iter().map(String::as_str).collect();
        assert_eq!(expand(&digits[..4], &[]).unwrap().len(), MAX_CONFIGURATIONS);
        assert_eq!(expand(&digits[..5], &["N0 == 1"]).unwrap().len(), MAX_CONFIGURATIONS);
        for (lists, conditions, cause) in [
            (&digits[..5], &[][..], "make 100000 combinations, and the limit is 10000"),
            (&digits[..5], &["N0 < 2"], "more than the limit of 10000"),
            (&digits[..7], &["0"], "the limit is 1000000"),
            (&digits, &[], "too many"),
            (&["A=1", "A=2"], &[], "A is given twice"),
            (&["K=1"], &[], "K is given twice"),
            (&["-D=1"], &[], "is no name"),
            (&["A=1"], &["0 and B"], "B has no value"),
            (&["A=1"], &["A > 1"], "none of the 1"),
            (&["A=1,0"], &["K / A"], "with A=0, 'K / A': division by 0"),
        ] {
            let error = expand(lists, conditions).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
