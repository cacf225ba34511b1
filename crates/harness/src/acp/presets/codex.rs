//! Codex, through the adapter that drives its app server.

use rowhouse_contract::proto::Fault;
use serde_json::Value;

use super::{Launch, PROVIDER, Place, known, text};

pub(super) fn configure(place: &Place<'_>, launch: &mut Launch) -> Result<(), Fault> {
    // It asks only to leave its own sandbox, which needs namespaces that a box may not make.
    place.require_free_hand()?;
    launch.set("INITIAL_AGENT_MODE", "agent-full-access");
    launch.set("NO_BROWSER", 1);

    let effort = Some(place.model.reasoning_effort.as_str()).filter(|effort| !effort.is_empty());
    let settings: [(&str, Value); _] = [
        ("model", place.model.name.as_str().into()),
        ("model_context_window", known(place.model.context_tokens).into()),
        ("model_reasoning_effort", effort.into()),
        ("model_provider", PROVIDER.into()),
        ("model_providers.rowhouse.name", "Rowhouse".into()),
        ("model_providers.rowhouse.base_url", place.gateway().into()),
        ("model_providers.rowhouse.wire_api", "responses".into()),
        ("model_providers.rowhouse.env_key", "OPENAI_API_KEY".into()),
        // The provider would run it, past the box's egress rules.
        ("web_search", "disabled".into()),
        ("check_for_update_on_startup", false.into()),
        ("analytics.enabled", false.into()),
        ("features.plugins", false.into()),
    ];
    // JSON's strings, numbers and booleans are TOML's too.
    let lines = settings
        .iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| format!("{key} = {value}\n"));
    // It sets up several databases in each folder that it is given, so conversations share one.
    let folder = place.shared.join("home");
    launch.set("CODEX_HOME", text(&folder));
    launch.write(folder.join("config.toml"), lines.collect::<String>());
    Ok(())
}
