# Generated from the Rust records. Do not edit; run
# GFXLENS_REFRESH=1 cargo test -p gfxlens --lib python_types
"""The types of the records, which are plain dicts with the fields of the JSON output.

docs/output.md explains each field. `None` means unknown. Later releases may add fields.
"""

from typing import Literal, TypedDict

__all__ = [
    "Access",
    "Advice",
    "AdvisedKernel",
    "Answer",
    "Argument",
    "AssumedLaunch",
    "BankConflicts",
    "Block",
    "CacheLines",
    "Cap",
    "Change",
    "CodeChange",
    "CodeFigures",
    "Difference",
    "ExpansionLine",
    "ExtractedFile",
    "Finding",
    "Holder",
    "Insertion",
    "InstructionMix",
    "Kernel",
    "KernelAdvice",
    "KernelMemory",
    "KindTotal",
    "LaneBank",
    "LaunchSummary",
    "LdsHolder",
    "LineChange",
    "LineCycles",
    "LineMix",
    "LineStalls",
    "LiveInstruction",
    "Loop",
    "LoopCycles",
    "LowerBounds",
    "MainLoop",
    "MatrixGap",
    "Measured",
    "MeasuredCost",
    "MeasuredWait",
    "MemoryConstants",
    "ModelledWaves",
    "NewConflict",
    "NewIdiom",
    "NotCovered",
    "Notice",
    "Occupancy",
    "OccupancyWithSteps",
    "OperandWriters",
    "Pattern",
    "Place",
    "Pressure",
    "RaceWitness",
    "Rename",
    "RenamedKernel",
    "ResourceStep",
    "ScheduledLoop",
    "ShownBlock",
    "ShownFunction",
    "ShownInstruction",
    "ShownLoop",
    "Site",
    "Span",
    "SpillCode",
    "SpillHolder",
    "Spills",
    "Spot",
    "Target",
    "TimedInstruction",
    "Trace",
    "TraceTotals",
    "UnitCycles",
    "Unmended",
    "UnreadFunction",
    "Variant",
    "Writer",
]


class Notice(TypedDict):
    """Something that was not analysed, or deserves a warning."""

    file: str
    member: str | None
    bundle: int
    target: str | None
    kind: str
    reason: str


class Place(TypedDict):
    """Where an instruction stands."""

    listing_line: int | None
    address: int | None
    source_file: str | None
    source_line: int | None


class _KernelExtras(TypedDict, total=False):
    demangled: str


class Kernel(_KernelExtras):
    """One kernel in one code object or listing."""

    file: str
    member: str | None
    bundle: int
    target: str
    name: str
    wave_size: int | None
    max_workgroup_size: int | None
    vgprs: int | None
    agprs: int | None
    sgprs: int | None
    lds_bytes: int | None
    scratch_bytes: int | None
    vgpr_spills: int | None
    sgpr_spills: int | None
    dynamic_stack: bool | None
    vgprs_requested: int | None
    sgprs_requested: int | None
    lds_bytes_requested: int | None
    scratch_bytes_requested: int | None
    wave_size_requested: int | None
    accum_offset: int | None
    cu_mode: bool | None
    workgroup_size: int
    workgroup_size_source: str
    dynamic_lds_bytes: int | None
    modelled_gpu: str | None
    workgroups_per_unit: int | None
    waves_per_simd: float | None
    max_waves_per_simd: int | None
    limited_by: list[str] | None
    next_waves_per_simd: float | None
    cut_vgprs: int | None
    cut_sgprs: int | None
    cut_lds_bytes: int | None
    next_waves_per_eu: int | None
    headroom_vgprs: int | None
    headroom_sgprs: int | None
    headroom_lds_bytes: int | None
    code_object_version: int | None
    symbol_bytes: int | None
    stub: bool
    triton_hash: str | None
    num_warps: int | None
    num_stages: int | None
    num_ctas: int | None
    waves_per_eu: int | None
    reserved_vgpr_first: int | None
    reserved_vgpr_count: int | None
    reserved_sgpr_first: int | None
    reserved_sgpr_count: int | None
    triton_tiles: str | None
    measured_time_ns: int | None
    measured_time_share: float | None
    measured_launches: int | None
    measured_shapes: int | None
    measured_workgroup_size: int | None
    measured_dynamic_lds_bytes: int | None
    matrix_instr_nonkdim: int | None
    kpack: int | None


