//! Generates the types and the tables of two tools, in two releases.

fn main() -> Result<(), adcp_codegen::Error> {
    adcp_codegen::Config::new()
        .release("../../schemas/3.1")
        .release("../../schemas/3.2")
        .tools(["list_accounts", "report_usage"])
        .trim_tables()
        .generate()
}
