//! The ways in which bitcode reaches a link.

use crate::cc::{OPENCL, Project, words};
use crate::inspect::{CodeObject, llvm};

const CALLER: &str = "int far(int);
__attribute__((amdgpu_tools_insert_nops, amdgpu_tools_num_reserved_vgpr(4)))
kernel void k(global int *p) { p[0] = far(p[1]); }";
const CALLEE: &str = "__attribute__((noinline)) int far(int x) { __asm volatile(\"v_mov_b32 v45, 0\" ::: \"v45\"); return x; }";

const GRANTED: [(usize, usize, bool); 1] = [(4, 0, true)];

/// With `caller.o` and `callee.o` as bitcode, and `bare.o` as machine code.
fn project(lto: &str) -> Project {
    let project = Project::new();
    project.write("caller.cl", CALLER);
    project.write("callee.cl", CALLEE);
    project.cc(&words(&[OPENCL, lto, "-c caller.cl callee.cl"])).complains(0, &[]);
    project.cc(&words(&[OPENCL, "-c bare.cl"])).complains(0, &[]);
    project
}

fn archive(project: &Project, options: &str, files: &str) {
    let paths: Vec<_> = files.split(' ').map(|name| project.path(name)).collect();
    let paths = paths.iter().map(|path| path.to_str().unwrap());
    llvm("llvm-ar", &options.split(' ').chain(paths).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs clang, and an lld of its version"]
fn thin_lto_keeps_every_kernel_and_request() {
    let project = project("-flto=thin");
    project.cc(&words(&[OPENCL, "-flto=thin -c bare.cl -o thin.o"])).complains(0, &[]);
    project.cc(&words(&[OPENCL, "-flto -c bare.cl -o full.o"])).complains(0, &[]);
    archive(&project, "rc", "libcallee.a callee.o");
    for line in [
        "caller.o callee.o thin.o",
        "caller.o callee.o full.o",
        "caller.cl callee.cl bare.cl",
        "thin.o caller.o -L. -lcallee",
    ] {
        project.cc(&words(&[OPENCL, "-flto=thin -o out.so", line])).complains(0, &[]);
        assert_eq!(project.granted("out.so", "k"), GRANTED, "{line}");
        assert_eq!(project.granted("out.so", "scale"), [(0, 0, false)], "{line}");
    }
    let args = words(&[OPENCL, "-flto=thin thin.o callee.o -o out.so"]);
    project.cc(&[&args[..], &["--amdgpu-tools-num-reserved-sgpr=2"]].concat()).complains(0, &[]);
    assert_eq!(project.granted("out.so", "scale"), [(0, 2, false)]);
    project.cc(&args).complains(0, &[]);
    let ours = project.read("out.so");
    project.stock(&args).complains(0, &[]);
    assert!(ours == project.read("out.so"));
}

#[test]
#[ignore = "needs clang, and an lld of its version"]
fn thin_lto_of_hip_keeps_the_requests() {
    let project = Project::new();
    let hip = "-x hip -nogpulib -nogpuinc -O2 --offload-arch=gfx90a -foffload-lto=thin";
    for driver in ["--no-offload-new-driver", "--offload-new-driver"] {
        project.cc(&words(&[hip, driver, "-c indirect.hip"])).complains(0, &[]);
        assert_eq!(project.granted("indirect.o", "k"), [(5, 0, false)], "{driver}");
        let link = "-fgpu-rdc rdc_kernel.hip rdc_callee.hip -no-hip-rt -shared -fPIC -o out.so";
        project.cc(&words(&[hip, driver, link])).complains(0, &[]);
        assert_eq!(project.granted("out.so", "k"), [(6, 3, true)], "{driver}");
    }
}

#[test]
#[ignore = "needs clang, and an lld of its version"]
fn bitcode_is_found_in_any_archive_and_machine_code_stays() {
    let project = project("-flto");
    std::fs::rename(project.path("bare.o"), project.path("bare_with_a_long_name.o")).unwrap();
    for (options, name) in [("rc", "gnu"), ("rc --thin", "thin"), ("rc --format=bsd", "bsd")] {
        archive(
            &project,
            options,
            &format!("lib{name}.a caller.o bare_with_a_long_name.o callee.o"),
        );
    }
    project.write("link.rsp", "--whole-archive libgnu.a");
    for line in [
        "-Wl,--whole-archive libgnu.a",
        "-Wl,--whole-archive libthin.a",
        "-Wl,--whole-archive libbsd.a",
        "-Wl,--whole-archive -L. -lgnu",
        "-Wl,-u,k,-u,scale -L . -l:libthin.a",
        "-Wl,@link.rsp",
    ] {
        project.cc(&words(&[OPENCL, line, "-o out.so"])).complains(0, &[]);
        assert_eq!(project.granted("out.so", "k"), GRANTED, "{line}");
        assert_eq!(project.granted("out.so", "scale"), [(0, 0, false)], "{line}");
    }
    // A member that nothing needs stays out.
    project.cc(&words(&[OPENCL, "caller.o libgnu.a -o out.so"])).complains(0, &[]);
    assert_eq!(CodeObject::new(&project.read("out.so")).kernels.keys().collect::<Vec<_>>(), ["k"]);
    assert_eq!(project.temporary_files(), 0);
}

#[test]
#[ignore = "needs clang, and an lld of its version"]
fn a_link_that_names_no_gpu_takes_that_of_the_kernels() {
    let project = project("-flto");
    let line = "-target amdgcn-amd-amdhsa -nogpulib caller.o callee.o bare.o -o out.so";
    project.cc(&words(&[line])).complains(0, &[]);
    assert_eq!(project.granted("out.so", "k"), GRANTED);
}

#[test]
#[ignore = "needs clang, and an lld of its version"]
fn a_link_that_cannot_obey_the_attributes_says_so() {
    let project = project("-flto");
    project.write("inputs.ld", "INPUT(caller.o callee.o)");
    for (line, cause) in [
        ("-Wl,inputs.ld", "from a linker script"),
        ("caller.o callee.o -Wl,--lto-emit-asm", "a link with --lto-emit-asm"),
    ] {
        project.cc(&words(&[OPENCL, line, "-o out.so"])).complains(1, &[cause]);
        assert!(!project.path("out.so").exists());
    }
}

#[test]
#[ignore = "needs clang, and an lld of its version"]
fn a_callee_without_source_lines_is_a_warning() {
    let project = project("-flto");
    let link = words(&[OPENCL, "caller.o callee.o -o out.so"]);
    project
        .cc(&link)
        .complains(0, &["warning: no nops can be put in 'far',", "-gline-directives-only"]);
    project.cc(&words(&[OPENCL, "-flto -gline-directives-only -c callee.cl"])).complains(0, &[]);
    assert!(!project.cc(&link).err.contains("no nops"));
    assert!(CodeObject::new(&project.read("out.so")).has_sites("far"));
}