class LaunchSummary(TypedDict):
    """What became of the launches of a trace."""

    file: str
    total: int
    matched: int
    unmatched: int
    ambiguous: int
    total_ns: int
    matched_ns: int
    unmatched_ns: int
    ambiguous_ns: int


class Occupancy(TypedDict):
    """The answer to an `OccupancyQuery`."""

    modelled_gpu: str
    wave_size: int
    cu_mode: bool | None
    workgroup_size: int
    vgprs: int
    sgprs: int
    lds_bytes: int
    workgroups_per_unit: int
    waves_per_simd: float
    max_waves_per_simd: int
    limited_by: list[str]
    llvm_waves_per_simd: int
    llvm_difference: str | None
    next_waves_per_simd: float | None
    cut_vgprs: int | None
    cut_sgprs: int | None
    cut_lds_bytes: int | None
    headroom_vgprs: int | None
    headroom_sgprs: int | None
    headroom_lds_bytes: int | None


class ResourceStep(TypedDict):
    """The most of one resource that admits an occupancy, whatever the others allow."""

    at_most: int
    workgroups_per_unit: int
    waves_per_simd: float


class OccupancyWithSteps(Occupancy):
    """The answer of `occupancy` with `steps=True`."""

    steps: dict[str, list[ResourceStep]]
    best_workgroup_sizes: list[int]


class Target(TypedDict):
    """The code that one file, or one member of an archive, holds for one target."""

    file: str
    member: str | None
    target: str
    code_objects: int
    kernels: int
    loads: bool | None
    undefined_symbols: list[str]
    needs_hostcall: bool
    code_object_version: int | None


class Answer(TypedDict):
    """The verdict on one input."""

    input: str
    loads: str
    reasons: list[str]


class Holder(Place):
    """The registers at the peak that one source line made."""

    is_line_of_use: bool
    instruction: str | None
    vgprs: int
    loop_invariants: int
    accumulators: int
    loads_in_flight: int
    others: int
    registers: list[str]


class Span(Place):
    """A loop, or a stretch of code that is above the budget."""

    last_source_line: int | None
    instructions: int
    peak_live_vgprs: int
    loop_depth: int


class SpillCode(TypedDict):
    """Counts of the instructions that move values because registers are short."""

    spill_stores: int
    spill_reloads: int
    sgpr_spill_stores: int
    sgpr_spill_reloads: int
    agpr_copies: int


class LiveInstruction(Place):
    """An instruction, with what is live after it."""

    text: str
    live_vgprs: int
    live_agprs: int
    live_sgprs: int
    loop_depth: int


class Cap(TypedDict):
    """The most VGPRs that the compiler allowed a kernel that spills."""

    vgprs: int
    cause: str
    waves_per_simd: int
    waves_per_simd_by_lds: float | None
    max_vgprs: int


class SpillHolder(Place):
    """The spilled values that one source line made."""

    instruction: str | None
    slots: int
    vgprs_reloaded_in_loops: int
    vgprs_stored_in_loops: int


class Spills(TypedDict):
    """What a kernel keeps in scratch because VGPRs are short."""

    cap: Cap | None
    slots: int | None
    peak_live_values: int | None
    waves_per_simd_without_spills: float | None
    holders: list[SpillHolder]


class LdsHolder(Place):
    """A buffer in LDS or, where the files name none, a source line that writes to LDS."""

    name: str | None
    type_name: str | None
    size_bytes: int | None
    is_at_peak: bool | None


class _PressureExtras(TypedDict, total=False):
    annotation: list[LiveInstruction]


class Pressure(Kernel, _PressureExtras):
    """The register pressure of one kernel."""

    instructions: int | None
    undecoded: int | None
    peak_live_vgprs: int | None
    agprs_at_peak: int | None
    peak_live_sgprs: int | None
    has_calls: bool | None
    peak: Place | None
    peak_loop: int | None
    holders: list[Holder]
    budget_vgprs: int | None
    regions_over_budget: list[Span]
    loops: list[Span]
    in_loops: SpillCode | None
    outside_loops: SpillCode | None
    spills: Spills | None
    lds_holders: list[LdsHolder]


