//! As much of a browser as signing in takes: cookies, redirects, and the web app's headers.

use std::collections::HashMap;

use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use rowhouse_testkit::{Answer, Client, Stack};
use serde_json::{Value, json};

use super::PASSWORD;

type Jar = HashMap<String, String>;

pub(super) struct Browser {
    site: Client,
    cookies: Jar,
    csrf_token: String,
}

impl Browser {
    pub(super) fn new(stack: &Stack) -> Self {
        Self { site: stack.nobody(), cookies: Jar::new(), csrf_token: String::new() }
    }

    /// `path` follows `/api/v1`.
    pub(super) async fn call(&mut self, method: Method, path: &str, body: Value) -> Answer {
        let request = self.site.request(method, &format!("/api/v1{path}")).json(&body);
        let request = request.header("origin", self.site.url()).header("x-csrf-token", &self.csrf_token);
        let request =
            request.header("user-agent", "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/140.0");
        let answer = Answer::to(request.header("cookie", line(&self.cookies))).await;
        keep(&mut self.cookies, &answer.headers);
        if let Some(token) = answer.body["csrf_token"].as_str() {
            self.csrf_token = token.to_owned();
        }
        answer
    }

    pub(super) async fn get(&mut self, path: &str) -> Answer {
        self.call(Method::GET, path, Value::Null).await
    }

    pub(super) async fn post(&mut self, path: &str, body: Value) -> Answer {
        self.call(Method::POST, path, body).await
    }

    pub(super) async fn is_signed_in(&mut self) -> bool {
        self.get("/me").await.status == 200
    }

    pub(super) async fn sign_in(&mut self, name: &str, code: Option<&str>) -> Answer {
        self.post("/session", json!({ "name": name, "password": PASSWORD, "code": code })).await
    }

    /// Begins a sign-in, and gives the parameters with which the provider sends `subject` back.
    pub(super) async fn visit_provider(&mut self, subject: &str) -> Value {
        follow(&self.post("/sso/attempts", json!({})).await.ok(), subject).await
    }

    pub(super) async fn sso(&mut self, subject: &str) -> Answer {
        let back = self.visit_provider(subject).await;
        self.post("/sso/session", back).await
    }
}

pub(super) async fn follow(begun: &Value, subject: &str) -> Value {
    let mut url = Url::parse(&format!("{}&login_hint={subject}", begun["url"].as_str().unwrap())).unwrap();
    let http =
        reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let mut cookies = Jar::new();
    while url.path() != "/sso/callback" {
        let response = http.get(url.clone()).header("cookie", line(&cookies)).send().await.unwrap();
        keep(&mut cookies, response.headers());
        let Some(location) = response.headers().get("location") else {
            panic!("{:?}", response.text().await)
        };
        url = url.join(location.to_str().unwrap()).unwrap();
    }
    url.query_pairs().collect()
}

fn line(cookies: &Jar) -> String {
    cookies.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("; ")
}

fn keep(cookies: &mut Jar, headers: &HeaderMap) {
    for set in headers.get_all("set-cookie") {
        let (name, value) = set.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
        cookies.insert(name.to_owned(), value.to_owned());
    }
}
