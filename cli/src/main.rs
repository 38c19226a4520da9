fn main() -> std::process::ExitCode {
    revkeeper::main()
}
