//! The Orchestrator gRPC service.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::BoxStream;
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::hold_update::Kind;
use rowhouse_contract::proto::orchestrator_server::Orchestrator;
use rowhouse_contract::proto::{
    self, BackendTraits, BoxImage, BoxRef, BoxSpec, DescribeRequest, Done, Fault, HibernateReply,
    HoldRequest, HoldUpdate, HomeSize, InspectReply, InspectRequest, Limits, MeasureReply, MeasureRequest,
    ReadyRequest, ReportDiskRequest, RunningBox, SetIdleRequest, StopRequest, WakeReply,
};
use rowhouse_contract::trace::{self, TraceId};
use tonic::{Code, Request, Response, Status};

use crate::backend::{Idle, Image, Spec, Tree};
use crate::disks::Disks;
use crate::fleet::{Fleet, Refusal};

/// The edge checks what people type. These bounds only keep nonsense from the kernel.
const MEMORY_MIB: RangeInclusive<u32> = 8..=u32::MAX;
const CPU_MILLIS: RangeInclusive<u32> = 10..=10_000_000;
const PROCESSES: RangeInclusive<u32> = 2..=4_000_000;
const HOSTNAME_BYTES: usize = 63;

/// The boxes that one call asks the backend about at once.
const INSPECTIONS: usize = 16;

/// The homes in one `Measure`, and how long it waits for a first figure and for a fresh one.
const MEASURED_HOMES: usize = 10_000;
const FIRST_FIGURE_WAIT: Duration = Duration::from_secs(2);
const FRESH_FIGURE_WAIT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Service {
    fleet: Arc<Fleet>,
    disks: Option<Arc<Disks>>,
    /// All that is known of a home without `disks`.
    unmeasured: HomeSize,
    traits: BackendTraits,
}

impl Service {
    pub(crate) fn new(
        fleet: Arc<Fleet>,
        disks: Option<Arc<Disks>>,
        unmeasured: HomeSize,
        traits: BackendTraits,
    ) -> Self {
        Self { fleet, disks, unmeasured, traits }
    }

    /// Those of the boxes that run, with what they use.
    pub(crate) async fn running(&self, ids: Vec<BoxId>) -> Vec<RunningBox> {
        let inspections = futures::stream::iter(ids).map(|id| async move {
            // Each reads a few files, and no start of a box should wait for a thousand.
            tokio::task::coop::consume_budget().await;
            let running = self.fleet.inspect(&id).await?;
            let measured = self.disks.as_ref().map(|disks| disks.size(&id, !running.hibernated));
            let disk_bytes = measured.map_or(running.disk_bytes, |size| size.disk_bytes);
            Some(RunningBox { disk_bytes, ..running })
        });
        inspections.buffered(INSPECTIONS).filter_map(std::future::ready).collect().await
    }
}

#[tonic::async_trait]
impl Orchestrator for Service {
    type HoldStream = BoxStream<'static, Result<HoldUpdate, Status>>;

    async fn hold(&self, request: Request<HoldRequest>) -> Result<Response<Self::HoldStream>, Status> {
        let trace_id = TraceId::of_request(&request);
        let HoldRequest { spec, only_if_running } = request.into_inner();
        let spec = checked(spec.unwrap_or_default())?;
        if let Some(disks) = &self.disks {
            [spec.home()].into_iter().chain(spec.tree()).for_each(|home| disks.note_use(home));
        }
        let hold = trace::within(trace_id, async {
            if trace_id.is_some() {
                tracing::info!(box_id = %spec.id, "a turn asks for its box");
            }
            self.fleet.hold(spec, !only_if_running).await
        });
        let hold = hold.await?;
        let updates = async_stream::stream! {
            let mut progress = hold.progress();
            let running = loop {
                tokio::select! {
                    biased;
                    running = hold.started() => break running,
                    Ok(()) = progress.changed() => {}
                }
                let sentence = progress.borrow_and_update().clone();
                yield Kind::Progress(sentence);
            };
            if let Some(running) = running {
                yield Kind::Running(running);
            }
            yield Kind::Stopped(hold.stopped().await);
        };
        Ok(Response::new(updates.map(|kind| Ok(HoldUpdate { kind: Some(kind) })).boxed()))
    }

    async fn stop(&self, request: Request<StopRequest>) -> Result<Response<Done>, Status> {
        let id: BoxId = request.get_ref().box_id.parse()?;
        self.fleet.stop(&id, request.into_inner().why).await;
        self.disks.iter().for_each(|disks| disks.expire(&id));
        Ok(Response::new(Done {}))
    }

    async fn remove(&self, request: Request<BoxRef>) -> Result<Response<Done>, Status> {
        let id: BoxId = request.get_ref().box_id.parse()?;
        self.fleet.remove(id.clone()).await?;
        self.disks.iter().for_each(|disks| disks.forget(&id));
        Ok(Response::new(Done {}))
    }

    async fn hibernate(&self, request: Request<BoxRef>) -> Result<Response<HibernateReply>, Status> {
        let id: BoxId = request.get_ref().box_id.parse()?;
        Ok(Response::new(HibernateReply { outcome: self.fleet.hibernate(&id).await.into() }))
    }

    async fn wake(&self, request: Request<BoxRef>) -> Result<Response<WakeReply>, Status> {
        let id: BoxId = request.get_ref().box_id.parse()?;
        let running = self.fleet.wake(&id).await;
        if let (Some(disks), Some(running)) = (&self.disks, &running) {
            let tree = running.rooms.as_ref().and_then(|tree| tree.parse().ok());
            [id].into_iter().chain(tree).for_each(|home| disks.note_use(&home));
        }
        Ok(Response::new(WakeReply { running }))
    }

