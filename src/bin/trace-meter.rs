use std::process::ExitCode;

#[cfg(target_os = "linux")]
fn main() -> ExitCode {
    slog2_tools::tools::trace_meter::main()
}

#[cfg(not(target_os = "linux"))]
fn main() -> ExitCode {
    eprintln!("trace-meter: it needs Linux, for perf events and /proc");
    ExitCode::FAILURE
}
