//! What a preview's address answers when the answer is ours and not its server's.

use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, REFRESH};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use rowhouse_control::previews::STARTING;

use crate::problem::Problem;
use crate::site;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";

const STYLE: &str = ":root{color-scheme:light dark;font:17px/1.5 system-ui,sans-serif}\
    main{max-width:34rem;margin:22vh auto 0;padding:0 1.5rem;overflow-wrap:anywhere}\
    h1{font-size:1.3rem;line-height:1.3}p{opacity:.75}";

pub(super) fn ours(mut response: Response) -> Response {
    // The address may hold a ticket.
    response.headers_mut().insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    site::add_default_headers(response.headers_mut());
    response
}

pub(super) fn refusal(problem: Problem, wants_page: bool) -> Response {
    if !wants_page {
        return ours(problem.into_response());
    }
    let page = format!(
        "<!doctype html><html lang=en><meta name=viewport content='width=device-width'><title>Rowhouse preview</title>\
         <style>{STYLE}</style><main><h1>{}</h1><p>{}</p></main></html>",
        escaped(&problem.detail),
        escaped(&problem.remedy)
    );
    let status = StatusCode::from_u16(problem.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let headers = [(CONTENT_TYPE, "text/html; charset=utf-8"), (CONTENT_SECURITY_POLICY, POLICY)];
    let mut response = (status, headers, page).into_response();
    if problem.code == STARTING {
        response.headers_mut().insert(REFRESH, HeaderValue::from_static("1"));
    }
    ours(response)
}

/// A cause may quote the box.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn what_a_box_said_is_text_on_the_page_of_a_refusal() {
        let problem = Problem::new(StatusCode::BAD_GATEWAY, "failed", "</h1><script>", "&lt;<a href=x>");
        let page = axum::body::to_bytes(refusal(problem, true).into_body(), usize::MAX).await.unwrap();
        assert!(page.ends_with(b"<h1>&lt;/h1>&lt;script></h1><p>&amp;lt;&lt;a href=x></p></main></html>"));
    }
}
