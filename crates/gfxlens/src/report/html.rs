//! Puts the page together. Users' text enters it as JSON only, and the scripts set it as text.

use std::io::{self, Write};

use base64::Engine;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

/// The default of 6 takes several times as long, for little less.
const COMPRESSION_LEVEL: u32 = 2;

const STYLE: &str =
    concat!(include_str!("page/uplot/uPlot.min.css"), include_str!("page/style.css"));

const SCRIPT: &str = concat!(
    "/* uPlot: ",
    include_str!("page/uplot/LICENSE"),
    "*/\n",
    include_str!("page/uplot/uPlot.iife.min.js"),
    "\n(() => {\n\"use strict\";\n",
    include_str!("page/dom.js"),
    include_str!("page/chart.js"),
    include_str!("page/filtered.js"),
    include_str!("page/table.js"),
    include_str!("page/findings.js"),
    include_str!("page/changes.js"),
    include_str!("page/code.js"),
    include_str!("page/registers.js"),
    include_str!("page/timeline.js"),
    include_str!("page/loops.js"),
    include_str!("page/advice.js"),
    include_str!("page/kernel.js"),
    include_str!("page/traces.js"),
    include_str!("page/main.js"),
    "})();\n",
);

pub(super) fn page(document: &impl Serialize) -> io::Result<String> {
    // Without a `<`, nothing can end the element or open a comment in it.
    let data = serde_json::to_string(document)?.replace('<', "\\u003c");
    Ok(format!(include_str!("page/page.html"), style = STYLE, script = SCRIPT, data = data))
}

/// JSON that the page inflates when it is first needed.
pub(super) fn packed(value: &impl Serialize) -> io::Result<String> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(COMPRESSION_LEVEL));
    encoder.write_all(&serde_json::to_vec(value)?)?;
    Ok(base64::prelude::BASE64_STANDARD.encode(encoder.finish()?))
}

/// Defines a struct that serialises as the list of its fields, since their names would be most of the
/// page. The scripts take them apart in this order.
macro_rules! as_list {
    (
        $(#[$doc:meta])* $visibility:vis struct $name:ident $(<$lifetime:lifetime>)? {
            $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
        }
    ) => {
        $(#[$doc])*
        $visibility struct $name $(<$lifetime>)? {
            $($(#[$field_doc])* $field: $type,)*
        }

        impl $(<$lifetime>)? serde::Serialize for $name $(<$lifetime>)? {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                ($(&self.$field,)*).serialize(serializer)
            }
        }
    };
}
pub(super) use as_list;
