//! Generates the Python package's types from the records, and fails if the committed files are stale.
//!
//! To add a record, derive `JsonSchema` for it under `cfg_attr(test, ..)` and give it a row in
//! [`records`]. A command's top level gets a row in [`reports`]. Then run [`REFRESH`].

use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::Value;

use crate::{
    advise, check, diff, extract, memory, notice, occupancy, regs, scan, schedule, show, sweep,
    targets, timeline, verify,
};

const REFRESH: &str = "GFXLENS_REFRESH=1 cargo test -p gfxlens --lib python_types";

/// The classes of `gfxlens.records`, each after those that it uses. Their names are public.
fn records(types: &mut Types) {
    types.add::<notice::Notice>("Notice");
    types.add::<crate::Location>("Place");
    types.add::<scan::KernelRecord>("Kernel");
    types.add::<crate::launch::LaunchSummary>("LaunchSummary");
    types.add::<occupancy::OccupancyReport>("Occupancy");
    types.add::<occupancy::ResourceStep>("ResourceStep");
    types.add::<OccupancyWithSteps>("OccupancyWithSteps");
    types.add::<targets::TargetRecord>("Target");
    types.add::<targets::Answer>("Answer");
    types.add::<regs::Holder>("Holder");
    types.add::<regs::Span>("Span");
    types.add::<regs::SpillCode>("SpillCode");
    types.add::<regs::LiveInstruction>("LiveInstruction");
    types.add::<regs::Cap>("Cap");
    types.add::<regs::SpillHolder>("SpillHolder");
    types.add::<regs::Spills>("Spills");
    types.add::<regs::LdsHolder>("LdsHolder");
    types.add::<regs::RegsRecord>("Pressure");
    types.add::<advise::AdvisedKernel>("AdvisedKernel");
    types.add::<advise::AdviceRecord>("KernelAdvice");
    types.add::<advise::KindTotal>("KindTotal");
    types.add::<diff::CodeFigures>("CodeFigures");
    types.add::<diff::LineChange>("LineChange");
    types.add::<diff::NewIdiom>("NewIdiom");
    types.add::<diff::NewConflict>("NewConflict");
    types.add::<diff::CodeChange>("CodeChange");
    types.add::<diff::Rename>("Rename");
    types.add::<diff::Change>("Change");
    types.add::<check::ExpansionLine>("ExpansionLine");
    types.add::<check::Site>("Site");
    types.add::<memory::RaceWitness>("RaceWitness");
    types.add::<check::Finding>("Finding");
    types.add::<check::Pattern>("Pattern");
    types.add::<check::Insertion>("Insertion");
    types.add::<check::Unmended>("Unmended");
    types.add::<check::NotCovered>("NotCovered");
    types.add::<memory::AssumedLaunch>("AssumedLaunch");
    types.add::<memory::LaneBank>("LaneBank");
    types.add::<memory::BankConflicts>("BankConflicts");
    types.add::<memory::CacheLines>("CacheLines");
    types.add::<memory::AccessRecord>("Access");
    types.add::<memory::MemoryRecord>("KernelMemory");
    types.add::<timeline::BlockOnPath>("Block");
    types.add::<timeline::LineStalls>("LineStalls");
    types.add::<timeline::LineCycles>("LineCycles");
    types.add::<timeline::ModelledWaves>("ModelledWaves");
    types.add::<timeline::UnitCycles>("UnitCycles");
    types.add::<timeline::LowerBounds>("LowerBounds");
    types.add::<timeline::MatrixGap>("MatrixGap");
    types.add::<timeline::Advice>("Advice");
    types.add::<timeline::MemoryConstants>("MemoryConstants");
    types.add::<timeline::TimedInstruction>("TimedInstruction");
    types.add::<timeline::MeasuredCost>("MeasuredCost");
    types.add::<timeline::MeasuredWait>("MeasuredWait");
    types.add::<timeline::Measured>("Measured");
    types.add::<timeline::TraceTotals>("TraceTotals");
    types.add::<timeline::TraceRecord>("Trace");
    types.add::<timeline::LoopRecord>("Loop");
    types.add::<schedule::LoopCycles>("LoopCycles");
    types.add::<schedule::ScheduledLoop>("ScheduledLoop");
    types.add::<schedule::UnreadFunction>("UnreadFunction");
    types.add::<schedule::RenamedKernel>("RenamedKernel");
    types.add::<verify::Difference>("Difference");
    types.add::<show::LineMix>("LineMix");
    types.add::<show::InstructionMix>("InstructionMix");
    types.add::<show::ShownInstruction>("ShownInstruction");
    types.add::<show::ShownBlock>("ShownBlock");
    types.add::<show::ShownLoop>("ShownLoop");
    types.add::<show::Writer>("Writer");
    types.add::<show::OperandWriters>("OperandWriters");
    types.add::<show::Spot>("Spot");
    types.add::<show::Argument>("Argument");
    types.add::<show::ShowRecord>("ShownFunction");
    types.add::<extract::ExtractedFile>("ExtractedFile");
    types.add::<sweep::MainLoop>("MainLoop");
    types.add::<sweep::Variant>("Variant");
}

