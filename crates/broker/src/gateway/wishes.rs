//! What a box can say in the headers of a call. No header is passed on as it came.

use http::HeaderMap;
use rowhouse_contract::sockets::{GATEWAY_MODEL_HEADER, GATEWAY_PRIORITY_HEADER, GATEWAY_QUEUE_HEADER};

/// Anthropic's beta features, without their dates, that change only how a model reads and writes. Others open a
/// way out (`mcp-client`, `files-api`, `server-side-fallback`) or change the price (`context-1m`, `fast-mode`).
const BETAS: [&str; 13] = [
    "advanced-tool-use",
    "claude-code",
    "context-management",
    "effort",
    "fine-grained-tool-streaming",
    "interleaved-thinking",
    "prompt-caching",
    "prompt-caching-scope",
    "redact-thinking",
    "structured-outputs",
    "thinking-token-count",
    "token-counting",
    "token-efficient-tools",
];

/// `2025-05-14`, or the same without its dashes.
const DATE_BYTES: usize = 10;

pub(super) struct Wishes {
    /// Picks one of several granted models of one name.
    pub(super) model_id: Option<String>,
    pub(super) is_background: bool,
    /// It wants to be told if it would have to wait.
    pub(super) is_impatient: bool,
    /// With commas between them, each at most once.
    pub(super) betas: String,
}

impl Wishes {
    pub(super) fn read(headers: &HeaderMap) -> Self {
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let lines = || headers.get_all("anthropic-beta").iter().filter_map(|line| line.to_str().ok());
        let asked =
            |beta| lines().flat_map(|line| line.split(',')).map(str::trim).find(|it| is_dated(it, beta));
        Self {
            model_id: text(GATEWAY_MODEL_HEADER).map(str::to_owned),
            is_background: text(GATEWAY_PRIORITY_HEADER) == Some("background"),
            is_impatient: headers.contains_key(GATEWAY_QUEUE_HEADER),
            betas: BETAS.into_iter().filter_map(asked).collect::<Vec<_>>().join(","),
        }
    }
}

fn is_dated(asked: &str, beta: &str) -> bool {
    let date = asked.strip_prefix(beta).and_then(|rest| rest.strip_prefix('-'));
    date.is_some_and(|date| {
        date.len() <= DATE_BYTES && date.bytes().all(|it| it.is_ascii_digit() || it == b'-')
    })
}