class AdvisedKernel(TypedDict):
    """The kernel that advice is about."""

    file: str
    member: str | None
    bundle: int
    target: str
    name: str
    demangled: str | None
    triton_hash: str | None
    measured_time_ns: int | None
    measured_time_share: float | None


class KernelAdvice(Place):
    """One thing to change in one kernel."""

    file: str
    member: str | None
    bundle: int
    target: str
    name: str
    demangled: str | None
    triton_hash: str | None
    measured_time_ns: int | None
    measured_time_share: float | None
    kind: str
    inlined_from: Place | None
    inlined_at: Place | None
    message: str
    at_stake: str
    cure: str
    changes_results: bool
    change: str | None
    basis: str
    in_loop: bool
    instructions: int | None
    of_instructions: int | None
    cycles: int | None
    weight: float
    waiver: str | None


class KindTotal(TypedDict):
    """How often a kind of advice occurs."""

    kind: str
    entries: int
    kernels: int
    measured_time_ns: int | None


class CodeFigures(TypedDict):
    """The live peak and the hot loop of one side."""

    peak_live_vgprs: int
    in_loops: SpillCode
    loop_instructions: int | None
    loop_cycles: int | None
    loop_cycles_resident: int | None
    loop_resident_waves_per_simd: int | None


class LineChange(TypedDict):
    """The registers that one source line holds at the peak."""

    source_file: str | None
    source_line: int | None
    old_vgprs: int
    new_vgprs: int


class NewIdiom(Place):
    """A costly idiom that a kernel did not have, or that its hot loop has far more of."""

    kind: str
    old_instances: int
    new_instances: int


class NewConflict(Place):
    """The reads or the writes of LDS, where their conflicts of banks got worse."""

    direction: str
    old_ways: int
    new_ways: int
    old_cycles_percent: int
    new_cycles_percent: int


class CodeChange(TypedDict):
    """How the code of a kernel differs."""

    old: CodeFigures
    new: CodeFigures
    lines: list[LineChange]
    loop_work_percent: int | None
    loop_time_percent: int | None
    loop_not_compared: str | None
    new_idioms: list[NewIdiom]
    new_conflicts: list[NewConflict]


class Rename(TypedDict):
    """The kernels of one template whose parameters or template arguments changed."""

    template: str
    old_name: str
    new_name: str
    kernels: int
    regressions: int


class Change(TypedDict):
    """A kernel that is not what it was, or is over a budget."""

    regression: bool
    causes: list[str]
    accepted: list[str]
    warnings: list[str]
    reasons: list[str]
    over_budget: list[str]
    is_guess: bool
    is_renamed: bool
    old: Kernel | None
    new: Kernel | None
    code: CodeChange | None


class ExpansionLine(TypedDict):
    """A line of assembly that an instruction was expanded from."""

    file: str
    line: int
    text: str
    round: int | None


class Site(Place):
    """An instruction that a finding is about."""

    instruction: str | None
    inline_asm: bool
    expansion: list[ExpansionLine]


class RaceWitness(TypedDict):
    """Two accesses to the same bytes of LDS that nothing orders."""

    first: Site
    first_wave: int
    barrier: Site | None
    second: Site
    second_wave: int
    first_byte: int
    byte_count: int
    instruction_pairs: int


class _FindingExtras(TypedDict, total=False):
    demangled: str
    race: RaceWitness
    waiver: str


class Finding(Site, _FindingExtras):
    """A broken rule."""

    file: str
    member: str | None
    bundle: int
    target: str
    name: str | None
    triton_hash: str | None
    is_function: bool
    rule: str
    rule_id: str
    severity: Literal["note", "warning", "error"]
    message: str
    pattern: str
    fingerprint: str
    producer: Site | None
    branches: list[Site] | None
    register: str | None
    register_name: str | None
    unit: str | None
    found: int | None
    needed: int | None
    fix: list[str]


