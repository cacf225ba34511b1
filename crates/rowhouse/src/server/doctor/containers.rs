//! What `doctor` checks of the Docker backend.

use super::{Check, State, hibernation, try_a_box};
use crate::server::docker::{self, Found};
use crate::server::supervisor::Supervisor;

pub(super) async fn checks(supervisor: &Supervisor<'_>) -> anyhow::Result<Vec<Check>> {
    let failed = |detail| Ok(vec![Check { name: "isolation", state: State::Failed, detail }]);
    let (image, runtime) = (docker::image(supervisor.settings)?, supervisor.settings.runtime.as_deref());
    let found = match Found::ask(runtime).await {
        Ok(found) => found,
        Err(error) => return failed(error.to_string()),
    };
    if found.engine.has_image(&image).await.is_ok_and(|has| !has) {
        eprintln!("Pulling {image}, which the engine does not have. This can take some minutes.");
    }
    let _relay = found.relay(supervisor.installation)?;
    if let Err(cause) = try_a_box(supervisor).await? {
        return failed(cause);
    }

    let survey = &found.survey;
    let detail = format!(
        "A test box of {image} ran on {} at {}{}, with no network, no capabilities, no_new_privs and a read-only root.",
        survey.name,
        found.socket.display(),
        runtime.map(|runtime| format!(" under {runtime}")).unwrap_or_default(),
    );
    let mut checks = vec![Check { name: "isolation", state: State::Enforced, detail }];
    let remedy =
        "The engine has no seccomp profile for containers. Take `seccomp-profile` out of its settings.";
    checks.push(by_the_engine("seccomp", survey.seccomp, remedy));
    let remedy = if survey.rootless {
        "The engine is rootless, and then needs cgroup v2 with this controller delegated to your user."
    } else {
        "The engine has no cgroup controller for it. Look for its warning in `docker info`."
    };
    checks.extend(survey.limits.map(|(name, enforced)| by_the_engine(name, enforced, remedy)));
    checks.push(hibernation(match (survey.has_cgroups, found.engine.may_pause().await) {
        (true, true) => Ok("The engine pauses the container. Its memory is not given back."),
        (false, _) => Err("A rootless engine pauses containers only under cgroup v2."),
        (true, false) => Err("Let `pause` and `unpause` through the proxy before the engine's socket."),
    }));
    Ok(checks)
}

fn by_the_engine(name: &'static str, enforced: bool, remedy: &str) -> Check {
    let (state, detail) =
        if enforced { (State::Enforced, "By the engine.") } else { (State::NotEnforced, remedy) };
    Check { name, state, detail: detail.to_owned() }
}
