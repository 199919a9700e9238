//! What clang's driver does besides running its jobs, which `cc` must do too.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::Folder;
use crate::cc::{HIP, OPENCL, Project, finish, words};

const WALK: [(usize, usize, bool); 1] = [(4, 4, true)];

/// Makes a FIFO that gives `bytes` once.
fn fifo(project: &Project, name: &str, bytes: Vec<u8>) {
    let path = project.path(name);
    let _ = std::fs::remove_file(&path);
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    std::thread::spawn(move || std::fs::write(path, bytes).unwrap());
}

#[test]
#[ignore = "needs clang"]
fn a_pipe_is_read_once() {
    let project = Project::new();
    let args = words(&[OPENCL, "-g -c pipe.cl -o out.o"]);
    fifo(&project, "pipe.cl", project.read("bare.cl"));
    project.stock(&args).complains(0, &[]);
    let stock = project.read("out.o");
    fifo(&project, "pipe.cl", project.read("bare.cl"));
    project.cc(&args).complains(0, &[]);
    assert!(project.read("out.o") == stock);

    project.write("empty.cl", "");
    project.cc(&words(&[OPENCL, "-S -emit-llvm flow.cl"])).complains(0, &[]);
    for (bytes, line) in [
        (project.read("flow.cl"), "-x cl pipe"),
        (project.read("flow.ll"), "-x ir pipe"),
        (project.read("flow.cl"), "-include pipe empty.cl"),
        (b"flow.cl".into(), "@pipe"),
    ] {
        fifo(&project, "pipe", bytes);
        project.cc(&words(&[OPENCL, line, "-c -o out.o"])).complains(0, &[]);
        assert_eq!(project.granted("out.o", "walk"), WALK, "{line}");
    }

    let mut command = project.cc_command(&words(&[OPENCL, "-x cl -c /dev/stdin -o out.o"]));
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&project.read("bare.cl")).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(project.granted("out.o", "scale"), [(0, 0, false)]);

    let mut command = project.cc_command(&words(&[HIP, "-c /dev/stdin -o out.o"]));
    finish(command.stdin(Stdio::piped())).complains(1, &["drains a piped HIP source"]);
    assert_eq!(project.temporary_files(), 0);
}

#[test]
#[ignore = "needs clang"]
fn paths_count_from_the_working_directory() {
    let project = Project::new();
    project.write("sub/inner.cl", project.read("flow.cl"));
    project.write("sub/plain.cl", project.read("bare.cl"));
    project.write("options.rsp", OPENCL);
    let option = format!("-working-directory={}", project.path("sub").display());
    let cc = |line| {
        project
            .cc(&words(&["@options.rsp", line]).into_iter().chain([&*option]).collect::<Vec<_>>())
    };
    for line in ["-c inner.cl -MD -o out.o", "inner.cl -o out.o"] {
        cc(line).complains(0, &[]);
        assert_eq!(project.granted("sub/out.o", "walk"), WALK);
    }
    assert!(project.path("sub/out.d").exists() && !project.path("out.o").exists());
    cc("-c plain.cl").complains(0, &[]);
    assert_eq!(project.granted("sub/plain.o", "scale"), [(0, 0, false)]);

    project.write("out.o", "not of this compile");
    cc("-c ../bad_subject.cl -o out.o").complains(1, &["only applies to kernel functions"]);
    assert!(project.path("out.o").exists() && !project.path("sub/out.o").exists());
}

#[test]
#[ignore = "needs clang"]
fn a_bad_source_does_not_cost_the_others_their_objects() {
    for bad in ["bad_other", "bad_subject", "external"] {
        let (project, source) = (Project::new(), format!("{bad}.cl"));
        project.write(&format!("{bad}.o"), "stale");
        project.cc(&words(&[OPENCL, "-c bare.cl", &source, "flow.cl"])).complains(1, &["error"]);
        assert_eq!(project.granted("bare.o", "scale"), [(0, 0, false)]);
        assert_eq!(project.granted("flow.o", "walk"), WALK);
        assert!(!project.path(&format!("{bad}.o")).exists());

        let linked = project.cc(&words(&[OPENCL, &source, "flow.cl -o out.so"]));
        assert!(linked.code == 1 && !linked.err.contains("lld"), "{linked:?}");
        assert!(!project.path("out.so").exists());
    }
    let project = Project::new();
    project.cc(&words(&[HIP, "-c bad_hip.hip indirect.hip"])).complains(1, &["error"]);
    assert_eq!(project.granted("indirect.o", "k"), [(5, 0, false); 2]);
    assert!(!project.path("bad_hip.o").exists());
}

#[test]
#[ignore = "needs clang"]
fn the_compilation_database_is_that_of_stock_clang() {
    let project = Project::new();
    let args = words(&[OPENCL, "-w -c flow.cl bare.cl -MJ out.json"]);
    project.cc(&args).complains(0, &[]);
    let ours = String::from_utf8(project.read("out.json")).unwrap();
    project.stock(&args).complains(0, &[]);
    assert_eq!(ours.as_bytes(), project.read("out.json"));
    assert_eq!(ours.lines().count(), 2);

    project.cc(&words(&[OPENCL, "-c flow.cl -gen-cdb-fragment-path parts"])).complains(0, &[]);
    assert_eq!(project.path("parts").read_dir().unwrap().count(), 1);
}

#[test]
#[ignore = "needs clang"]
fn attributes_outlast_a_precompiled_header_and_a_compile_in_two_jobs() {
    let project = Project::new();
    let text = "kernel __attribute__((amdgpu_tools_num_reserved_vgpr(3))) void scale(global float *, float);";
    let with_header = |path: &str| {
        let line = "-x cl -Xclang -emit-pch -c -o k.pch";
        project.cc(&[&words(&[OPENCL, line])[..], &[path]].concat()).complains(0, &[]);
        project.cc(&words(&[OPENCL, "-include-pch k.pch -c bare.cl"]))
    };
    let folder = Folder::new();
    let run = with_header(&folder.write("k.h", text));
    assert_eq!((run.code, &*run.err), (0, ""));
    assert_eq!(project.granted("bare.o", "scale"), [(3, 0, false)]);
    // Clang cannot include a path that has quotes.
    with_header(&project.write("k.h", text)).complains(1, &["cannot find the source", "k.pch"]);

    project.cc(&words(&[OPENCL, "-no-integrated-cpp -c flow.cl"])).complains(0, &[]);
    assert_eq!(project.granted("flow.o", "walk"), WALK);
}

#[test]
#[ignore = "needs clang"]
fn the_argument_of_an_attribute_counts_as_a_use() {
    let project = Project::new();
    let strict = "-Wall -Wextra -Wunused-macros -pedantic -Werror -c -o out.o";
    let counts = "amdgpu_tools_num_reserved_vgpr(V), amdgpu_tools_num_reserved_sgpr(S)";
    project.write(
        "k.cl",
        format!(
            "enum {{ V = 4 }};\n#define S 2\n__attribute__(({counts})) kernel void k(void) {{}}\n"
        ),
    );
    project.cc(&words(&[OPENCL, strict, "k.cl"])).complains(0, &[]);
    assert_eq!(project.granted("out.o", "k"), [(4, 2, false)]);
    project.write("k.hip", format!(
        "#include \"minihip.h\"\nstatic constexpr int V = 4;\n#define S 2\nextern \"C\" __global__ __attribute__(({counts})) void k() {{}}\n"
    ));
    project.cc(&words(&[HIP, strict, "k.hip"])).complains(0, &[]);
    assert_eq!(project.granted("out.o", "k"), [(4, 2, false); 2]);
}
