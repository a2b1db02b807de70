fn main() -> std::process::ExitCode {
    slog2_tools::tools::clog2_to_slog2::main()
}
