//! What each side logs. One subscriber serves the process, and each test reads its own thread's.

use std::cell::RefCell;
use std::io;
use std::sync::Once;

use adcp::V3_0;
use adcp_agent::Transport::Mcp;
use serde_json::json;
use tracing::Level;

use crate::support::*;

thread_local!(static LOG: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });

struct ThreadLog;

impl io::Write for ThreadLog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.with_borrow_mut(|log| log.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

async fn logged(work: impl Future<Output = ()>) -> String {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        tracing_subscriber::fmt()
            .with_max_level(Level::TRACE)
            .with_writer(|| ThreadLog)
            .init()
    });
    LOG.take();
    work.await;
    String::from_utf8(LOG.take()).unwrap()
}

fn conversion_lines(log: &str) -> [usize; 3] {
    ["WARN", "INFO", "DEBUG"].map(|level| log.matches(&format!("{level} adcp::conversion")).count())
}

#[tokio::test]
async fn a_buyer_warns_of_each_loss() {
    let client = client(Mcp, &serve(shop().releases([V3_0])).await);
    let log = logged(async {
        let result = client.call(&buy().with_name("Summer")).await;
        assert_eq!(lost(&result), ["/name"]);
    })
    .await;
    assert_eq!(conversion_lines(&log)[0], 1, "{log}");
}

#[tokio::test]
async fn a_seller_sums_its_losses_up_in_one_line() {
    let seller = shop().build().unwrap();
    let mut losses = 0;
    let log = logged(async {
        let call = adcp_agent::Invocation::new(Mcp, "get_products", value(&brief()).to_string());
        losses = seller.dispatch(call).await.report.losses.len();
    })
    .await;
    assert!(losses > 1);
    assert_eq!(conversion_lines(&log), [0, 1, losses], "{log}");
}

#[tokio::test]
async fn no_credential_or_payload_is_logged_at_any_level() {
    let origin = serve(shop()).await;
    let log = logged(async {
        for transport in TRANSPORTS {
            let client = builder(transport, &origin)
                .bearer("secret")
                .header("x-key", "secret")
                .ceiling(V3_0)
                .build()
                .unwrap();
            let request = buy()
                .with_name("secret")
                .with_context(model::<adcp::Map<adcp::Json>>(json!({"a": "secret"})));
            client.call(&request).await.into_data().unwrap();
        }
    })
    .await;
    assert!(
        log.contains("TRACE rmcp") && !log.contains("secret"),
        "{log}"
    );
}
