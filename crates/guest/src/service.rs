//! The Guest contract: each call is handed to the module that does its work.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use futures::stream::BoxStream;
use rowhouse_contract::limits::{CHUNK_BYTES, GUEST_MESSAGE_BYTES};
use rowhouse_contract::proto::dev_servers_server::DevServersServer;
use rowhouse_contract::proto::errands_server::ErrandsServer;
use rowhouse_contract::proto::guest_mcp_server::GuestMcpServer;
use rowhouse_contract::proto::guest_server::{Guest, GuestServer};
use rowhouse_contract::proto::loopback_server::LoopbackServer;
use rowhouse_contract::proto::screens_server::ScreensServer;
use rowhouse_contract::proto::terminals_server::TerminalsServer;
use rowhouse_contract::proto::{
    ExecInput, ExecOutput, FileDone, FileDownload, FilePath, FileUpload, FolderPage, GuestSetup,
    ListFolderRequest, TurnInput, TurnOutput, turn_input, turn_output,
};
use rowhouse_contract::trace::{self, TraceId};
use rowhouse_contract::wire::Callers;
use rowhouse_library::LibraryService;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Server;
use tonic::{Request, Response, Status, Streaming};

use crate::desktop::Screens;
use crate::dev_servers::DevServers;
use crate::errands::Errands;
use crate::files::{Home, folders, transfer};
use crate::gate::Gate;
use crate::home_size::HomeSize;
use crate::library::OwnShelf;
use crate::link::Link;
use crate::loopback::Loopback;
use crate::process::{Launcher, reaper};
use crate::settings::Settings;
use crate::terminals::Terminals;
use crate::tools::Dispatcher;
use crate::{StartError, agents_file, exec};

/// Open calls on one connection. The caller's further calls wait.
const CALLS: u32 = 256;

/// What a caller may send ahead on one call.
const CALL_WINDOW_BYTES: u32 = 4 * CHUNK_BYTES as u32;

/// Pieces of a program's output that wait for the caller. When it is full, the program waits.
const EXEC_QUEUE: usize = 4;

/// The same for a turn. It is longer, as a tool's live output is dropped when it is full.
const TURN_QUEUE: usize = 64;

type Replies<T> = BoxStream<'static, Result<T, Status>>;

struct Service {
    home: Home,
    settings: Arc<Settings>,
    launcher: Arc<Launcher>,
    tools: Arc<Dispatcher>,
    terminals: Terminals,
}

pub(crate) async fn serve(setup: GuestSetup, link: Link, callers: Callers) -> Result<Infallible, StartError> {
    let gate = Gate::new(&setup).ok_or(StartError::Setup)?;
    reaper::start()?;
    let home = Home::new(&setup.home);
    let home_size = HomeSize::of(setup.home.clone().into());
    let settings = Arc::new(Settings::new(link));
    let launcher = Arc::new(Launcher::new(setup.home.into(), setup.environment, settings.clone()));
    let tools = Arc::new(Dispatcher::new(home.clone(), launcher.clone(), settings.clone()));
    let errands = ErrandsServer::new(Errands { link: settings.link.address().clone(), home_size });
    let dev_servers = DevServersServer::new(DevServers::new(launcher.clone(), settings.clone()));
    let mcp = GuestMcpServer::new(crate::mcp::Service::new(tools.clone(), settings.clone()))
        .max_decoding_message_size(GUEST_MESSAGE_BYTES);
    let loopback = LoopbackServer::new(Loopback { desktop: tools.desktop.clone() });
    let screens = ScreensServer::new(Screens { desktop: tools.desktop.clone(), settings: settings.clone() });
    let terminals = Terminals::default();
    let service = GuestServer::new(Service { home, settings, launcher, tools, terminals: terminals.clone() })
        .max_decoding_message_size(GUEST_MESSAGE_BYTES);

    Server::builder()
        .max_concurrent_streams(CALLS)
        .initial_stream_window_size(CALL_WINDOW_BYTES)
        // Room for all calls at once, or a program that leaves its input unread would stall the others.
        .initial_connection_window_size(CALLS * CALL_WINDOW_BYTES)
        .add_service(InterceptedService::new(errands, gate.clone()))
        .add_service(InterceptedService::new(dev_servers, gate.clone()))
        .add_service(InterceptedService::new(loopback, gate.clone()))
        .add_service(InterceptedService::new(screens, gate.clone()))
        .add_service(InterceptedService::new(TerminalsServer::new(terminals), gate.clone()))
        .add_service(InterceptedService::new(mcp, gate.clone()))
        .add_service(InterceptedService::new(LibraryService::server(OwnShelf::new()), gate.clone()))
        .add_service(InterceptedService::new(service, gate))
        .serve_with_incoming(callers)
        .await?;
    Err(io::Error::other("its socket has closed").into())
}

