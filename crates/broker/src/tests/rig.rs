//! A running broker, with the test in the place of the edge, the orchestrator and the boxes.

use std::collections::HashMap;
use std::fs;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};

use rowhouse_contract::ids::{BoxId, OrgId, random_bytes};
use rowhouse_contract::proto::broker_client::BrokerClient;
use rowhouse_contract::proto::grants_server::{Grants, GrantsServer};
use rowhouse_contract::proto::ledger_server::{Ledger, LedgerServer};
use rowhouse_contract::proto::provider_draft::Key;
use rowhouse_contract::proto::reserve_reply::Verdict;
use rowhouse_contract::proto::{
    Admitted, Api, BoxRef, Done, Fault, ForgetGrantsRequest, Grant, GrantedModel, LinkClaim, Model,
    NoteRequest, OpenCalls, PermitReply, PermitRequest, ProviderDraft, Reservation, ReserveReply, Settlement,
    TrafficReport,
};
use rowhouse_contract::sockets::{self, GATEWAY_OPENAI_PATH, RunFolder};
use rowhouse_contract::wire::{Address, Door, Entrance, Role};
use rowhouse_testkit::{PATIENCE, ScriptedModel, Wire, eventually};
use serde_json::json;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinHandle;
use tokio_stream::wrappers::UnixListenerStream;
use tokio_util::sync::CancellationToken;
use tonic::transport::{Channel, Server};
use tonic::{Request, Response, Status};

use crate::Config;

#[derive(Default)]
pub(super) struct Edge {
    pub(super) grants: HashMap<String, Grant>,
    pub(super) reports: Vec<Settlement>,
    /// The hash of the token of each box's present run.
    pub(super) link_tokens: HashMap<String, String>,
    pub(super) link_questions: usize,
    pub(super) is_down: bool,
    /// So many reports are recorded and then answered with an error.
    pub(super) lost_answers: usize,
}

#[derive(Clone)]
struct EdgeService(Arc<Mutex<Edge>>);

#[tonic::async_trait]
impl Grants for EdgeService {
    async fn get_grant(&self, request: Request<BoxRef>) -> Result<Response<Grant>, Status> {
        let edge = self.0.lock().unwrap();
        if edge.is_down {
            return Err(Status::unavailable("down"));
        }
        edge.grants
            .get(&request.get_ref().box_id)
            .cloned()
            .map(Response::new)
            .ok_or(Status::not_found("no box"))
    }

    async fn check_link(&self, request: Request<LinkClaim>) -> Result<Response<Done>, Status> {
        let (mut edge, claim) = (self.0.lock().unwrap(), request.into_inner());
        edge.link_questions += 1;
        match edge.link_tokens.get(&claim.box_id) {
            _ if edge.is_down => Err(Status::unavailable("down")),
            Some(hash) if *hash == claim.token_hash => Ok(Response::new(Done {})),
            _ => Err(Status::not_found("no box")),
        }
    }

    async fn note(&self, _: Request<NoteRequest>) -> Result<Response<Done>, Status> {
        Ok(Response::new(Done {}))
    }

    async fn permit(&self, _: Request<PermitRequest>) -> Result<Response<PermitReply>, Status> {
        Ok(Response::new(PermitReply { refusal: Some(Fault::new("Nobody is there.", "Ask later.")) }))
    }
}

#[tonic::async_trait]
impl Ledger for EdgeService {
    async fn report_traffic(&self, _: Request<TrafficReport>) -> Result<Response<Done>, Status> {
        Ok(Response::new(Done {}))
    }

    async fn reserve(&self, _: Request<Reservation>) -> Result<Response<ReserveReply>, Status> {
        Ok(Response::new(ReserveReply { verdict: Some(Verdict::Admitted(Admitted { capped: false })) }))
    }

    async fn report_open_calls(&self, _: Request<OpenCalls>) -> Result<Response<Done>, Status> {
        Ok(Response::new(Done {}))
    }

    async fn settle(&self, request: Request<Settlement>) -> Result<Response<Done>, Status> {
        let mut edge = self.0.lock().unwrap();
        edge.reports.extend(Some(request.into_inner()).filter(|settlement| settlement.usage.is_some()));
        if (1..=edge.lost_answers).contains(&edge.reports.len()) {
            Err(Status::unavailable("lost"))
        } else {
            Ok(Response::new(Done {}))
        }
    }
}

pub(super) struct Rig {
    pub(super) model: ScriptedModel,
    pub(super) edge: Arc<Mutex<Edge>>,
    pub(super) run: RunFolder,
    pub(super) door: SocketAddr,
    pub(super) certificate: String,
    key: String,
    folder: TempDir,
    broker: Option<(CancellationToken, JoinHandle<()>)>,
}