class Pattern(TypedDict):
    """The findings of one rule and severity between the same opcodes."""

    rule: str
    rule_id: str
    severity: Literal["note", "warning", "error"]
    pattern: str
    count: int
    known_count: int
    functions: int


class Insertion(TypedDict):
    """Instructions that `fix` has put in."""

    name: str
    listing_line: int
    rules: list[str]
    instructions: list[str]


class Unmended(Finding):
    """A finding that the result of `fix` still has."""

    reason: str


class NotCovered(TypedDict):
    """A family of rules that was not applied to some code."""

    family: str
    gpu: str
    functions: int


class AssumedLaunch(TypedDict):
    """The launch under which a kernel was run."""

    workgroup_shape: list[int]
    is_shape_known: bool
    group_id: list[int]
    given_arguments: list[str]
    trial_arguments: list[str]
    trial_values: list[int]
    trial_loads: list[int]


class LaneBank(TypedDict):
    """Where one lane goes in LDS."""

    lane: int
    address: int
    bank: int
    phase: int


class _BankConflictsExtras(TypedDict, total=False):
    lanes: list[LaneBank]


class BankConflicts(_BankConflictsExtras):
    """What the banks of LDS make of some accesses."""

    ways: int
    cycles: int
    extra_cycles: int
    banks: int
    evidence: str
    evidence_source: str
    pattern: str | None
    cures: list[str]
    partitions: list[int]


class CacheLines(TypedDict):
    """The cache lines of some global accesses, of 128 bytes each."""

    lines: int
    wave_lines: int
    wave_bytes: int
    used_share: float
    is_scattered: bool
    pattern: str


class Access(Place):
    """The accesses of one kind on one source line, or without line information in one block."""

    space: str
    direction: str
    is_copy: bool
    opcode: str
    instructions: int
    in_loop: bool
    runs: int
    is_off_path: bool
    is_uncertain: bool
    unresolved: str | None
    depends_on: list[str]
    conflicts: BankConflicts | None
    cache_lines: CacheLines | None


class KernelMemory(Kernel):
    """One workgroup of one kernel."""

    launch: AssumedLaunch | None
    accesses: list[Access]
    lds_read_extra_cycles: int | None
    lds_write_extra_cycles: int | None
    load_lines: int | None
    store_lines: int | None
    lds_instructions: int | None
    lds_instructions_resolved: int | None
    lds_instructions_race_checked: int | None
    global_instructions: int | None
    global_instructions_resolved: int | None
    touched_dynamic_lds_bytes: int | None
    reached_budget: bool
    guessed_branches: bool
    cannot_tell_races: list[str]


class Block(TypedDict):
    """A block on the path that was modelled."""

    label: str
    instructions: int


class LineStalls(Place):
    """The stalls of one source line or, where there is none, of one instruction."""

    instruction: str
    stall_cycles: int
    stalls: dict[str, int]


class LineCycles(Place):
    """The cycles of one source line, or of all instructions that have none."""

    instruction: str
    instructions: int
    issue_cycles: int
    stall_cycles: int
    stalls: dict[str, int]


class ModelledWaves(TypedDict):
    """The waves that a loop was modelled with."""

    count: int
    source: str
    simds: int
    per_workgroup: int
    stagger: int
    is_stagger_given: bool
    wave_size: int
    cu_mode: bool | None
    lds_conflict_ways: int


UnitCycles = TypedDict(
    "UnitCycles",
    {
        "matrix": int,
        "trans": int,
        "vector": int,
        "scalar": int,
        "lds": int,
        "global": int,
    },
)


class LowerBounds(TypedDict):
    """Cycles that no order of the same instructions can beat in the model, for a wave alone."""

    matrix_cycles: int
    issue_cycles: int
    queue_cycles: int | None
    dependence_cycles: int | None


class MatrixGap(Place):
    """The longest run of instructions without a matrix instruction."""

    last_source_line: int | None
    instructions: int
    cycles: int


class Advice(Place):
    """Something to try."""

    kind: str
    instructions: int
    cycles: int | None
    message: str


class MemoryConstants(TypedDict, total=False):
    """Constants of the memory system."""

    global_latency_clocks: int
    lds_latency_clocks: int
    lds_store_latency_clocks: int
    scalar_latency_clocks: int
    tensor_latency_clocks: int
    translation_latency_clocks: int
    va_vdst_multiplier: int
    global_in_flight: int
    lds_in_flight: int
    tensor_in_flight: int


