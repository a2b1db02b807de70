//! What PyTorch's profiler writes, worked out by hand.

use crate::{brief, with_file};

/// One step, in which a linear layer launches a kernel, and the host then waits for it.
const STEP: &str = r#"{"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": "GPU"}], "traceEvents": [
{"ph":"X","cat":"cpu_op","name":"aten::addmm","pid":41,"tid":41,"ts":1700000000000020.5,"dur":30},
{"ph":"X","cat":"cpu_op","name":"aten::linear","pid":41,"tid":41,"ts":1700000000000010,"dur":50},
{"ph":"X","cat":"user_annotation","name":"ProfilerStep#7","pid":41,"tid":41,"ts":1700000000000000,"dur":200},
{"ph":"X","cat":"kernel","name":"gemm","pid":0,"tid":7,"ts":1700000000000045,"dur":100.25},
{"ph":"f","cat":"ac2g","name":"ac2g","id":5,"pid":0,"tid":7,"ts":1700000000000045,"bp":"e"},
{"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","pid":41,"tid":41,"ts":1700000000000030,"dur":8},
{"ph":"s","cat":"ac2g","name":"ac2g","id":5,"pid":41,"tid":41,"ts":1700000000000030},
{"ph":"X","cat":"cuda_runtime","name":"cudaDeviceSynchronize","pid":41,"tid":41,"ts":1700000000000070,"dur":80},
{"ph":"f","cat":"ac2g","name":"ac2g","id":6,"pid":41,"tid":41,"ts":1700000000000070,"bp":"e"},
{"ph":"i","s":"g","name":"Record Window End","pid":"","tid":"","ts":1700000000000210}
], "traceName": "step.json"}"#;

#[test]
fn a_step_has_its_self_times_and_an_arrow_from_launch_to_kernel() {
    let shell = with_file("step.json", STEP);
    let said = shell.ok("gzip step.json; trace-import step.json.gz -o t").err;
    assert!(said.contains("1 flow end without"), "{said}");
    shell.check("t");
    let folded = shell.ok("trace-export t --format folded | LC_ALL=C sort").out;
    let expected = [
        "ProfilerStep#7 70000",
        "ProfilerStep#7;aten::linear 20000",
        "ProfilerStep#7;aten::linear;aten::addmm 22000",
        "ProfilerStep#7;aten::linear;aten::addmm;cudaLaunchKernel 8000",
        "ProfilerStep#7;cudaDeviceSynchronize 80000",
        "gemm 100250",
    ];
    assert_eq!(Vec::from_iter(folded.lines()), expected);
    let rows = shell.rows("t --category cudaLaunchKernel,ac2g,gemm");
    let line = |name| rows.iter().find(|row| row.category == name).unwrap().line;
    let arrow = format!("ac2g 30000..45000 {}>{}", line("cudaLaunchKernel"), line("gemm"));
    assert!(rows.len() == 3 && brief(&rows)[0].starts_with(&arrow), "{rows:?}");
    assert_eq!(shell.rows("t --where \"topology == 'event'\"")[0].start, 210e-6);
}
