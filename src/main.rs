fn main() -> std::process::ExitCode {
    jev_planner::main()
}