class TimedInstruction(Place):
    """An instruction on the timeline."""

    text: str
    cycle: int | None
    issue_cycles: int | None
    stage: int | None
    stage_kind: str | None
    stalls: dict[str, int] | None
    matrix_cycles: int | None
    window: str | None


class MeasuredCost(Place):
    """A source line or an instruction of a loop, measured and modelled."""

    text: str
    instructions: int
    hits: float | None
    cycles: float | None
    stall_cycles: float | None
    charged_cycles: float | None
    samples: int | None
    charged_samples: int | None
    modelled_cycles: int | None


class MeasuredWait(Place):
    """The time that one wait spent on one access."""

    text: str
    access: Place
    access_text: str
    cycles: float | None
    samples: int | None


class _MeasuredExtras(TypedDict, total=False):
    annotation: list[MeasuredCost]


class Measured(_MeasuredExtras):
    """What a trace measured of a loop, with the loops inside it."""

    basis: str
    iterations: int | None
    cycles_median: float | None
    cycles_mean: float | None
    cycles_p10: int | None
    cycles_p90: int | None
    cycles_from_totals: float | None
    samples: int | None
    share: float | None
    path_share: float | None
    stagger: int | None
    lines: list[MeasuredCost]
    hottest: list[MeasuredCost]
    waits: list[MeasuredWait]


class TraceTotals(Place):
    """The totals of a source line or an instruction, over all traced waves."""

    text: str
    instructions: int
    cycles: int | None
    charged_cycles: int | None
    hits: int | None
    latency_cycles: int | None
    stall_cycles: int | None
    idle_cycles: int | None
    samples: int | None
    charged_samples: int | None
    issued_samples: int | None
    stalled_samples: int | None
    stall_reasons: dict[str, int] | None


class _TraceExtras(TypedDict, total=False):
    annotation: list[TraceTotals]


class Trace(_TraceExtras):
    """One traced dispatch, or one file of PC samples."""

    file: str
    name: str | None
    target: str | None
    gpu_source: str | None
    basis: str
    waves: int
    waves_unread: int
    waves_per_simd: int | None
    waves_per_workgroup: int | None
    cycles: int | None
    lacks_idle: bool
    samples: int | None
    lines: list[TraceTotals]
    hottest: list[TraceTotals]
    waits: list[MeasuredWait]


class _LoopExtras(TypedDict, total=False):
    annotation: list[TimedInstruction]


class Loop(Kernel, Place, _LoopExtras):
    """One iteration of a loop for one of the modelled waves."""

    is_function: bool
    label: str
    last_source_line: int | None
    is_whole_input: bool
    path: list[Block]
    blocks: int
    inner_loops: int
    instructions: int
    matrix_instructions: int
    matrix_cycles: int | None
    not_modelled: str | None
    cycles: int | None
    cycles_slow_memory: int | None
    depends_on_memory: bool | None
    cycles_estimate: int | None
    modelled_waves_per_simd: float | None
    modelled_waves: ModelledWaves | None
    unit_cycles: UnitCycles | None
    limiting_unit: str | None
    dual_issue_share: float | None
    evidence: str | None
    cycles_fast_memory: int | None
    cycles_isa_counters: int | None
    cycles_simulator_counters: int | None
    matrix_efficiency: float | None
    iterations_averaged: int | None
    issue_cycles: int | None
    stall_cycles: int | None
    stalls: dict[str, int] | None
    stalls_by_line: list[LineStalls]
    cycles_by_line: list[LineCycles]
    slots: dict[str, int] | None
    lower_bounds: LowerBounds | None
    longest_matrix_gap: MatrixGap | None
    advice: list[Advice]
    counters: str | None
    memory: MemoryConstants | None
    clocks_per_step: int | None
    assumed_windows: list[str]
    lds_accesses_resolved: int
    lds_extra_cycles: int
    barriers: int
    expert_scheduling: bool | None
    sets_xdl_arbitration: bool | None
    measured: Measured | None


