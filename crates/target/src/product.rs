//! Product names, so that `MI300X` can stand for `gfx942`.

/// A product, with the other names under which its GPU is sold.
#[derive(Debug, PartialEq, Eq)]
pub struct Product {
    gpu_name: &'static str,
    names: &'static [&'static str],
}

impl Product {
    /// Every known product.
    pub fn all() -> &'static [Self] {
        PRODUCTS
    }

    /// Finds a product whatever the letter case, spacing and brand words: `mi300x` and
    /// `AMD Instinct MI300X` are the same. Of `MI250X / MI250`, as drivers call either, it finds
    /// the first.
    pub fn find(name: &str) -> Option<&'static Self> {
        let mut found = name.split('/').map(|name| {
            let wanted = model_key(name);
            PRODUCTS.iter().find(|each| each.names.iter().any(|name| model_key(name) == wanted))
        });
        let first = found.next()??;
        found.all(|other| other.is_some_and(|it| it.gpu_name == first.gpu_name)).then_some(first)
    }

    /// The product that `text` names, if it does so as a user gives a GPU: `MI300X` or `MI250X:xnack-`.
    pub fn in_user_input(text: &str) -> Option<&'static Self> {
        Self::find(text.split(':').next()?)
    }

    /// The product that most users of a CDNA GPU have.
    pub fn usual(gpu_name: &str) -> Option<&'static Self> {
        let mut known = COMPUTE_UNITS.iter().filter_map(|row| Self::find(row.0));
        known.find(|product| product.gpu_name == gpu_name)
    }

    /// Those that one launch runs on, for a product with CDNA.
    pub fn compute_units(&self) -> Option<u32> {
        COMPUTE_UNITS.iter().find(|row| row.0 == self.name()).map(|row| row.1)
    }

    /// The usual name, such as `MI300X`.
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    /// The name of its GPU, such as `gfx942`.
    pub fn gpu_name(&self) -> &'static str {
        self.gpu_name
    }
}

/// What is left of a name without punctuation and the words that people add or leave out.
fn model_key(name: &str) -> String {
    const BRAND_WORDS: [&str; 9] =
        ["(tm)", "amd", "instinct", "radeon", "graphics", "ryzen", "rx", "pro", "ai"];
    let lower = name.to_ascii_lowercase();
    let mut key = BRAND_WORDS.iter().fold(lower, |text, word| text.replace(word, ""));
    key.retain(|c| c.is_ascii_alphanumeric());
    // Drivers add these for a virtual function, and for the form of the board.
    ["vf", "hf", "oam"].iter().fold(&*key, |key, end| key.trim_end_matches(end)).into()
}

