//! `rowhouse up`: starts the edge, the orchestrator, the broker and the watcher, and keeps them running.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{anyhow, bail};
use rowhouse_orchestrator::native::template::{Shown, Template};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::installation::{self, Installation};
use super::ports::Ports;
use super::process::NO_ISOLATION;
use super::settings::{Backend, Flags, Settings};
use super::supervisor::{Failure, Service, Supervisor};
use super::{address, diagnosis, docker, exposure, logging, service, storage, welcome};
use crate::client::{ImageSource, ensure_default_image};
use crate::data_folder::{DataFolder, OperatorAccess};

pub(crate) fn up(flags: Flags, data: Option<PathBuf>) -> anyhow::Result<ExitCode> {
    rowhouse_sandbox::close_inherited_on_exec()?;
    let mut settings = Settings::load(flags, data)?;
    let template = template(&settings)?;
    let is_native = matches!(settings.backend, Backend::Native);
    if is_native {
        // The edge finds the image by its source, which for one on this machine is the whole path.
        settings.image =
            settings.image.map(|image| ImageSource::of(&image).map(|it| it.to_string())).transpose()?;
        installation::move_to_own_scope_if_needed();
    }
    let installation = Installation::open(&settings.data)?;
    logging::start(settings.log, "up");
    let (ports, bound) = Ports::of_edge(&settings)?;
    for gap in diagnosis::gaps(is_native.then_some(&installation.cgroup)) {
        tracing::warn!("{gap} is not enforced on this machine; `rowhouse doctor` says why");
    }

    let supervisor = Supervisor { settings: &settings, installation: &installation, template: &template };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(serve(&supervisor, &ports, bound));
    _ = std::fs::remove_file(installation.data.operator_file());
    result.map(|()| ExitCode::SUCCESS)
}

/// What boxes see of this machine under these settings.
pub(super) fn template(settings: &Settings) -> anyhow::Result<Template> {
    if let Backend::Kubernetes = settings.backend {
        bail!(
            "Boxes on Kubernetes are not for one machine. Install the Helm chart, which runs `rowhouse serve`."
        );
    }
    let data = settings.data.canonicalize().unwrap_or_else(|_| settings.data.clone());
    let variable = |name: &str| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Ok(Template::of_this_host(Shown::resolve(&settings.show, &settings.path, &data, &variable)?))
}

async fn serve(supervisor: &Supervisor<'_>, ports: &Ports, bound: SocketAddr) -> anyhow::Result<()> {
    let _engine = docker::relay_if_needed(supervisor.settings, supervisor.installation).await?;
    let told_to_stop = stop_signal()?;
    let _relays =
        storage::provide(&supervisor.settings.storage, supervisor.installation, supervisor.template)?;
    let _certificate = exposure::provide(supervisor.settings, supervisor.installation, supervisor.template)?;
    let metrics_port = Ports::of_watcher(supervisor.settings)?;
    let edge_ports = ports.numbers()?;
    let (access, public_url) = admit_operator(supervisor.settings, &supervisor.installation.data, bound)?;

    let [ready, stop, edge_gone] = std::array::from_fn(|_| CancellationToken::new());
    // One that gives up takes the rest with it.
    let supervise = async |service, until| {
        let _stops_all = stop.drop_guard_ref();
        supervisor.keep_running(service, &ready, until).await.map_err(explain)
    };
    // The edge stops first, so that it can end its turns while their boxes are still there.
    let edge = async {
        let _lets_the_others_stop = edge_gone.drop_guard_ref();
        supervise(
            Service::Edge { ports, public_url: public_url.as_str(), operator_token: &access.token },
            &stop,
        )
        .await
    };
    let lifetime = async {
        let _stops_all = stop.drop_guard_ref();
        let greet_and_stay = async {
            provide_default_image(supervisor.settings, &access).await?;
            welcome::wait_until_ready(&access).await?;
            ready.cancel();
            welcome::print(&access, &public_url).await?;
            service::tell_of_readiness()
                .unwrap_or_else(|error| tracing::warn!(%error, "systemd was not told"));
            rowhouse_sandbox::release_startup_memory();
            std::future::pending().await
        };
        tokio::select! {
            failure = greet_and_stay => failure,
            () = told_to_stop => Ok(()),
            () = stop.cancelled() => Ok(()),
        }
    };
    let (orchestrator, broker, watcher, edge, lifetime) = tokio::join!(
        supervise(Service::Orchestrator, &edge_gone),
        supervise(Service::Broker { edge_ports: &edge_ports }, &edge_gone),
        supervise(Service::Watcher { ports: &metrics_port }, &stop),
        edge,
        lifetime
    );
    orchestrator.and(broker).and(watcher).and(edge).and(lifetime)
}

/// An engine gets its own. Native boxes have theirs from the catalog, and none starts until it is there.
async fn provide_default_image(settings: &Settings, access: &OperatorAccess) -> anyhow::Result<()> {
    let (Backend::Native, Some(image)) = (&settings.backend, &settings.image) else { return Ok(()) };
    welcome::wait_for_services(access).await?;
    // A pull can take longer than systemd waits for a start.
    _ = service::tell_of_readiness();
    ensure_default_image(access, image).await
}

/// Makes the operator's token for this run and leaves it in the data folder. With it comes the public address.
pub(super) fn admit_operator(
    settings: &Settings,
    data: &DataFolder,
    bound: SocketAddr,
) -> anyhow::Result<(OperatorAccess, Url)> {
    let public_url = settings.public_url.clone().map_or_else(|| address::public_url(bound), Ok)?;
    if let Some(warning) = exposure::warning(settings, bound, &public_url) {
        tracing::warn!("{warning}");
    }
    let token = format!("rh_{}", hex::encode(rowhouse_contract::ids::random_bytes::<32>()));
    let access = OperatorAccess { url: address::local_url(bound), token };
    data.publish(&access).map_err(|error| {
        anyhow!(
            "{} cannot be written: {error}. Check its folder's permissions and its disk.",
            data.operator_file().display()
        )
    })?;
    Ok((access, public_url))
}

pub(crate) fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    // Under `nohup`, a closed terminal is no reason to stop.
    let hang_up = Some(SignalKind::hangup()).filter(|&kind| !is_ignored(kind));
    let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hang_up);
    let mut signals = kinds.map(signal).collect::<std::io::Result<Vec<_>>>()?;
    Ok(async move {
        futures::future::select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    })
}

fn is_ignored(kind: SignalKind) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (kind.as_raw_value() - 1)) != 0)
}

/// A service that ended has printed its own cause by now.
fn explain(failure: Failure) -> anyhow::Error {
    match failure {
        Failure::DidNotStart { status, .. } if status.code() == Some(NO_ISOLATION.into()) => anyhow!(
            "Without isolation no box may start, so Rowhouse has stopped.\n{}",
            diagnosis::isolation_remedy()
        ),
        Failure::DidNotStart { name, status } => anyhow!(
            "The {name} did not start ({status}). Mend what it reported above, and run `rowhouse up` again."
        ),
        Failure::BoxesLeft => anyhow!(
            "The orchestrator kept failing, so boxes may still be running. Mend what it reported above: the \
             next `rowhouse up` takes them over."
        ),
        Failure::CannotRun(error) => {
            anyhow!("A service could not be started: {error}. `rowhouse doctor` checks this machine.")
        }
    }
}