class LoopCycles(TypedDict):
    """The modelled cycles of one iteration."""

    cycles: int
    cycles_fast_memory: int
    cycles_simulator_counters: int


class ScheduledLoop(Place):
    """What became of a loop."""

    name: str
    label: str
    instructions: int
    matrix_instructions: int
    before: LoopCycles | None
    after: LoopCycles | None
    lower_bound_cycles: int | None
    left_alone: str | None
    loads_reordered: bool
    rewritten_instructions: int
    vopd_pairs_before: int
    vopd_pairs_after: int
    resident_cycles_before: int | None
    resident_cycles_after: int | None


class UnreadFunction(TypedDict):
    """A kernel or function in which loops could not even be looked for."""

    name: str
    reason: str


class RenamedKernel(TypedDict):
    """The registers of a kernel or function whose loops were to be renamed."""

    name: str
    vgprs_before: int | None
    vgprs_after: int | None
    vgprs_allowed: int | None
    not_renamed: str | None


class Difference(TypedDict):
    """The first difference in a function, or around the functions."""

    name: str | None
    kind: str
    message: str
    rule: str | None
    before: list[Site]
    after: list[Site]


class LineMix(TypedDict):
    """The instructions of one source line, or those without any."""

    source_file: str | None
    source_line: int | None
    instructions: int
    classes: dict[str, int]


class InstructionMix(TypedDict):
    """Instructions by class."""

    classes: dict[str, int]
    lines: list[LineMix]


class ShownInstruction(Place):
    """An instruction, a word that is none, or a run of padding."""

    label: str | None
    text: str
    size_bytes: int | None
    innermost_loop: int | None
    is_reached: bool
    is_decoded: bool
    is_padding: bool
    callee: str | None


class ShownBlock(TypedDict):
    """A run of instructions that is entered only at its start and left only at its end."""

    first: int
    instructions: int
    successors: list[int]


class ShownLoop(Place):
    """A loop, with those inside it."""

    label: str
    last_source_line: int | None
    depth: int
    parent: int | None
    instructions: int
    mix: InstructionMix | None


class Writer(Place):
    """One of `OperandWriters::writers`."""

    text: str
    is_certain: bool


class OperandWriters(TypedDict):
    """The instructions that may have been the last to write a register."""

    register: str
    writers: list[Writer]
    from_entry: bool


class Spot(Place):
    """The instruction at an address, and where its operands come from."""

    label: str | None
    text: str
    size_bytes: int | None
    innermost_loop: int | None
    is_reached: bool
    is_decoded: bool
    is_padding: bool
    callee: str | None
    index: int
    inside_bytes: int
    operands: list[OperandWriters]


class Argument(TypedDict):
    """An argument of a kernel, as the metadata states it."""

    name: str | None
    type_name: str | None
    offset_bytes: int | None
    size_bytes: int | None
    value_kind: str | None
    address_space: str | None
    access: str | None


class ShownFunction(TypedDict):
    """A kernel or a called function."""

    file: str
    member: str | None
    bundle: int
    target: str
    name: str
    demangled: str | None
    triton_hash: str | None
    is_function: bool
    wave_size: int | None
    address: int | None
    code_bytes: int | None
    instructions: int | None
    undecoded: int | None
    loops: list[ShownLoop]
    code: list[ShownInstruction] | None
    blocks: list[ShownBlock] | None
    at: Spot | None
    arguments: list[Argument] | None
    mix: InstructionMix | None


class ExtractedFile(TypedDict):
    """A code object or listing that was written, byte for byte as its container holds it."""

    path: str
    size_bytes: int
    file: str
    member: str | None
    bundle: int
    target: str
    kernels: int


class MainLoop(TypedDict):
    """One way round a kernel's main loop, for one wave."""

    label: str
    instructions: int
    classes: dict[str, int]
    spill_accesses: int
    unroll_factor: int | None


class Variant(Kernel):
    """One configuration."""

    values: dict[str, bool | int | float | str]
    error: str | None
    score: float | None
    shortlisted: bool
    not_scored: str | None
    same_code_as: int | None
    cached: bool
    workgroups: int | None
    last_round_fill: float | None
    main_loop: MainLoop | None