#[tonic::async_trait]
impl Guest for Service {
    type ExecStream = Replies<ExecOutput>;
    type RunTurnStream = Replies<TurnOutput>;
    type ReadFileStream = Replies<FileDownload>;

    async fn exec(
        &self,
        request: Request<Streaming<ExecInput>>,
    ) -> Result<Response<Self::ExecStream>, Status> {
        let (outputs, queue) = mpsc::channel(EXEC_QUEUE);
        tokio::spawn(exec::serve(
            self.launcher.clone(),
            self.settings.clone(),
            self.terminals.clone(),
            request.into_inner(),
            outputs,
        ));
        Ok(Response::new(Box::pin(ReceiverStream::new(queue))))
    }

    async fn run_turn(
        &self,
        request: Request<Streaming<TurnInput>>,
    ) -> Result<Response<Self::RunTurnStream>, Status> {
        let (link, settings) = (self.settings.link.address().clone(), self.settings.clone());
        let (outputs, queue) = mpsc::channel(TURN_QUEUE);
        let (home, notices) = (self.home.clone(), outputs.clone());
        let heed = move |input| heed(settings.clone(), home.clone(), notices.clone(), input);
        let trace_id = TraceId::of_request(&request);
        let inputs = request.into_inner().map_while(Result::ok).then(heed);
        let turn = crate::turns::run(link, self.tools.clone(), Box::pin(inputs), outputs);
        tokio::spawn(trace::within(trace_id, Box::pin(turn)));
        Ok(Response::new(Box::pin(ReceiverStream::new(queue).map(Ok))))
    }

    async fn list_folder(&self, request: Request<ListFolderRequest>) -> Result<Response<FolderPage>, Status> {
        let ListFolderRequest { path, after, limit } = request.into_inner();
        Ok(Response::new(folders::list(self.home.resolve(&path), after, limit).await?))
    }

    async fn read_file(&self, request: Request<FilePath>) -> Result<Response<Self::ReadFileStream>, Status> {
        Ok(Response::new(transfer::download(self.home.resolve(&request.get_ref().path)).await?))
    }

    async fn write_file(
        &self,
        request: Request<Streaming<FileUpload>>,
    ) -> Result<Response<FileDone>, Status> {
        transfer::upload(&self.home, request.into_inner()).await?;
        Ok(Response::new(FileDone {}))
    }

    async fn remove_file(&self, request: Request<FilePath>) -> Result<Response<FileDone>, Status> {
        folders::remove(&self.home, &request.get_ref().path).await?;
        Ok(Response::new(FileDone {}))
    }
}

/// Applies the settings that a turn's start brings and adds `AGENTS.md` to it, before the harness sees it.
async fn heed(
    settings: Arc<Settings>,
    home: Home,
    outputs: mpsc::Sender<TurnOutput>,
    mut input: TurnInput,
) -> TurnInput {
    if let Some(turn_input::Kind::Start(start)) = &mut input.kind {
        settings.apply(start.settings.clone()).await;
        if let Some(notice) = agents_file::heed(&home, start).await {
            _ = outputs.send(TurnOutput { kind: Some(turn_output::Kind::Notice(notice)) }).await;
        }
    }
    input
}
