//! The commands agree on which functions a file has, and on any number of threads.

use serde_json::json;

use crate::{Folder, data, pick, read_text, run};

const CALLEE_LOOP: &str = "functions/callee-loop.s";

#[test]
fn a_loop_in_a_called_function_is_modelled_as_schedule_models_it() {
    let (path, folder) = (data(CALLEE_LOOP), Folder::new());
    let output = format!("{}/out.s", folder.path());
    let scheduled = run(&["schedule", &path, "-o", &output, "--format", "json"]).loops();
    let cycles = &scheduled[0]["before"]["cycles"];
    // The pattern may name the caller or the callee.
    for selection in [&[][..], &["-k", "^k$"], &["-k", "hot"]] {
        let timed = run(&[&["timeline", &path, "--format", "json"], selection].concat());
        let fields = ["name", "label", "is_function", "cycles"];
        let loops: Vec<_> = timed.loops().iter().map(|each| pick(each, &fields)).collect();
        assert_eq!((timed.code, loops), (0, vec![json!(["hot", ".Lloop", true, cycles])]));
        assert_eq!(timed.json()["kernels_analysed"], 1);
    }
    run(&["timeline", &path]).prints(0, &["hot gfx1250 loop at .Lloop", "in a called function"]);
}

#[test]
fn a_callee_that_is_not_understood_is_named() {
    let folder = Folder::new();
    let path = folder.write("bad.s", read_text(CALLEE_LOOP).replacen("v_nop", "v_unheard_of", 1));
    for command in ["timeline", "check"] {
        run(&[command, &path]).complains(2, &["hot", "v_unheard_of"]);
    }
}

#[test]
fn the_output_for_code_objects_of_several_kernels_does_not_depend_on_the_threads() {
    for path in [data("reports"), data("formats/libfat.so"), data("formats/v2-gfx803.co")] {
        for command in [
            &["check", "--format=json", "--profile=strict"][..],
            &["regs", "--format=json"],
            &["timeline", "--format=json"],
            &["report", "--output=-"],
        ] {
            let [one, three] = ["-j1", "-j3"].map(|jobs| run(&[command, &[&path, jobs]].concat()));
            assert!(one.out.len() > 100, "{one:?}");
            assert!(
                (one.code, one.out, one.err) == (three.code, three.out, three.err),
                "{command:?}"
            );
        }
    }
}
