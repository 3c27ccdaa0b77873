//! Generates the real releases' tables, trimmed to three tools.

fn main() -> Result<(), adcp_codegen::Error> {
    adcp_codegen::Config::new()
        .release("../../schemas/3.0")
        .release("../../schemas/3.1")
        .release("../../schemas/3.2")
        .tools([
            "create_media_buy",
            "get_media_buy_delivery",
            "sync_accounts",
        ])
        .trim_tables()
        .tables_only()
        .generate()
}
