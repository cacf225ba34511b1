//! JSON-RPC with one run of a harness, over its standard input and output.

use std::io;
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    RequestPermissionRequest, RequestPermissionResponse, SessionNotification, SessionUpdate, ToolCallUpdate,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, Client, Error, ErrorCode, JsonRpcRequest, Lines, is_connection_terminated,
    is_incoming_transport_closed, on_receive_notification, on_receive_request,
};
use futures::future::BoxFuture;
use futures::{FutureExt, sink, stream};
use rowhouse_contract::proto::Fault;
use rowhouse_contract::text::head;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe::Sender;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::Process;
use super::permission::Question;
use super::program::{self, Ending, LINE_BYTES};

/// Messages that wait to be parsed, and again to be acted on.
const QUEUE: usize = 16;

/// How long a program has to answer each request that comes before the prompt.
const SETUP_TIME: Duration = Duration::from_mins(2);

/// How long a program that has stopped talking has to exit, and so to say why.
const EXIT_WAIT: Duration = Duration::from_secs(2);

/// How much of a program's error is quoted.
const QUOTE_BYTES: usize = 1 << 10;

/// What a program sends of its own accord. All that it sent before an answer is here before that answer is.
pub(super) enum Event {
    Update(Box<SessionUpdate>),
    Permission(Box<ToolCallUpdate>, Box<Question>),
}

/// Dropping it kills the program.
pub(super) struct Connection {
    title: String,
    pub(super) agent: ConnectionTo<Agent>,
    pub(super) events: mpsc::Receiver<Event>,
    driver: AbortOnDropHandle<()>,
    relay: AbortOnDropHandle<Ending>,
}

/// Why a request has no answer.
pub(super) enum Failure {
    /// The program said no, and runs on.
    Refused(Fault),
    Broken(Fault),
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        let (Failure::Refused(fault) | Failure::Broken(fault)) = failure;
        fault
    }
}

impl Connection {
    pub(super) async fn open(title: &str, process: Process) -> Result<Self, Fault> {
        let ((message, messages), (event, events)) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
        let (connected, agent) = oneshot::channel();
        let mut relay = AbortOnDropHandle::new(tokio::spawn(program::relay(process.output, message)));
        let driver = AbortOnDropHandle::new(tokio::spawn(drive(process.stdin, messages, event, connected)));
        match agent.await {
            Ok(agent) => Ok(Self { title: title.to_owned(), agent, events, driver, relay }),
            Err(_) => Err(why_gone(title, &mut relay).await),
        }
    }

    pub(super) fn send<R: JsonRpcRequest>(
        &self,
        request: R,
    ) -> BoxFuture<'static, Result<R::Response, Error>> {
        self.agent.send_request(request).block_task().boxed()
    }

    /// What the program reports meanwhile is dropped: it is a greeting, or history that our log has already.
    pub(super) async fn set_up<R: JsonRpcRequest>(&mut self, request: R) -> Result<R::Response, Failure> {
        let mut answer = self.send(request);
        let answered = async {
            loop {
                tokio::select! {
                    biased;
                    Some(_) = self.events.recv() => {}
                    answer = &mut answer => return answer,
                }
            }
        };
        match timeout(SETUP_TIME, answered).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(error)) => Err(self.explain(error).await),
            Err(_) => Err(Failure::Broken(Fault::new(
                format!("{} did not start within {} seconds.", self.title, SETUP_TIME.as_secs()),
                "Check that the agent's command speaks ACP on its standard input and output, and that the box \
                 has enough cores and memory.",
            ))),
        }
    }

    pub(super) async fn explain(&mut self, error: Error) -> Failure {
        let title = &self.title;
        if is_incoming_transport_closed(&error)
            || is_connection_terminated(&error)
            || self.driver.is_finished()
        {
            return Failure::Broken(why_gone(title, &mut self.relay).await);
        }
        let words = match &error.data {
            Some(data) if !data.is_null() => format!("{} {data}", error.message),
            _ => error.message.clone(),
        };
        let words = head(&words, QUOTE_BYTES);
        Failure::Refused(match error.code {
            ErrorCode::AUTH_REQUIRED => Fault::new(
                format!("{title} wants a sign-in: {words}"),
                "In a box it has only the model gateway, so point it at OPENAI_BASE_URL or ANTHROPIC_BASE_URL. \
                 To use a subscription, run it on your own machine and connect it to the agent over MCP.",
            ),
            ErrorCode::METHOD_NOT_FOUND => Fault::new(
                format!("{title} does not speak ACP as an agent: {words}"),
                "An admin can correct the agent's command. Many programs need an argument such as `acp`.",
            ),
            _ => Fault::new(
                format!("{title} failed: {words}"),
                "Deal with what it says, and send the message again.",
            ),
        })
    }

    /// Ends the program's input, and gives it that long to save its context and exit.
    pub(super) async fn close(self, grace: Duration) {
        drop(self.driver);
        if !self.relay.is_finished() {
            _ = timeout(grace, self.relay).await;
        }
    }
}

async fn drive(
    stdin: Sender,
    mut messages: mpsc::Receiver<String>,
    events: mpsc::Sender<Event>,
    connected: oneshot::Sender<ConnectionTo<Agent>>,
) {
    let outgoing = sink::unfold(stdin, |mut stdin, line: String| async move {
        stdin.write_all(format!("{line}\n").as_bytes()).await.map(|()| stdin)
    });
    let incoming =
        stream::poll_fn(move |context| messages.poll_recv(context).map(|line| line.map(io::Result::Ok)));
    let updates = events.clone();
    // Each open request learns of a failure, so the result says nothing more.
    _ = Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _agent| {
                _ = updates.send(Event::Update(Box::new(notification.update))).await;
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest,
                        responder: Responder<RequestPermissionResponse>,
                        _agent| {
                let question = Question::new(request.options, responder);
                _ = events.send(Event::Permission(Box::new(request.tool_call), Box::new(question))).await;
                Ok(())
            },
            on_receive_request!(),
        )
        .connect_with(Lines::new(outgoing, incoming), async move |agent: ConnectionTo<Agent>| {
            _ = connected.send(agent.clone());
            agent.incoming_closed().await;
            Ok(())
        })
        .await;
}

async fn why_gone(title: &str, relay: &mut AbortOnDropHandle<Ending>) -> Fault {
    let again = "Send the message again. If it keeps happening, an admin can check the agent's harness.";
    match timeout(EXIT_WAIT, relay).await {
        Ok(Ok(Ending::Exit { code, last_words })) => {
            let said = if last_words.is_empty() { String::new() } else { format!(" It said: {last_words}") };
            let remedy = match code {
                127 => "Install what it needs in the box.",
                137 => "The box may be out of memory; an admin can raise the agent's `memory_mib`.",
                _ => again,
            };
            Fault::new(format!("{title} exited with code {code}.{said}"), remedy)
        }
        Ok(Ok(Ending::LineTooLong)) => {
            Fault::new(format!("{title} sent a message of more than {} MiB.", LINE_BYTES >> 20), again)
        }
        Ok(Err(_)) | Err(_) => Fault::new(format!("{title} stopped talking."), again),
    }
}
