//! Generates two tools, in the application's release and in the one that older peers speak.

fn main() -> Result<(), adcp_codegen::Error> {
    adcp_codegen::Config::new()
        .release("../../schemas/3.0")
        .release("../../schemas/3.1")
        .tools(["list_accounts", "report_usage"])
        .generate()
}
