//! The `adcp-codegen` command.

fn main() -> std::process::ExitCode {
    adcp_codegen::__main()
}
