//! `adcp-rs call`: one call through the agent's client.

mod connection;
mod ending;
mod errors;
mod exchange;
mod handle;
mod plan;
mod remarks;
mod screen;
mod signals;
mod stores;
mod survey;
mod token;

use std::process::ExitCode;
use std::time::Duration;

use adcp::{Json, Map};
use adcp_agent::{Client, TaskResult};
use tokio::runtime;
use tokio::time::timeout;

use self::connection::Seller;
use self::ending::Status;
use self::exchange::Departure;
use self::plan::{Plan, Work};
use self::screen::Screen;
use self::signals::Signals;
use self::token::Token;
use crate::arguments::Call;
use crate::failure::Failure;

/// How long a user is kept waiting for what the result does not depend on.
const COURTESY: Duration = Duration::from_secs(3);

type Outcome = TaskResult<Map<Json>>;

/// What every step of a run has.
struct Session<'a> {
    arguments: &'a Call,
    seller: Seller<'a>,
    client: Client,
    departure: Departure,
    screen: Screen,
    signals: Signals,
}

pub fn run(arguments: &Call) -> ExitCode {
    try_run(arguments).map_or_else(Failure::report, ExitCode::from)
}

/// Whatever can be wrong with the arguments or the files is found before anything is connected to.
fn try_run(arguments: &Call) -> Result<Status, Failure> {
    let tool = plan::check(arguments)?;
    let token = Token::find(arguments.token_file.as_deref())?;
    let seller = Seller::new(arguments, token.clone())?;
    let plan = Plan::read(arguments, tool)?;
    let screen = Screen::new(token, arguments.pretty);
    screen.show_logs();

    // The worker hears signals even while this thread is held up by a reader of its output.
    let mut runtime = runtime::Builder::new_multi_thread();
    let runtime = (runtime.worker_threads(1).enable_all().build())
        .map_err(|error| Failure::Input(format!("cannot start a thread: {error}")))?;
    let status = runtime.block_on(carry_out(arguments, seller, plan, screen));
    // Dropping it would wait for a name lookup that has been given up.
    runtime.shutdown_background();
    status
}

async fn carry_out(
    arguments: &Call,
    seller: Seller<'_>,
    plan: Plan,
    screen: Screen,
) -> Result<Status, Failure> {
    let departure = Departure::default();
    let builder = stores::attach(seller.builder(arguments.transport), arguments).await?;
    let builder = builder.before_send(departure.watch(screen.clone(), arguments.dry_run));
    let client = connection::build(builder)?;
    plan.add_products(&client)?;
    let session = Session {
        arguments,
        seller,
        client,
        departure,
        screen,
        signals: Signals::listen()?,
    };
    let status = match plan.work {
        Work::Survey => survey::run(&session).await,
        Work::Send(request) if arguments.dry_run => exchange::rehearse(&session, *request).await,
        Work::Send(request) => exchange::send(&session, *request).await,
        Work::Poll(task) => exchange::poll(&session, &task).await,
    };
    // A session that is not closed expires.
    timeout(COURTESY, session.client.close()).await.ok();
    status
}

/// The items of what may be missing, or no list.
fn items(list: Option<&Json>) -> &[Json] {
    list.and_then(Json::as_array).map_or(&[], Vec::as_slice)
}
