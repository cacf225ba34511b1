//! Where the common providers are, for the web app and the command alike.

use serde::Serialize;
use utoipa::ToSchema;

use super::Api;

#[derive(Serialize, ToSchema)]
pub struct ProviderPreset {
    name: &'static str,
    label: &'static str,
    api: Api,
    url: &'static str,
    /// It runs on a machine of your own, and needs no key unless it was given one.
    local: bool,
    /// The cap that suits it as it comes.
    #[schema(required)]
    concurrency: Option<u32>,
}

const fn hosted(name: &'static str, label: &'static str, api: Api, url: &'static str) -> ProviderPreset {
    ProviderPreset { name, label, api, url, local: false, concurrency: None }
}

const fn local(
    name: &'static str,
    label: &'static str,
    url: &'static str,
    cap: Option<u32>,
) -> ProviderPreset {
    ProviderPreset { name, label, api: Api::OpenAi, url, local: true, concurrency: cap }
}

pub const PRESETS: &[ProviderPreset] = &[
    hosted("anthropic", "Anthropic", Api::Anthropic, "https://api.anthropic.com"),
    hosted("openai", "OpenAI", Api::Responses, "https://api.openai.com/v1"),
    hosted("gemini", "Google Gemini", Api::OpenAi, "https://generativelanguage.googleapis.com/v1beta/openai"),
    hosted("openrouter", "OpenRouter", Api::OpenAi, "https://openrouter.ai/api/v1"),
    hosted("mistral", "Mistral", Api::OpenAi, "https://api.mistral.ai/v1"),
    hosted("deepseek", "DeepSeek", Api::OpenAi, "https://api.deepseek.com/v1"),
    hosted("groq", "Groq", Api::OpenAi, "https://api.groq.com/openai/v1"),
    hosted("xai", "xAI", Api::OpenAi, "https://api.x.ai/v1"),
    local("ollama", "Ollama", "http://127.0.0.1:11434/v1", Some(1)),
    local("llama.cpp", "llama.cpp", "http://127.0.0.1:8080/v1", Some(1)),
    local("vllm", "vLLM", "http://127.0.0.1:8000/v1", None),
];
