//! How the scripted model tells its context window, as each kind of server does.

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{ScriptedModel, Shared};

/// What the model was trained for, which local servers tell too, and which is not its window there.
const TRAINED_TOKENS: u32 = 131_072;

/// Each holds the window that it tells.
#[derive(Clone, Copy, Default)]
pub enum ServerKind {
    #[default]
    Silent,
    /// In its list of models.
    Hosted(u32),
    /// Only once the model is loaded anew, as another program has it with a larger one. Its model takes neither tools nor pictures.
    Ollama(u32),
    LlamaCpp(u32),
}

type Answer = Result<Json<Value>, StatusCode>;

impl ScriptedModel {
    pub fn pose_as(&self, server: ServerKind) {
        self.script.lock().server = server;
    }
}

impl ServerKind {
    pub(super) fn entry(self) -> Value {
        match self {
            Self::Hosted(window) => json!({"id": ScriptedModel::NAME, "context_length": window}),
            Self::LlamaCpp(_) => json!({"id": ScriptedModel::NAME, "meta": {"n_ctx_train": TRAINED_TOKENS}}),
            Self::Silent | Self::Ollama(_) => json!({"id": ScriptedModel::NAME}),
        }
    }
}

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/api/ps", get(loaded))
        .route("/api/show", post(show))
        .route("/api/generate", post(load))
        .route("/props", get(props))
}

async fn loaded(State(script): State<Shared>) -> Answer {
    let script = script.lock();
    let ServerKind::Ollama(window) = script.server else { return Err(StatusCode::NOT_FOUND) };
    let window = if script.is_loaded { window } else { TRAINED_TOKENS };
    let model = json!({"name": format!("{}:latest", ScriptedModel::NAME), "context_length": window});
    Ok(Json(json!({ "models": [model] })))
}

async fn show() -> Json<Value> {
    Json(json!({"capabilities": ["completion"], "model_info": {"llama.context_length": TRAINED_TOKENS}}))
}

async fn load(State(script): State<Shared>) -> Json<Value> {
    script.lock().is_loaded = true;
    Json(json!({"done": true, "done_reason": "load"}))
}

async fn props(State(script): State<Shared>) -> Answer {
    let ServerKind::LlamaCpp(window) = script.lock().server else { return Err(StatusCode::NOT_FOUND) };
    Ok(Json(json!({"default_generation_settings": {"n_ctx": window}, "modalities": {"vision": true}})))
}