    async fn await_sleep(&self, request: Request<BoxRef>) -> Result<Response<Done>, Status> {
        let id: BoxId = request.get_ref().box_id.parse()?;
        self.fleet.until_asleep(&id).await;
        Ok(Response::new(Done {}))
    }

    async fn set_idle(&self, request: Request<SetIdleRequest>) -> Result<Response<Done>, Status> {
        let SetIdleRequest { box_id, idle } = request.into_inner();
        self.fleet.set_idle(&box_id.parse()?, idle_rule(idle));
        Ok(Response::new(Done {}))
    }

    async fn inspect(&self, request: Request<InspectRequest>) -> Result<Response<InspectReply>, Status> {
        let InspectRequest { box_ids, all, without_usage } = request.get_ref();
        let ids = if *all { self.fleet.ids() } else { parsed(box_ids)? };
        let [max_boxes, occupied] = self.fleet.room().map(|count| count.try_into().unwrap_or(u32::MAX));
        let boxes = if *without_usage {
            ids.iter().filter_map(|id| self.fleet.describe(id)).collect()
        } else {
            self.running(ids).await
        };
        Ok(Response::new(InspectReply { boxes, max_boxes, occupied }))
    }

    async fn measure(&self, request: Request<MeasureRequest>) -> Result<Response<MeasureReply>, Status> {
        let MeasureRequest { box_ids, fresh } = request.into_inner();
        if box_ids.len() > MEASURED_HOMES {
            let remedy = format!("Ask about at most {MEASURED_HOMES} at once.");
            return Err(Fault::new("Those are too many homes.", remedy).into_status(Code::InvalidArgument));
        }
        let ids = parsed(&box_ids)?;
        let Some(disks) = &self.disks else {
            let homes = box_ids.into_iter().map(|box_id| HomeSize { box_id, ..self.unmeasured.clone() });
            return Ok(Response::new(MeasureReply { homes: homes.collect() }));
        };
        let wait = if fresh { FRESH_FIGURE_WAIT } else { FIRST_FIGURE_WAIT };
        let in_use: Vec<bool> = ids.iter().map(|id| self.fleet.is_in_use(id)).collect();
        _ = tokio::time::timeout(wait, disks.until_walked(ids.clone(), fresh.then(Instant::now))).await;
        let homes = ids.iter().zip(in_use).map(|(id, is_in_use)| disks.size(id, is_in_use)).collect();
        Ok(Response::new(MeasureReply { homes }))
    }

    async fn report_disk(&self, request: Request<ReportDiskRequest>) -> Result<Response<Done>, Status> {
        let ReportDiskRequest { box_id, disk_bytes } = request.into_inner();
        self.fleet.report_disk(&box_id.parse()?, disk_bytes);
        Ok(Response::new(Done {}))
    }

    async fn ready(&self, _: Request<ReadyRequest>) -> Result<Response<Done>, Status> {
        self.fleet.ready().await?;
        Ok(Response::new(Done {}))
    }

    async fn describe(&self, _: Request<DescribeRequest>) -> Result<Response<BackendTraits>, Status> {
        Ok(Response::new(self.traits.clone()))
    }
}

fn parsed(ids: &[String]) -> Result<Vec<BoxId>, Status> {
    Ok(ids.iter().map(|id| id.parse()).collect::<Result<_, _>>()?)
}

fn idle_rule(idle: Option<proto::Idle>) -> Idle {
    let proto::Idle { seconds, hibernates, hibernate_seconds } = idle.unwrap_or_default();
    let time = |seconds: u32| Duration::from_secs(seconds.into());
    Idle { after: seconds.map(time), hibernates, hibernation: time(hibernate_seconds) }
}

fn checked(spec: BoxSpec) -> Result<Spec, Status> {
    let usable = |limits: &Limits| {
        MEMORY_MIB.contains(&limits.memory_mib)
            && CPU_MILLIS.contains(&limits.cpu_millis)
            && PROCESSES.contains(&limits.max_processes)
    };
    let limits = spec.limits.filter(usable).ok_or_else(|| {
        Fault::new("The agent's limits are out of range.", "Ask an admin to correct them.")
            .into_status(Code::InvalidArgument)
    })?;
    let tree = spec.rooms.map(BoxId::try_from).transpose()?;
    Ok(Spec {
        id: spec.box_id.parse()?,
        hostname: rowhouse_contract::text::head(&spec.agent, HOSTNAME_BYTES).to_owned(),
        public_key: spec.public_key,
        limits,
        idle: idle_rule(spec.idle),
        maintains: spec.maintains.map(BoxId::try_from).transpose()?,
        needs_home: spec.needs_home,
        rooms: tree.map(|id| Tree { id, is_needed: spec.needs_rooms }),
        image: spec.image.map(checked_image).transpose()?,
        root: spec.root,
    })
}

fn checked_image(image: BoxImage) -> Result<Image, Status> {
    Ok(Image {
        name: image.name,
        reference: Some(image.reference).filter(|reference| !reference.is_empty()),
        files: image.files.map(BoxId::try_from).transpose()?,
        content: image.content,
        environment: image.environment.into_iter().collect(),
    })
}

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::NotRunning => {
                Fault::new("The box has stopped.", "Try again to start it.").into_status(Code::NotFound)
            }
            Refusal::Full(max_boxes) => Fault::full(max_boxes).into_status(Code::ResourceExhausted),
            Refusal::Closing => Fault::new("Rowhouse is shutting down.", "Try again once it is back.")
                .into_status(Code::Unavailable),
            Refusal::Failed(fault) => fault.into_status(Code::Unavailable),
        }
    }
}