const fn product(gpu_name: &'static str, names: &'static [&'static str]) -> Product {
    Product { gpu_name, names }
}

/// From the same page as [`PRODUCTS`], with the usual product of each GPU first. An MI250 or MI250X is two
/// devices, and these are the units of one. Those of the MI308X are what its users report.
static COMPUTE_UNITS: &[(&str, u32)] = &[
    ("MI355X", 256),
    ("MI350X", 256),
    ("MI300X", 304),
    ("MI325X", 304),
    ("MI300A", 228),
    ("MI308X", 80),
    ("MI250X", 110),
    ("MI250", 104),
    ("MI210", 104),
    ("MI100", 120),
];

/// From "GPU specifications" in AMD's ROCm documentation.
static PRODUCTS: &[Product] = &[
    // From third-party sources only.
    product("gfx1250", &["MI455X", "MI450"]),
    // From third-party sources only.
    product("gfx1251", &["MI430X"]),
    product("gfx950", &["MI355X"]),
    product("gfx950", &["MI350X"]),
    product("gfx942", &["MI325X"]),
    product("gfx942", &["MI300X"]),
    product("gfx942", &["MI300A"]),
    product("gfx90a", &["MI250X"]),
    product("gfx90a", &["MI250"]),
    product("gfx90a", &["MI210"]),
    product("gfx908", &["MI100"]),
    product("gfx906", &["MI60"]),
    product("gfx906", &["MI50"]),
    product("gfx900", &["MI25"]),
    product("gfx803", &["MI8"]),
    product("gfx803", &["MI6"]),
    product("gfx1201", &["AI PRO R9700", "AI PRO R9700S"]),
    product("gfx1201", &["AI PRO R9600D"]),
    product("gfx1201", &["RX 9070 XT"]),
    product("gfx1201", &["RX 9070"]),
    product("gfx1201", &["RX 9070 GRE"]),
    product("gfx1200", &["RX 9060 XT", "RX 9060 XT LP"]),
    product("gfx1200", &["RX 9060"]),
    product("gfx1100", &["PRO W7900"]),
    product("gfx1100", &["PRO W7800"]),
    product("gfx1101", &["PRO W7700"]),
    product("gfx1101", &["PRO V710"]),
    product("gfx1100", &["RX 7900 XTX"]),
    product("gfx1100", &["RX 7900 XT"]),
    product("gfx1100", &["RX 7900 GRE"]),
    product("gfx1101", &["RX 7800 XT"]),
    product("gfx1101", &["RX 7700 XT"]),
    product("gfx1101", &["RX 7700"]),
    product("gfx1102", &["RX 7600"]),
    product("gfx1030", &["PRO V620"]),
    product("gfx1030", &["PRO W6800"]),
    product("gfx1032", &["PRO W6600"]),
    product("gfx1030", &["RX 6950 XT"]),
    product("gfx1030", &["RX 6900 XT"]),
    product("gfx1030", &["RX 6800 XT"]),
    product("gfx1030", &["RX 6800"]),
    product("gfx1031", &["RX 6750 XT"]),
    product("gfx1031", &["RX 6700 XT"]),
    product("gfx1031", &["RX 6700"]),
    product("gfx1032", &["RX 6650 XT"]),
    product("gfx1032", &["RX 6600 XT"]),
    product("gfx1032", &["RX 6600"]),
    product("gfx1012", &["PRO W5500"]),
    product("gfx906", &["Radeon VII", "Radeon Pro VII"]),
    product("gfx1151", &["Radeon 8065S", "Ryzen AI Max+ PRO 495"]),
    product(
        "gfx1151",
        &[
            "Radeon 8060S",
            "Strix Halo",
            "Ryzen AI Max+ 395",
            "Ryzen AI Max+ 392",
            "Ryzen AI Max+ 388",
        ],
    ),
    product("gfx1151", &["Radeon 8050S", "Ryzen AI Max 390", "Ryzen AI Max 385"]),
    product("gfx1151", &["Radeon 8040S", "Ryzen AI Max PRO 380"]),
    product(
        "gfx1150",
        &[
            "Radeon 890M",
            "Ryzen AI 9 HX 370",
            "Ryzen AI 9 HX 375",
            "Ryzen AI 9 HX 470",
            "Ryzen AI 9 HX 475",
        ],
    ),
    product("gfx1150", &["Radeon 880M", "Ryzen AI 9 365", "Ryzen AI 9 465"]),
    product("gfx1152", &["Radeon 860M", "Ryzen AI 7 350", "Ryzen AI 7 450"]),
    product("gfx1152", &["Radeon 840M", "Ryzen AI 5 340"]),
    product("gfx1152", &["Radeon 820M", "Ryzen AI 5 330"]),
    product("gfx1103", &["Radeon 780M", "Ryzen 7 7840U"]),
    product("gfx1103", &["Radeon 760M", "Ryzen 5 240"]),
    product("gfx1103", &["Radeon 740M", "Ryzen 5 220"]),
    // From what their users report.
    product("gfx950", &["MI350P"]),
    product("gfx942", &["MI308X"]),
    product("gfx1102", &["PRO W7600"]),
    product("gfx1102", &["PRO W7500"]),
    product("gfx1102", &["RX 7600 XT"]),
    product("gfx1034", &["RX 6500 XT"]),
    product("gfx1034", &["RX 6400"]),
    product("gfx1010", &["RX 5700 XT"]),
    product("gfx1035", &["Radeon 680M"]),
    product("gfx1035", &["Radeon 660M"]),
];
