//! The table of routes, from which both the router and the OpenAPI document are made.
//!
//! [`Routes`] takes only documented operations and the router never leaves this module, so no route can be
//! missing from the document, and none is open to strangers unless it was added as public.

use std::convert::Infallible;
use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::extract::Request;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS,
};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use rowhouse_contract::metrics;
use rowhouse_control::Control;
use tower::ServiceExt;
use url::Url;
use utoipa::OpenApi;
use utoipa::openapi::path::{Operation, Paths};
use utoipa::openapi::security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

use crate::problem::{self, Problem};
use crate::{Shared, app, cookie, gate, health, mcp, openai, pace, rest};

/// On every response that does not set its own. Only the web app's page may run or load anything.
const DEFAULT_HEADERS: [(HeaderName, &str); 7] = [
    (CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'; sandbox"),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (X_FRAME_OPTIONS, "DENY"),
    (REFERRER_POLICY, "same-origin"),
    (CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    (HeaderName::from_static("x-accel-buffering"), "no"),
];

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Rowhouse",
        description = "Everyone in a team gets their own AI agent with its own computer. \
            The optional headers `X-Rowhouse-Org` and `X-Rowhouse-Team` choose among the caller's own org and teams. \
            Where no header can be set, the query parameter `in_team` chooses the team. \
            With the cookie, a request that is not a GET also needs `X-CSRF-Token` and this site's `Origin`."
    ),
    security(("token" = []), ("cookie" = [])),
    components(schemas(Problem, openai::OpenAiError, mcp::JsonRpcError, mcp::OAuthRefusal, rest::AttachRequest, rest::AttachInput, rest::AttachProgress, rest::AttachEnd, rest::ScreenInput, rest::ScreenNews))
)]
struct Preamble;

type Operations = UtoipaMethodRouter<Arc<Shared>>;

/// As JSON. Few ever ask for it, and making it takes many times the memory of its text.
pub(crate) static DOCUMENT: LazyLock<String> = LazyLock::new(document);

#[derive(Default)]
pub(crate) struct Routes {
    private: Router<Arc<Shared>>,
    public: Router<Arc<Shared>>,
    for_mcp_clients: Router<Arc<Shared>>,
    /// Without it, each operation's description is dropped at once.
    described: Option<Vec<Operations>>,
}

impl Routes {
    /// Adds operations that only a member can reach.
    pub(crate) fn add(&mut self, operations: Operations) {
        self.add_to(|routes| &mut routes.private, operations);
    }

    /// Adds operations that anyone can reach.
    pub(crate) fn add_public(&mut self, mut operations: Operations) {
        each_operation(&mut operations.1, |_, operation| operation.security = Some(Vec::new()));
        self.add_to(|routes| &mut routes.public, operations);
    }

    /// Adds the only operations that an MCP client's token opens. Their paths name one agent.
    pub(crate) fn add_for_mcp_clients(&mut self, operations: Operations) {
        self.add_to(|routes| &mut routes.for_mcp_clients, operations);
    }

    fn add_to(&mut self, router: fn(&mut Self) -> &mut Router<Arc<Shared>>, operations: Operations) {
        if let Some(described) = &mut self.described {
            return described.push(operations);
        }
        let (router, (_, paths, handlers)) = (router(self), operations);
        for path in paths.paths.keys() {
            *router = std::mem::take(router).route(path, handlers.clone());
        }
    }

    fn with_all(mut self) -> Self {
        health::routes(&mut self);
        rest::routes(&mut self);
        openai::routes(&mut self);
        mcp::routes(&mut self);
        self
    }
}

#[derive(Clone)]
pub(crate) struct Site(Router);

impl Site {
    pub(crate) fn new(control: Arc<Control>, public_url: Url) -> Self {
        let Routes { private, public, for_mcp_clients, .. } = Routes::default().with_all();
        let shared = Arc::new(Shared { control, public_url });
        let [private, for_mcp_clients] = [private, for_mcp_clients]
            .map(|routes| routes.route_layer(from_fn_with_state(shared.clone(), pace::count)));
        let router = private
            .route_layer(from_fn_with_state(shared.clone(), gate::members_only))
            .merge(public.route_layer(from_fn_with_state(shared.clone(), gate::anyone)))
            .merge(for_mcp_clients.route_layer(from_fn_with_state(shared.clone(), mcp::clients_only)))
            .method_not_allowed_fallback(async || Problem::wrong_method())
            .fallback(app::serve);
        Self(router.with_state(shared))
    }

    pub(crate) async fn answer(self, request: Request) -> Result<Response, Infallible> {
        let speaks_openai = openai::owns(request.uri().path());
        let mut response = self.0.oneshot(request).await?;
        metrics::HTTP_RESPONSES.count(response.status().as_str());
        if response.status() == StatusCode::TOO_MANY_REQUESTS {
            metrics::REFUSALS.count("rate");
        }
        if speaks_openai {
            openai::reshape_problem(&mut response);
        }
        add_default_headers(response.headers_mut());
        Ok(response)
    }
}

pub(crate) fn add_default_headers(headers: &mut HeaderMap) {
    for (name, value) in DEFAULT_HEADERS {
        headers.entry(name).or_insert(HeaderValue::from_static(value));
    }
}

fn document() -> String {
    let routes = Routes { described: Some(Vec::new()), ..Routes::default() }.with_all();
    let all = routes.described.into_iter().flatten().fold(OpenApiRouter::default(), OpenApiRouter::routes);
    let mut document = Preamble::openapi();
    document.merge(all.into_openapi());

    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    components.add_security_scheme(
        "cookie",
        SecurityScheme::ApiKey(ApiKey::Cookie(ApiKeyValue::new(cookie::NAME))),
    );
    each_operation(&mut document.paths, |path, operation| {
        let (media_type, schema) = if openai::owns(path) {
            ("application/json", "OpenAiError")
        } else if let Some(schema) = mcp::error_schema(path) {
            ("application/json", schema)
        } else {
            (problem::MEDIA_TYPE, "Problem")
        };
        let content = Content::new(Some(Ref::from_schema_name(schema)));
        let error = ResponseBuilder::new()
            .description("What went wrong, and what to do.")
            .content(media_type, content);
        operation.responses.responses.insert("default".into(), error.build().into());
        // By default an operation's tag is the path of its Rust module.
        operation.tags = None;
    });
    document.to_pretty_json().expect("the document is plain data") + "\n"
}

fn each_operation(paths: &mut Paths, mut change: impl FnMut(&str, &mut Operation)) {
    for (path, item) in &mut paths.paths {
        let all = [&mut item.get, &mut item.put, &mut item.post, &mut item.patch, &mut item.delete];
        all.into_iter().flatten().for_each(|operation| change(path, operation));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_committed_document_is_the_generated_one() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json");
        let generated = document();
        if std::env::var_os("UPDATE_OPENAPI").is_some() {
            std::fs::write(path, &generated).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).is_ok_and(|committed| committed == generated),
            "docs/openapi.json is out of date: run `UPDATE_OPENAPI=1 cargo test -p rowhouse-edge`"
        );
    }

    #[test]
    fn the_document_defines_every_schema_that_it_names() {
        let text = document();
        let document: serde_json::Value = serde_json::from_str(&text).unwrap();
        for reference in text.split("\"#/components/schemas/").skip(1) {
            let name = reference.split('"').next().unwrap();
            assert!(document["components"]["schemas"][name].is_object(), "{name}");
        }
    }
}
