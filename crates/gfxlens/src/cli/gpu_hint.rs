//! The GPU that an unknown name is a slip for. One digit can make another generation, whose figures
//! would be plausible and wrong, so the number has to fit.

/// The letters before the number of a model or processor, and that number.
fn parts(name: &str) -> (String, String) {
    let name = name.to_ascii_lowercase();
    let (start, rest) =
        name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    let letters = start.trim_end_matches([' ', '-', '_']).rsplit(' ').next().unwrap_or_default();
    // Only a processor's number, such as 90a, has letters.
    let radix = if rest.starts_with("90") && letters.contains('f') { 16 } else { 10 };
    let number = rest.chars().filter(|&c| c != '-').take_while(|c| c.is_digit(radix));
    (letters.into(), number.collect())
}

fn may_mean(typed: &str, known: &str) -> bool {
    let ((letters, number), (known_letters, known_number)) = (parts(typed), parts(known));
    let slips = strsim::damerau_levenshtein(&letters, &known_letters);
    if known_number.is_empty() {
        return number.is_empty() && slips <= 1;
    }
    let is_processor = known_letters == "gfx";
    let is_same_line = letters.is_empty() || slips <= usize::from(known_letters.len() > 2);
    // The last digit of a processor is its stepping, but gfx900 to gfx90c span three generations.
    let family = |number: &str| number.get(..number.len().max(3) - 1).map(String::from);
    let is_sibling = is_processor
        && number.len() == known_number.len()
        && family(&number).is_some_and(|own| own != "90" && Some(own) == family(&known_number));
    is_same_line && (number == known_number || is_sibling)
}

pub(super) fn meant<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_ascii_lowercase();
    let slips = |known: &&str| strsim::damerau_levenshtein(&typed, &known.to_ascii_lowercase());
    known.filter(|known| may_mean(&typed, known)).min_by_key(slips)
}