impl Rig {
    pub(super) async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let run = RunFolder::new(folder.path());
        for socket in [run.control_socket(), run.broker_socket()] {
            fs::create_dir(socket.parent().unwrap()).unwrap();
        }
        let edge = Arc::default();
        let listener = UnixListener::from_std(sockets::bind(&run.control_socket()).unwrap()).unwrap();
        let service = EdgeService(Arc::clone(&edge));
        let server = Server::builder()
            .add_service(GrantsServer::new(service.clone()))
            .add_service(LedgerServer::new(service));
        tokio::spawn(server.serve_with_incoming(UnixListenerStream::new(listener)));
        // An address of its own, so that no other test takes the port while the broker restarts.
        let [a, b] = random_bytes();
        let door = TcpListener::bind(SocketAddr::from(([127, 1, a, b], 0))).unwrap().local_addr().unwrap();
        let made = rcgen::generate_simple_self_signed([Role::Broker.certified_name().to_owned()]).unwrap();
        let (certificate, key) = (made.cert.pem(), made.signing_key.serialize_pem());
        let mut rig = Self {
            model: ScriptedModel::start().await,
            edge,
            run,
            door,
            certificate,
            key,
            folder,
            broker: None,
        };
        rig.restart().await;
        rig
    }

    pub(super) async fn restart(&mut self) {
        if let Some((shutdown, running)) = self.broker.take() {
            shutdown.cancel();
            running.await.unwrap();
        }
        let config = Config {
            folder: self.folder.path().into(),
            run: self.run.clone(),
            entrance: Entrance::Socket(self.run.broker_socket()),
            link_door: Some(Door::new(self.door, self.certificate.as_bytes(), self.key.as_bytes()).unwrap()),
            edge: Address::Socket(self.run.control_socket()),
            given_keys: None,
            own_address: None,
            found_keys: Vec::new(),
            edge_ports: vec![1],
            private_ranges: Vec::new(),
            upstream: None,
            telegram_api: None,
        };
        let shutdown = CancellationToken::new();
        let running = crate::run(config, shutdown.clone());
        self.broker = Some((shutdown, tokio::spawn(async { running.await.unwrap() })));
        eventually("the broker listens", async || sockets::connect(&self.run.broker_socket()).await.ok())
            .await;
    }

    /// Starts a box that is granted the scripted model.
    pub(super) async fn new_box(&self) -> BoxId {
        let (id, api) = (BoxId::random(), Api::Openai.into());
        let key = Some(Key::Typed(ScriptedModel::KEY.to_owned()));
        let draft = ProviderDraft {
            org_id: OrgId::random().to_string(),
            api,
            url: self.model.url(Wire::OpenAi),
            key,
            may_be_private: true,
        };
        let provider = Some(self.client().seal_provider(draft).await.unwrap().into_inner());
        let model = Some(Model { name: ScriptedModel::NAME.to_owned(), api, ..Model::default() });
        let grant = Grant {
            models: vec![GrantedModel { model, provider, ..GrantedModel::default() }],
            ..Grant::default()
        };
        self.edge.lock().unwrap().grants.insert(id.to_string(), grant);
        self.open_link(&id).await;
        id
    }

    pub(super) async fn open_link(&self, id: &BoxId) {
        fs::create_dir_all(self.run.link_socket(id).parent().unwrap()).unwrap();
        self.client().open_link(BoxRef { box_id: id.to_string() }).await.unwrap();
    }

    pub(super) async fn forget_grants(&self) {
        self.client().forget_grants(ForgetGrantsRequest {}).await.unwrap();
    }

    pub(super) fn remove_link(&self, id: &BoxId) {
        fs::remove_dir_all(self.run.link_socket(id).parent().unwrap()).unwrap();
    }

    pub(super) async fn send(&self, id: &BoxId, request: &str) -> UnixStream {
        let mut stream = sockets::connect(&self.run.link_socket(id)).await.unwrap();
        stream.write_all(request.as_bytes()).await.unwrap();
        stream
    }

    /// Calls the model, and returns the whole HTTP response.
    pub(super) async fn ask(&self, id: &BoxId) -> String {
        read_to_end(self.send(id, &model_call()).await).await
    }

    pub(super) async fn reports(&self, count: usize) -> Vec<Settlement> {
        let reports = || self.edge.lock().unwrap().reports.clone();
        eventually("usage is reported", async || Some(reports()).filter(|all| all.len() >= count)).await
    }

    fn client(&self) -> BrokerClient<Channel> {
        BrokerClient::new(Address::Socket(self.run.broker_socket()).channel())
    }
}

pub(super) fn model_call() -> String {
    let messages = json!([{"role": "user", "content": "Hello"}]);
    let body = json!({"model": ScriptedModel::NAME, "stream": true, "messages": messages}).to_string();
    format!("POST {GATEWAY_OPENAI_PATH} HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

pub(super) async fn read_to_end(mut stream: UnixStream) -> String {
    let mut response = String::new();
    tokio::time::timeout(PATIENCE, stream.read_to_string(&mut response)).await.unwrap().unwrap();
    response
}

pub(super) async fn read_until(stream: &mut UnixStream, text: &str) {
    let mut seen = Vec::new();
    while !seen.ends_with(text.as_bytes()) {
        seen.push(tokio::time::timeout(PATIENCE, stream.read_u8()).await.unwrap().unwrap());
    }
}
