//! Kernels whose calls, names or registers are out of the ordinary.

use crate::cc::{OPENCL, Project, words};
use crate::inspect::CodeObject;

const HIP: &str =
    "-x hip -nogpulib -nogpuinc -O2 --offload-arch=gfx900 --offload-device-only -include minihip.h";
const OBJECT: &str = "-c -o out.o";
const POINTERS: &str = "#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
typedef int (*F)(int);
";
const VGPRS: &str = "--amdgpu-tools-num-reserved-vgpr=4";

#[test]
#[ignore = "needs clang"]
fn a_pointer_may_lead_to_an_undefined_function() {
    let project = Project::new();
    for source in [
        "global F table[2] = {far, far}; kernel void k(global int *p) { *p = table[*p](1); }",
        "global F f; kernel void set() { f = far; } kernel void k(global int *p) { *p = f(1); }",
    ] {
        project.write("k.cl", format!("{POINTERS}int far(int); {source}"));
        let run = project.cc(&words(&[OPENCL, VGPRS, "-cl-std=CL2.0 k.cl", OBJECT]));
        run.complains(1, &["kernel 'k': it may call 'far', which is not defined"]);
    }
}

#[test]
#[ignore = "needs clang"]
fn an_undefined_variable_is_no_callee() {
    let project = Project::new();
    let source = "extern global int counter; global int *global stored = &counter;
        int f(int x) { return x + 1; } int g(int x) { return x * 3; } global F table[2] = {f, g};
        kernel void k(global int *p) { *p = table[*p](counter); }";
    project.write("k.cl", format!("{POINTERS}{source}"));
    project.write("counter.cl", "global int counter;");
    project
        .cc(&words(&[OPENCL, VGPRS, "-cl-std=CL2.0 -g k.cl counter.cl -o out.so"]))
        .complains(0, &[]);
    assert_eq!(project.granted("out.so", "k"), [(4, 0, false)]);
}

#[test]
#[ignore = "needs clang"]
fn a_callee_gets_its_nops_under_any_name() {
    let project = Project::new();
    project.write(
        "k.hip",
        "extern \"C\" __device__ __attribute__((noinline)) void real(float *p) { p[1] += 2; }
        extern \"C\" __device__ void other(float *p) __attribute__((alias(\"real\")));
        extern \"C\" __global__ __attribute__((amdgpu_tools_insert_nops)) void k(float *p) { other(p); }",
    );
    project.cc(&words(&[HIP, "--no-gpu-bundle-output -O0 k.hip", OBJECT])).complains(0, &[]);
    assert!(CodeObject::new(&project.read("out.o")).has_sites("real"));
}

#[test]
#[ignore = "needs clang"]
fn ir_without_source_lines_cannot_get_nops() {
    let project = Project::new();
    project.stock(&words(&[OPENCL, "-S -emit-llvm bare.cl"])).complains(0, &[]);
    let run = project.cc(&words(&[OPENCL, "--amdgpu-tools-insert-nops bare.ll", OBJECT]));
    run.complains(1, &["no nops can be put in 'scale'", "-gline-directives-only"]);
    assert!(!project.path("out.o").exists());
}

#[test]
#[ignore = "needs clang"]
fn the_waves_to_keep_are_those_before_any_cap() {
    let project = Project::new();
    // With its cap alone, each would have more waves than it had.
    for (live, count, most) in [(30, 8, 32), (44, 12, 48), (60, 20, 64)] {
        let line =
            format!("-DLIVE={live} -DWG=256 --amdgpu-tools-num-reserved-vgpr={count} pressure.cl");
        let run = project.cc(&words(&[OPENCL, &line, "--amdgpu-tools-keep-occupancy", OBJECT]));
        assert_eq!((run.code, &*run.err), (0, ""));
        let object = CodeObject::new(&project.read("out.o"));
        assert_eq!(object.reserved("k", 'v'), Some(most - count..most));
    }
    let line = "-DLIVE=100 -DWG=1024 --amdgpu-tools-num-reserved-vgpr=20 -fstack-usage pressure.cl";
    let run = project.cc(&words(&[OPENCL, line, OBJECT]));
    assert_eq!((run.code, &*run.err), (0, ""));
    let stack = CodeObject::new(&project.read("out.o")).number("k", "private_segment_fixed_size");
    let usage = String::from_utf8(project.read("out.su")).unwrap();
    assert!(usage.contains(&format!("pressure.cl:15:k\t{}\t", stack.unwrap())), "{usage}");
}

#[test]
#[ignore = "needs clang"]
fn a_maximum_of_waves_that_defeats_the_cap_is_named() {
    let project = Project::new();
    let cc = |waves: &str| {
        let kernel = format!("-Damdgpu_flat_work_group_size(a,b)=amdgpu_waves_per_eu({waves})");
        let line = "-DLIVE=100 --amdgpu-tools-num-reserved-vgpr=24 pressure.cl";
        project.cc(&words(&[OPENCL, &kernel, line, OBJECT]))
    };
    cc("4,4").complains(1, &["could not make room", "maximum of its amdgpu_waves_per_eu"]);
    cc("4").complains(0, &[]);
    assert_eq!(project.granted("out.o", "k"), [(24, 0, false)]);
}

#[test]
#[ignore = "needs clang"]
fn names_coverage_and_embedded_bitcode_pass_the_assembler() {
    let project = Project::new();
    // Clang 23 calls a library for this, which rules out a reservation.
    let coverage = "-fprofile-instr-generate -fcoverage-mapping --amdgpu-tools-insert-nops bare.cl";
    project.cc(&words(&[OPENCL, coverage, OBJECT])).complains(0, &[]);
    let text = String::from_utf8_lossy(&project.read("out.o")).into_owned();
    assert!(text.contains(".amdgpu_tools.sites") && text.contains("__llvm_covmap"));
    for line in ["-fembed-bitcode=all", "-fembed-bitcode=all -mcpu=gfx1100 -mwavefrontsize64"] {
        project.cc(&words(&[OPENCL, line, "flow.cl", OBJECT])).complains(0, &[]);
        assert_eq!(project.granted("out.o", "walk"), [(4, 4, true)], "{line}");
    }
    project.cc(&words(&[OPENCL, "-Dwalk=größe -Dpoly=länge flow.cl", OBJECT])).complains(0, &[]);
    let mut object = CodeObject::new(&project.read("out.o"));
    object.kernels = object.kernels.into_values().map(|keys| ("größe".into(), keys)).collect();
    object.assert_sound();
    assert_eq!(object.reserved("größe", 'v').map(|range| range.len()), Some(4));
    assert!(object.has_sites("größe") && object.has_sites("länge"));
}
