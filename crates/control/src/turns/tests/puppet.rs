//! An orchestrator, a broker and a guest whose harness is played by the test.

use std::path::Path;
use std::sync::Arc;

use futures::stream::{self, BoxStream, StreamExt};
use rowhouse_contract::proto::*;
use rowhouse_contract::sockets::{self, RunFolder};
use tokio::sync::mpsc;
use tokio_stream::wrappers::{ReceiverStream, UnixListenerStream};
use tonic::{Request, Response, Status, Streaming};

type Answer<T> = Result<Response<T>, Status>;
type Answers<T> = BoxStream<'static, Result<T, Status>>;

/// One call of `RunTurn`.
pub(super) struct Harness {
    pub(super) inputs: Streaming<TurnInput>,
    pub(super) outputs: mpsc::Sender<TurnOutput>,
}

struct Puppet(mpsc::Sender<Harness>);

/// Serves all three at their sockets, and yields each run of the harness.
pub(super) fn start(run: &RunFolder, guest_socket: &Path) -> mpsc::Receiver<Harness> {
    let (sender, runs) = mpsc::channel(1);
    let puppet = Arc::new(Puppet(sender));
    for socket in [&run.orchestrator_socket(), &run.broker_socket(), guest_socket] {
        std::fs::create_dir_all(socket.parent().unwrap()).unwrap();
        let listener = tokio::net::UnixListener::from_std(sockets::bind(socket).unwrap()).unwrap();
        let server = tonic::transport::Server::builder()
            .add_service(orchestrator_server::OrchestratorServer::from_arc(puppet.clone()))
            .add_service(library_server::LibraryServer::from_arc(puppet.clone()))
            .add_service(broker_server::BrokerServer::from_arc(puppet.clone()))
            .add_service(notary_server::NotaryServer::from_arc(puppet.clone()))
            .add_service(guest_server::GuestServer::from_arc(puppet.clone()));
        tokio::spawn(server.serve_with_incoming(UnixListenerStream::new(listener)));
    }
    runs
}

/// Implements a service. Each call under `empty` succeeds with an empty message or stream.
macro_rules! service {
    ($service:path { $($own:tt)* } empty { $($call:ident($request:ty) -> $reply:ty = $value:expr;)* }) => {
        #[tonic::async_trait]
        impl $service for Puppet {
            $($own)*
            $(async fn $call(&self, _: Request<$request>) -> Answer<$reply> { Ok(Response::new($value)) })*
        }
    };
}

service! {
    orchestrator_server::Orchestrator {
        type HoldStream = Answers<HoldUpdate>;

        async fn hold(&self, _: Request<HoldRequest>) -> Answer<Self::HoldStream> {
            let running = HoldUpdate { kind: Some(hold_update::Kind::Running(RunningBox::default())) };
            Ok(Response::new(stream::iter([Ok(running)]).chain(stream::pending()).boxed()))
        }

        async fn measure(&self, request: Request<MeasureRequest>) -> Answer<MeasureReply> {
            let unmeasured = |box_id| HomeSize { box_id, ..HomeSize::default() };
            let homes = request.into_inner().box_ids.into_iter().map(unmeasured).collect();
            Ok(Response::new(MeasureReply { homes }))
        }
    }
    empty {
        stop(StopRequest) -> Done = Done {};
        report_disk(ReportDiskRequest) -> Done = Done {};
        remove(BoxRef) -> Done = Done {};
        hibernate(BoxRef) -> HibernateReply = HibernateReply::default();
        wake(BoxRef) -> WakeReply = WakeReply::default();
        await_sleep(BoxRef) -> Done = Done {};
        set_idle(SetIdleRequest) -> Done = Done {};
        inspect(InspectRequest) -> InspectReply = InspectReply::default();
        ready(ReadyRequest) -> Done = Done {};
        describe(DescribeRequest) -> BackendTraits = BackendTraits::default();
    }
}

service! {
    library_server::Library {}
    empty {
        keep(KeepBundles) -> MissingBundles = MissingBundles::default();
        put(Streaming<BundlePiece>) -> Done = Done {};
    }
}

service! {
    broker_server::Broker {}
    empty {
        open_link(BoxRef) -> Done = Done {};
        forget_grants(ForgetGrantsRequest) -> Done = Done {};
        seal_secret(SecretDraft) -> SealedSecret = SealedSecret::default();
        check_opening(Opening) -> Done = Done {};
        seal_provider(ProviderDraft) -> SealedProvider =
            SealedProvider { url: "https://models.example".into(), ..Default::default() };
        check_provider(CheckProviderRequest) -> CheckProviderReply = CheckProviderReply::default();
        list_found_keys(ListFoundKeysRequest) -> ListFoundKeysReply = ListFoundKeysReply::default();
    }
}

service! {
    notary_server::Notary {}
    empty {
        sign_audit(AuditDrafts) -> AuditRecords = AuditRecords::default();
        advance_audit(AuditRecord) -> Done = Done {};
        raise_audit_head(AuditHead) -> Done = Done {};
        check_audit(AuditRecords) -> AuditVerdicts = AuditVerdicts::default();
        list_audit_heads(ListAuditHeadsRequest) -> AuditHeads = AuditHeads::default();
    }
}

service! {
    guest_server::Guest {
        type ExecStream = Answers<ExecOutput>;
        type RunTurnStream = Answers<TurnOutput>;
        type ReadFileStream = Answers<FileDownload>;

        async fn run_turn(&self, request: Request<Streaming<TurnInput>>) -> Answer<Self::RunTurnStream> {
            let (outputs, sent) = mpsc::channel(1);
            assert!(self.0.send(Harness { inputs: request.into_inner(), outputs }).await.is_ok());
            Ok(Response::new(ReceiverStream::new(sent).map(Ok).boxed()))
        }
    }
    empty {
        exec(Streaming<ExecInput>) -> Self::ExecStream = stream::empty().boxed();
        list_folder(ListFolderRequest) -> FolderPage = FolderPage::default();
        read_file(FilePath) -> Self::ReadFileStream = stream::empty().boxed();
        write_file(Streaming<FileUpload>) -> FileDone = FileDone {};
        remove_file(FilePath) -> FileDone = FileDone {};
    }
}