/// The dataclasses of `gfxlens._fields`, from which the reports inherit their attributes.
fn reports(types: &mut Types) {
    types.add::<scan::ScanReport>("ScanFields");
    types.add::<regs::RegsReport>("RegsFields");
    types.add::<advise::AdviseReport>("AdviseFields");
    types.add::<check::CheckReport>("CheckFields");
    types.add::<memory::MemoryReport>("MemoryFields");
    types.add::<check::Fixed>("FixFields");
    types.add::<timeline::TimelineReport>("TimelineFields");
    types.add::<diff::DiffReport>("DiffFields");
    types.add::<targets::TargetsReport>("TargetsFields");
    types.add::<schedule::Schedule>("ScheduleFields");
    types.add::<verify::VerifyReport>("VerifyFields");
    types.add::<show::ShowReport>("ShowFields");
    types.add::<extract::ExtractReport>("ExtractFields");
    types.add::<sweep::SweepReport>("SweepFields");
}

/// The enums that cannot grow, and so become a `Literal`. The others become `str`.
const CLOSED_ENUMS: [&str; 4] = ["Severity", "Verdict", "DiffVerdict", "Soundness"];

/// Records that are arguments too, where any field may be left out.
const PARTIAL: [&str; 1] = ["MemoryConstants"];

/// A record that has all the fields of one of these inherits them. The wider ones come first.
const BASES: [&str; 5] = ["Kernel", "Occupancy", "Finding", "Site", "Place"];

/// Names of fields that Python does not allow in a class.
const KEYWORDS: [&str; 1] = ["global"];

/// The answer of `occupancy` with `steps=True`.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "the extension module builds this dict by hand")]
struct OccupancyWithSteps {
    #[serde(flatten)]
    report: occupancy::OccupancyReport,
    steps: occupancy::ResourceSteps,
    best_workgroup_sizes: Vec<u32>,
}

#[derive(Clone, PartialEq)]
struct Field {
    name: String,
    annotation: String,
    is_required: bool,
}

impl Field {
    fn line(&self) -> String {
        format!("    {}: {}\n", self.name, self.annotation)
    }
}

struct Types {
    generator: SchemaGenerator,
    /// Each Python name with the reference to its schema.
    classes: Vec<(&'static str, Value)>,
    /// What the names of records need in front, in the file that is being written.
    prefix: &'static str,
}

impl Types {
    fn add<T: JsonSchema>(&mut self, name: &'static str) {
        self.classes.push((name, self.generator.subschema_for::<T>().to_value()));
    }

    fn resolve<'a>(&'a self, reference: &'a Value) -> (&'a str, &'a Value) {
        let name = reference["$ref"].as_str().unwrap().rsplit('/').next().unwrap();
        (name, &self.generator.definitions()[name])
    }

    /// The required fields in their order, then the others.
    fn fields(&self, schema: &Value, is_partial: bool) -> Vec<Field> {
        let properties = schema["properties"].as_object().unwrap();
        let required = schema["required"].as_array().unwrap().iter();
        let required: Vec<&str> = required.map(|name| name.as_str().unwrap()).collect();
        let others = properties.keys().map(String::as_str).filter(|name| !required.contains(name));
        let field = |name: &str| {
            let is_required = !is_partial && required.contains(&name);
            let mut annotation = self.annotation(&properties[name]);
            // A field that may be absent is never null.
            if !is_required {
                annotation = annotation.trim_end_matches(" | None").into();
            }
            Field { name: name.into(), annotation, is_required }
        };
        required.iter().copied().chain(others).map(field).collect()
    }

    fn annotation(&self, schema: &Value) -> String {
        if schema["$ref"].is_string() {
            return self.named(schema);
        }
        let of_kind = |kind: &Value| match kind.as_str().unwrap() {
            "null" => "None".into(),
            "boolean" => "bool".into(),
            "integer" => "int".into(),
            "number" => "float".into(),
            "string" => "str".into(),
            "array" => format!("list[{}]", self.annotation(&schema["items"])),
            _ => format!("dict[str, {}]", self.annotation(&schema["additionalProperties"])),
        };
        let alternatives: Vec<String> = match (&schema["anyOf"], &schema["type"]) {
            (Value::Array(schemas), _) => {
                schemas.iter().map(|each| self.annotation(each)).collect()
            }
            (_, Value::Array(kinds)) => kinds.iter().map(of_kind).collect(),
            (_, kind) => vec![of_kind(kind)],
        };
        alternatives.join(" | ")
    }

