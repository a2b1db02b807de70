fn main() -> std::process::ExitCode {
    slog2_tools::tools::slog2_lineidmap::main()
}