    /// A struct without a class becomes a plain dict, for which all its fields must have one type.
    fn named(&self, reference: &Value) -> String {
        let class = self.classes.iter().find(|(_, known)| known["$ref"] == reference["$ref"]);
        if let Some((name, _)) = class {
            return format!("{}{name}", self.prefix);
        }
        let (name, schema) = self.resolve(reference);
        if CLOSED_ENUMS.contains(&name) {
            let variants = schema["oneOf"].as_array().unwrap().iter();
            let variants: Vec<_> = variants.map(|variant| variant["const"].to_string()).collect();
            return format!("Literal[{}]", variants.join(", "));
        }
        if !schema["properties"].is_object() {
            return "str".into();
        }
        let fields = self.fields(schema, false);
        let is_uniform = fields.iter().all(|field| field.annotation == fields[0].annotation);
        assert!(is_uniform, "{name} needs a row in `records`");
        format!("dict[str, {}]", fields[0].annotation)
    }

    fn records_file(&self) -> String {
        let mut names: Vec<_> =
            self.classes.iter().map(|(name, _)| format!("    \"{name}\",\n")).collect();
        names.sort();
        let mut text = format!(
            "\"\"\"The types of the records, which are plain dicts with the fields of the JSON output.\n\n\
             docs/output.md explains each field. `None` means unknown. Later releases may add fields.\n\
             \"\"\"\n\nfrom typing import Literal, TypedDict\n\n__all__ = [\n{}]\n",
            names.concat()
        );
        let mut written: BTreeMap<&str, Vec<Field>> = BTreeMap::new();
        for &(name, ref reference) in &self.classes {
            let (schema, is_partial) = (self.resolve(reference).1, PARTIAL.contains(&name));
            let all = self.fields(schema, is_partial);
            if all.iter().any(|field| KEYWORDS.contains(&field.name.as_str())) {
                text += &typed_dict_call(name, &all);
                continue;
            }
            let (mut own, mut bases) = (all.clone(), Vec::new());
            for base in BASES {
                let Some(inherited) = written.get(base) else { continue };
                if inherited.iter().all(|field| own.contains(field)) {
                    own.retain(|field| !inherited.contains(field));
                    bases.push(base.to_string());
                }
            }
            // Python 3.10 has no `NotRequired`.
            let optional: String = (own.extract_if(.., |field| !field.is_required && !is_partial))
                .map(|field| field.line())
                .collect();
            if !optional.is_empty() {
                text += &format!("\n\nclass _{name}Extras(TypedDict, total=False):\n{optional}");
                bases.push(format!("_{name}Extras"));
            }
            if bases.is_empty() {
                bases.push(if is_partial { "TypedDict, total=False" } else { "TypedDict" }.into());
            }
            let (bases, summary) = (bases.join(", "), first_sentence(schema));
            text += &format!("\n\nclass {name}({bases}):\n    \"\"\"{summary}\"\"\"\n\n");
            text.extend(own.iter().map(Field::line));
            written.insert(name, all);
        }
        text
    }

    fn fields_file(&self, reports: &[(&str, Value)]) -> String {
        let mut text = String::from(
            "\"\"\"The top level of each command's JSON.\"\"\"\n\nfrom dataclasses import dataclass\n\
             from typing import Literal\n\nfrom . import records\n",
        );
        for (name, reference) in reports {
            text +=
                &format!("\n\n@dataclass(frozen=True, kw_only=True, repr=False)\nclass {name}:\n");
            text.extend(self.fields(self.resolve(reference).1, false).iter().map(Field::line));
        }
        text
    }
}

/// A record written as a call, which allows any name for a field.
fn typed_dict_call(name: &str, fields: &[Field]) -> String {
    let entry = |field: &Field| format!("        \"{}\": {},\n", field.name, field.annotation);
    let entries: String = fields.iter().map(entry).collect();
    format!("\n\n{name} = TypedDict(\n    \"{name}\",\n    {{\n{entries}    }},\n)\n")
}

fn first_sentence(schema: &Value) -> String {
    let words: Vec<_> = schema["description"].as_str().unwrap().split_whitespace().collect();
    let end = words.iter().position(|word| word.ends_with('.')).map_or(words.len(), |at| at + 1);
    words[..end].join(" ").replace(['[', ']'], "")
}

#[test]
fn the_generated_files_are_current() {
    let generator = SchemaSettings::default().for_serialize().into_generator();
    let mut types = Types { generator, classes: Vec::new(), prefix: "" };
    records(&mut types);
    let records_file = types.records_file();
    let record_count = types.classes.len();
    reports(&mut types);
    let reports = types.classes.split_off(record_count);
    types.prefix = "records.";

    for (name, body) in [("records.py", records_file), ("_fields.py", types.fields_file(&reports))]
    {
        let path = format!("{}/../../python/gfxlens/{name}", env!("CARGO_MANIFEST_DIR"));
        let text =
            format!("# Generated from the Rust records. Do not edit; run\n# {REFRESH}\n{body}");
        if std::env::var_os("GFXLENS_REFRESH").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert!(std::fs::read_to_string(&path).unwrap() == text, "{name} is stale; run {REFRESH}");
    }
}
